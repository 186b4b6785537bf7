package report

import (
	"slices"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/gather"
)

// basis says what the page's counts rest on, and so what it may claim of them.
type basis string

const (
	noProfile basis = "none"
	// Only counters in this very build give exact counts, and show that code never ran.
	counted basis = "counted"
	// Samples and branch records miss some code that ran, and give counts with no absolute scale.
	sampled basis = "sampled"
	// Counts that were carried over from another build, or blended with other profiles.
	estimated basis = "estimated"
)

func basisOf(p *profile.Profile, quality *gather.Quality) basis {
	isEstimate := func(f profile.Function) bool { return f.Basis != profile.Measured }
	switch {
	case quality == nil:
		return noProfile
	case gather.IsBlend(quality):
		return estimated
	case p.Kind != profile.CountsKind:
		return sampled
	case quality.Stale, slices.ContainsFunc(p.Functions, isEstimate):
		return estimated
	}
	return counted
}
