package estimate

import (
	"context"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// Hint is what an older build's profile says of a function.
type Hint struct {
	Blocks []cfg.Count
	// Edges says how often to imagine having seen each edge taken. Those of a block that is beyond doubt add up to some tens.
	Edges []float64
}

// Complete returns the records of functions that have changed since they were counted, and of those that they are
// likely to call, unless those are settled. Each goroutine calls newHinter once.
func Complete(ctx context.Context, cache *lift.GraphCache, changed, settled []*lift.Function, newHinter func() func(*lift.Graph) Hint) ([]profile.Function, error) {
	e := &estimator{GraphCache: cache, unit: 1, cold: coldIfConservative, byTarget: map[*lift.Function]*function{}}
	e.newWitness = func() func(*lift.Graph) evidence {
		hinter := newHinter()
		return func(g *lift.Graph) evidence { return hinter(g).evidence() }
	}
	for _, f := range settled {
		e.byTarget[f] = nil
	}
	return e.run(ctx, changed, e.followCalls)
}

// evidence takes each count for one sample, so that it is trusted to within a factor and not to a difference.
func (h Hint) evidence() evidence {
	ev := evidence{own: make([]fit.Observation, len(h.Blocks)+1), odds: h.Edges, orders: true}
	least := 0.0
	for _, count := range h.Blocks {
		if n := float64(count.Value); n > 0 && (least == 0 || n < least) {
			least = n
		}
	}
	for b, count := range h.Blocks {
		if count.Value > 0 {
			ev.own[b+1] = fit.Observation{Samples: 1, Exposure: 1 / float64(count.Value), Steadiness: 1}
		} else if count.Known && least > 0 {
			ev.own[b+1] = fit.Observation{Exposure: 1 / least, Steadiness: 0.2}
		}
	}
	return ev
}
