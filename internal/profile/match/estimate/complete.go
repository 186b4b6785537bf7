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
	// Edges has a prior for each edge, as a pseudo-count. Those of a block that is beyond doubt add up to some tens.
	Edges []float64
}

// A Hinter returns the hint for a function. It serves one goroutine.
type Hinter func(*lift.Graph) Hint

// Complete returns the records of functions that have changed since they were counted, and of those that they are
// likely to call, except the settled ones. Each goroutine calls newHinter once.
func Complete(
	ctx context.Context, cache *lift.GraphCache, changed, settled []*lift.Function, newHinter func() Hinter,
) ([]profile.Function, error) {
	e := newEstimator(cache, 1)
	e.newEvidenceSource = func() evidenceSource {
		hinter := newHinter()
		return func(g *lift.Graph) evidence { return hinter(g).evidence() }
	}
	for _, f := range settled {
		e.byTarget[f] = nil
	}
	return e.run(ctx, changed, e.propagateCalls)
}

// evidence takes each count for one sample, so that it is trusted to within a factor and not to a difference.
// A known zero is weak evidence that the block ran less often than any other.
func (h Hint) evidence() evidence {
	least := 0.0
	for _, count := range h.Blocks {
		if n := float64(count.Value); n > 0 && (least == 0 || n < least) {
			least = n
		}
	}
	observations := make([]fit.Observation, len(h.Blocks)+1)
	samples := 0.0
	for b, count := range h.Blocks {
		if count.Value > 0 {
			samples++
			observations[b+1] = fit.Observation{Samples: 1, Exposure: 1 / float64(count.Value), Shape: 1}
		} else if count.Known && least > 0 {
			observations[b+1] = fit.Observation{Exposure: 1 / least, Shape: 0.2}
		}
	}
	return evidence{observations: observations, samples: samples, hintedPriors: h.Edges, canOrder: true}
}
