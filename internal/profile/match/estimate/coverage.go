package estimate

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
)

// findRunProbabilities estimates for each block the probability that it ran at all. That is 1 for the entry and the
// sampled blocks, and spreads from those backward to their predecessors and then forward to their successors.
//
// A branch mostly goes the same way every time, so an edge's probability is also about the probability that it is ever
// taken. The exception is a loop, which is left however seldom that is.
func (f *function) findRunProbabilities() {
	f.runProbability = make([]float64, len(f.graph.Blocks))
	for b := range f.graph.Blocks {
		if b == 0 || f.observations[b+1].Samples > 0 {
			f.runProbability[b] = 1
		}
	}
	f.markSeenOutcomes()
	entering, leaving := f.loopFlows()
	f.spreadBackward(entering)
	f.spreadForward(leaving)
}

// markSeenOutcomes makes certain each block that the flags of a sample show a branch to lead to.
func (f *function) markSeenOutcomes() {
	for b, branch := range f.branches {
		for side, seen := range [2]float64{branch.fallen, branch.taken} {
			if seen == 0 {
				continue
			}
			if to := f.graph.Edges[int(f.graph.Blocks[b].FirstEdge)+side].To; to != lift.Outside {
				f.runProbability[to] = 1
			}
		}
	}
}

// loopFlows returns the flow into and out of each loop.
func (f *function) loopFlows() (entering, leaving []float64) {
	entering = make([]float64, len(f.loops.Loops))
	leaving = make([]float64, len(f.loops.Loops))
	for i, e := range f.graph.Edges {
		if e.To != lift.Outside && f.leavesLoop(e.To, e.From) {
			entering[f.loopOf(e.To)] += f.chain.Edge(i)
		}
		if e.From != lift.Outside && f.leavesLoop(e.From, e.To) {
			leaving[f.loopOf(e.From)] += f.chain.Edge(i)
		}
	}
	return entering, leaving
}

// edgeShare returns an edge's share of the flow through the block at its near end. If its far end is outside that
// block's loop, the share is of the flow that crosses the loop's border.
func (f *function) edgeShare(edge, near, far int32, crossing []float64) float64 {
	total := f.chain.Block(int(near))
	if f.leavesLoop(near, far) {
		total = crossing[f.loopOf(near)]
	}
	return f.chain.Edge(int(edge)) / (total + tiny)
}

func (f *function) spreadBackward(entering []float64) {
	g := f.graph
	for _, b := range slices.Backward(f.reversePostOrder) {
		sum := 0.0
		for edge, end := g.Out(b); edge < end; edge++ {
			if to := g.Edges[edge].To; to != lift.Outside && to != 0 {
				sum += float64(f.runProbability[to] * f.edgeShare(edge, to, b, entering))
			}
		}
		f.runProbability[b] = max(f.runProbability[b], min(sum, 1))
	}
}

func (f *function) spreadForward(leaving []float64) {
	g := f.graph
	arriving := make([]float64, len(g.Blocks))
	for _, b := range f.reversePostOrder {
		f.runProbability[b] = max(f.runProbability[b], min(arriving[b], 1))
		for edge, end := g.Out(b); edge < end; edge++ {
			if to := g.Edges[edge].To; to != lift.Outside {
				arriving[to] += float64(f.runProbability[b] * f.edgeShare(edge, b, to, leaving))
			}
		}
	}
}
