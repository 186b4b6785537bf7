package temper

import (
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/run/compare"
)

// Ratio is one time over another in a [Comparison]: its Median, and the confidence interval from Low to High.
type Ratio = compare.Ratio

// Verdict says on which side of 1 the whole interval of a [Comparison] lies.
type Verdict = compare.Verdict

// The verdicts.
const (
	Faster       = compare.Faster
	Slower       = compare.Slower
	NoDifference = compare.NoDifference
)

// ProfileMatch divides a profile into its Exact, Inferred and Unmatched shares, in a [ProfileQuality].
type ProfileMatch = gather.Match
