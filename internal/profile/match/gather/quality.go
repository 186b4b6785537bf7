package gather

import (
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/locate"
	"github.com/temper-opt/temper/internal/profile/match/stale"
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
}

// Samples returns how many samples fell at each address of the program. It is no method, since Quality is public.
func Samples(q *Quality) map[uint64]uint64 {
	if q == nil || q.sampled == nil {
		return nil
	}
	return q.sampled.Samples
}

// Match has three shares that add up to 1.
type Match struct {
	Exact     float64 `json:"exact"`
	Inferred  float64 `json:"inferred"`
	Unmatched float64 `json:"unmatched"`
}

// ThickCoverage is the least coverage of a thick profile.
const ThickCoverage = 0.95

// A tally divides the weight of some parts.
type tally struct {
	samples, branches               uint64
	all, exact, inferred, unmatched float64
	stale                           bool
}

// divide adds some weight of another build in the given proportions.
func (t *tally) divide(weight float64, s stale.Shares) {
	if all := s.Exact + s.Inferred + s.Unmatched; all > 0 {
		t.add(tally{exact: weight * s.Exact / all, inferred: weight * s.Inferred / all, unmatched: weight * s.Unmatched / all, stale: true})
	}
}

func (t *tally) inProgram() float64 { return t.exact + t.inferred + t.unmatched }

func (t *tally) add(other tally) {
	*t = tally{
		profile.Plus(t.samples, other.samples), profile.Plus(t.branches, other.branches),
		t.all + other.all, t.exact + other.exact, t.inferred + other.inferred, t.unmatched + other.unmatched, t.stale || other.stale,
	}
}

func (t *tally) times(factor float64) tally {
	return tally{t.samples, t.branches, t.all * factor, t.exact * factor, t.inferred * factor, t.unmatched * factor, t.stale}
}

func (s *Sum) quality(shares []float64) *Quality {
	var sum tally
	missed := 1.0
	for i, p := range s.pools {
		sum.add(p.tally.times(shares[i] / p.tally.inProgram()))
		missed = min(missed, p.missed())
	}
	placed := max(sum.inProgram(), 1e-300)
	return &Quality{
		Samples: sum.samples, Branches: sum.branches, InProgram: sum.inProgram() / max(sum.all, placed),
		Coverage: 1 - missed, Thick: 1-missed >= ThickCoverage,
		Stale: sum.stale || sum.unmatched > 0, Match: Match{sum.exact / placed, sum.inferred / placed, sum.unmatched / placed},
		sampled: s.Observations(profile.SamplesKind),
	}
}

// missed estimates the chance that one more sample would fall in a cache line that none has yet.
// By Good and Turing's rule that is the share of the samples that are alone in theirs.
func (p *pool) missed() float64 {
	const lineSize = 64
	lines := map[uint64]uint64{}
	if p.kind == profile.BranchesKind {
		for pair, n := range p.seen.Branches {
			lines[pair.From/lineSize] = profile.Plus(lines[pair.From/lineSize], n)
		}
	} else {
		for addr, n := range p.seen.Samples {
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
