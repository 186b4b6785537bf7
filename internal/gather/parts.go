package gather

import (
	"context"

	"github.com/temper-opt/temper/internal/estimate"
	"github.com/temper-opt/temper/internal/locate"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/stale"
)

func (s *Sum) addCounts(ctx context.Context, pool *pool, p *profile.Profile) (tally, error) {
	if p.Build == s.program.Build {
		executed := p.Executed()
		pool.counted.Add(p)
		return tally{all: executed, exact: executed}, nil
	}
	records, shares, err := stale.Match(ctx, s.shelf, p)
	pool.counted.Add(&profile.Profile{Functions: records})
	var t tally
	t.divide(shares.Exact+shares.Inferred+shares.Unmatched, shares)
	t.all = t.inProgram()
	return t, err
}

func (s *Sum) addRecording(ctx context.Context, pool *pool, r *profile.Recording) (tally, error) {
	found := s.locator.Find(r)
	pool.seen.Add(found.Seen)
	t := tally{samples: r.Samples, branches: r.Branches, all: float64(r.Samples), exact: float64(locate.Total(found.Samples)), unmatched: float64(found.Dropped)}
	if pool.kind == profile.BranchesKind {
		t.all, t.exact = float64(r.Branches), float64(found.OwnBranches())
	}
	if len(found.Outlines) > 0 {
		records, shares, err := stale.MatchOutlines(ctx, s.shelf, found.Outlines)
		if err != nil {
			return t, err
		}
		pool.counted.Add(&profile.Profile{Functions: records})
		t.divide(weightOf(found.Outlines), shares)
	}
	for _, m := range found.OtherBuilds {
		if s.shelf.Go == nil || len(m.Sources) == 0 {
			t.unmatched += float64(locate.Total(m.Samples))
			if pool.kind == profile.BranchesKind {
				t.unmatched += float64(locate.Total(m.Branches))
			}
			continue
		}
		seen, shares, err := stale.MatchLines(ctx, s.shelf, m.Sources)
		if err != nil {
			return t, err
		}
		pool.seen.Add(seen)
		t.divide(shares.Exact+shares.Inferred+shares.Unmatched, shares)
	}
	if t.all = max(t.all, t.inProgram()); pool.kind == profile.SamplesKind {
		t = t.times(estimate.PerSample)
	}
	return t, nil
}

// weightOf adds up the samples or branches of outlines.
func weightOf(outlines []*profile.Outline) (weight float64) {
	for _, o := range outlines {
		for _, b := range o.Blocks {
			weight += float64(b.Samples)
			for _, e := range b.Successors {
				weight += float64(e.Count)
			}
			for _, call := range b.Calls {
				weight += float64(call.Count)
			}
		}
	}
	return weight
}
