package estimate

import (
	"math"

	"github.com/temper-opt/temper/internal/lift"
)

// findChances spreads the certainty of the sampled blocks: back along the ways by which they are reached, and on along
// the ways by which they are left. A branch mostly goes one way always, so an edge's probability
// is also about the chance that it is ever taken. But a loop is left however seldom it is.
func (f *function) findChances() {
	g, chain := f.graph, f.chain
	f.chance = make([]float64, len(g.Blocks))
	entering, leaving := make([]float64, len(f.loops.Loops)), make([]float64, len(f.loops.Loops))
	for i, e := range g.Edges {
		if e.To != lift.Outside && f.leavesLoop(e.To, e.From) {
			entering[f.loopOf(e.To)] += chain.Edge(i)
		}
		if e.From != lift.Outside && f.leavesLoop(e.From, e.To) {
			leaving[f.loopOf(e.From)] += chain.Edge(i)
		}
	}
	share := func(edge, near, far int32, crossing []float64) float64 {
		all := chain.Block(int(near))
		if f.leavesLoop(near, far) {
			all = crossing[f.loopOf(near)]
		}
		return chain.Edge(int(edge)) / (all + math.SmallestNonzeroFloat64)
	}
	for b := range g.Blocks {
		if b == 0 || f.own[b+1].Samples > 0 {
			f.chance[b] = 1
		}
	}
	for i := len(f.order) - 1; i >= 0; i-- {
		b, sum := f.order[i], 0.0
		for edge, end := g.Out(b); edge < end; edge++ {
			if to := g.Edges[edge].To; to != lift.Outside && to != 0 {
				sum += f.chance[to] * share(edge, to, b, entering)
			}
		}
		f.chance[b] = max(f.chance[b], min(sum, 1))
	}
	arriving := make([]float64, len(g.Blocks))
	for _, b := range f.order {
		f.chance[b] = max(f.chance[b], min(arriving[b], 1))
		for edge, end := g.Out(b); edge < end; edge++ {
			if to := g.Edges[edge].To; to != lift.Outside {
				arriving[to] += f.chance[b] * share(edge, b, to, leaving)
			}
		}
	}
}
