package estimate

import (
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/portable"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
)

// round turns an estimate into whole counts. A block that probably never ran gets a zero, which makes it cold.
func (e *estimator) round(f *function) *attach.Counts {
	if f.chain == nil {
		return e.unfittedCounts(f)
	}
	const maxCount = 0x1p56 // leaves room for sums
	flow := func(edge int32) float64 { return min(f.edgeCount(edge)*e.unit, maxCount) }
	isHot := func(b int32) bool { return b == lift.Outside || f.runProbability[b] >= e.coldBelow }

	g := f.graph
	counts := attach.NewCounts(g)
	counts.Basis = profile.Guessed
	if f.canOrder {
		counts.Basis = profile.Estimated
	}
	for i, edge := range g.Edges {
		counts.Edges[i] = cfg.Known(0)
		if isHot(edge.From) && isHot(edge.To) {
			counts.Edges[i].Value = portable.Uint64(flow(int32(i)))
		}
	}
	// A hot block must not be rounded down to zero.
	for b, edge := range f.heaviestInEdges() {
		counts.Blocks[b] = cfg.Known(0)
		if isHot(int32(b)) && edge >= 0 {
			counts.Edges[edge].Value = profile.Whole(flow(edge))
		}
	}
	// As in a stored profile, a block's count is that of the edges into it.
	for i, edge := range g.Edges {
		if edge.To != lift.Outside {
			counts.Blocks[edge.To] = profile.Sum(counts.Blocks[edge.To], counts.Edges[i])
		}
	}
	return counts
}

// unfittedCounts serves a function that has no chain. Only its sampled blocks get counts, and the flow solver finds
// the rest later.
func (e *estimator) unfittedCounts(f *function) *attach.Counts {
	counts := attach.NewCounts(f.graph)
	for b, o := range f.observations[1:] {
		if o.Samples > 0 {
			counts.Blocks[b] = cfg.Known(profile.Whole(o.Samples / o.Exposure * e.unit))
		}
	}
	return counts
}

// heaviestInEdges returns for each block the edge into it that has the greatest count, or -1.
func (f *function) heaviestInEdges() []int32 {
	heaviest := slices.Repeat([]int32{-1}, len(f.graph.Blocks))
	for i, e := range f.graph.Edges {
		if e.To == lift.Outside {
			continue
		}
		if best := heaviest[e.To]; best < 0 || f.edgeCount(int32(i)) > f.edgeCount(best) {
			heaviest[e.To] = int32(i)
		}
	}
	return heaviest
}
