package gather

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/estimate"
	"github.com/temper-opt/temper/internal/profile/match/locate"
	"github.com/temper-opt/temper/internal/profile/match/stale"
)

// addParts returns the tally of each part.
func (s *Sum) addParts(ctx context.Context, parts []profile.Part) ([]tally, error) {
	tallies, err := s.addCounts(ctx, parts)
	if err != nil {
		return nil, err
	}
	for i, part := range parts {
		if part.Recording == nil {
			continue
		}
		tallies[i], err = s.addRecording(ctx, s.poolOf(part), part.Recording)
		if err != nil {
			return nil, err
		}
	}
	return tallies, nil
}

func (s *Sum) addRecording(ctx context.Context, pool *pool, r *profile.Recording) (tally, error) {
	found := s.locator.Find(r)
	pool.observed.Add(found.Observations)
	t := tally{
		samples:   r.Samples,
		branches:  r.Branches,
		all:       float64(r.Samples),
		exact:     float64(locate.Total(found.Samples)),
		unmatched: float64(found.Dropped),
	}
	if pool.kind == profile.BranchesKind {
		t.all = float64(r.Branches)
		t.exact = float64(found.OwnBranches())
	}
	if len(found.Outlines) > 0 {
		records, shares, err := stale.MatchOutlines(ctx, s.cache, found.Outlines)
		if err != nil {
			return t, err
		}
		pool.counted.Add(&profile.Profile{Functions: records})
		t.addStale(weightOf(found.Outlines), shares)
	}
	own, err := s.addSources(ctx, pool, found.Unplaced)
	if err != nil {
		return t, err
	}
	own.stale = false
	t.add(own)
	for _, m := range found.OtherBuilds {
		other, err := s.addOtherBuild(ctx, pool, m)
		if err != nil {
			return t, err
		}
		t.add(other)
	}
	t.all = max(t.all, t.inProgram())
	if pool.kind == profile.SamplesKind {
		t = t.times(estimate.PerSample)
	}
	return t, nil
}

// addOtherBuild uses a module's source positions. Addresses in native code are worth more than those, so they are
// left for the user to convert with the build that they are of.
func (s *Sum) addOtherBuild(ctx context.Context, pool *pool, m *profile.Module) (tally, error) {
	if len(m.Sources) > 0 && (s.cache.Go != nil || len(m.Samples) == 0) {
		return s.addSources(ctx, pool, m.Sources)
	}
	t := tally{unmatched: float64(locate.Total(m.Samples))}
	if pool.kind == profile.BranchesKind {
		t.unmatched += float64(locate.Total(m.Branches))
	}
	return t, nil
}

// addSources places samples by line, which a Go program has a table for, or else by function.
func (s *Sum) addSources(ctx context.Context, pool *pool, sources []profile.Source) (t tally, _ error) {
	var byLine, byFunction []profile.Source
	for _, source := range sources {
		if s.cache.Go != nil && source.Frames[0].Line != 0 {
			byLine = append(byLine, source)
		} else {
			byFunction = append(byFunction, source)
		}
	}
	// The lines of callers alone would order blocks on next to no evidence.
	if slices.ContainsFunc(byLine, func(source profile.Source) bool { return source.Samples > 0 }) {
		observed, shares, err := stale.MatchLines(ctx, s.cache, byLine)
		if err != nil {
			return t, err
		}
		pool.observed.Add(observed)
		t.addStale(shares.Total(), shares)
	}
	records, shares, err := stale.MatchFunctions(ctx, s.cache, byFunction)
	pool.counted.Add(&profile.Profile{Functions: records})
	t.addStale(shares.Total(), shares)
	return t, err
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
