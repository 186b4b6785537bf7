package gather

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// Branches returns the records of the functions that branch records passed through, with no inference.
func Branches(ctx context.Context, cache *lift.GraphCache, observed *locate.Observations) ([]profile.Function, error) {
	traces := map[*lift.Function]*attach.Trace{}
	for _, pairs := range []map[locate.Pair]uint64{observed.Branches, observed.Runs} {
		for pair := range pairs {
			for _, addr := range []uint64{pair.From, pair.To} {
				if f := cache.FunctionAt(addr); f != nil && f.Skip == lift.Eligible {
					traces[f] = nil
				}
			}
		}
	}
	byAddr := func(a, b *lift.Function) int { return cmp.Compare(a.Addr, b.Addr) }
	graphs, err := cache.Get(ctx, slices.SortedFunc(maps.Keys(traces), byAddr))
	if err != nil {
		return nil, err
	}
	for _, g := range graphs {
		traces[g.Function] = attach.NewTrace(cache.Program, g)
	}
	for pair, n := range observed.Branches {
		from, to := traces[cache.FunctionAt(pair.From)], traces[cache.FunctionAt(pair.To)]
		isEdge := from != nil && from.Branch(pair.From, pair.To, n)
		if to != nil && (!isEdge || from != to) {
			to.Arrive(pair.From, pair.To, n)
		}
	}
	for run, n := range observed.Runs {
		if f := cache.FunctionAt(run.From); traces[f] != nil && cache.FunctionAt(run.To) == f {
			traces[f].Run(run.From, run.To, n)
		}
	}

	busy, balanced := 0, 0
	for _, t := range traces {
		itsBusy, itsBalanced := t.Finish()
		busy += itsBusy
		balanced += itsBalanced
	}
	// BOLT's counting copies write the same format as its sampled records, but their zeros are true.
	exact := len(observed.Runs) == 0 && 10*balanced > 9*busy
	var records []profile.Function
	for _, g := range graphs {
		if t := traces[g.Function]; t.Ran() {
			if exact {
				t.TrustZeros()
			}
			records = append(records, profile.Function{})
			attach.Describe(&records[len(records)-1], cache.Program, g, t.Counts)
		}
	}
	return records, nil
}
