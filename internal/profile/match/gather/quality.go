package gather

import (
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// Quality says what the profiles are worth for a program.
type Quality struct {
	// Samples and Branches are the recordings' totals, in the program or not.
	Samples  uint64 `json:"samples"`
	Branches uint64 `json:"branches"`
	// InProgram is the share of the profiles that fell in the program, and not in its libraries or other processes.
	InProgram float64 `json:"in_program"`
	// Coverage estimates the share of the program's time that is spent in code that the profiles saw.
	// Thick says that it is enough for most of the gain.
	Coverage float64 `json:"coverage"`
	Thick    bool    `json:"thick"`
	// Stale says that some of it is from another build.
	Stale bool `json:"stale"`
	// Match divides what fell in the program by how it was placed there.
	Match Match `json:"match"`

	sampled *locate.Observations
	blended bool
}

// Samples returns how many samples fell at each address of the program. It is no method, since Quality is public.
func Samples(q *Quality) map[uint64]uint64 {
	if q == nil || q.sampled == nil {
		return nil
	}
	return q.sampled.Samples
}

// IsBlend reports whether profiles of several kinds or weights were scaled to make one sum.
func IsBlend(q *Quality) bool { return q.blended }

// Match has three shares that add up to 1.
type Match struct {
	Exact     float64 `json:"exact"`
	Inferred  float64 `json:"inferred"`
	Unmatched float64 `json:"unmatched"`
}

// ThickCoverage is the least coverage of a thick profile.
const ThickCoverage = 0.95

// quality sums up the pools, each of which has a share of the whole.
func (s *Sum) quality(shares []float64) *Quality {
	var sum tally
	unseen := 1.0
	for i, p := range s.pools {
		sum.add(p.tally.times(shares[i] / p.tally.inProgram()))
		unseen = min(unseen, p.unseenShare())
	}
	placed := max(sum.inProgram(), 1e-300)
	return &Quality{
		Samples:   sum.samples,
		Branches:  sum.branches,
		InProgram: sum.inProgram() / max(sum.all, placed),
		Coverage:  1 - unseen,
		Thick:     1-unseen >= ThickCoverage,
		Stale:     sum.stale || sum.unmatched > 0,
		Match:     Match{Exact: sum.exact / placed, Inferred: sum.inferred / placed, Unmatched: sum.unmatched / placed},
		sampled:   s.Observations(profile.SamplesKind),
		blended:   len(s.pools) > 1,
	}
}

// unseenShare estimates the chance that one more sample would fall in a cache line that none has yet.
// By Good and Turing's rule that is the share of the samples that are alone in theirs.
func (p *pool) unseenShare() float64 {
	const lineSize = 64
	lines := map[uint64]uint64{}
	if p.kind == profile.BranchesKind {
		for pair, n := range p.observed.Branches {
			lines[pair.From/lineSize] = profile.Plus(lines[pair.From/lineSize], n)
		}
	} else {
		for addr, n := range p.observed.Samples {
			lines[addr/lineSize] = profile.Plus(lines[addr/lineSize], n)
		}
	}
	alone := 0.0
	for _, n := range lines {
		if n == 1 {
			alone++
		}
	}
	return alone / float64(max(locate.Total(lines), 1))
}
