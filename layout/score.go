package layout

import (
	"math/big"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/wide"
)

// The ext-TSP model: what one execution of an edge is worth.
const (
	conditionalFallThrough   = 1.0
	unconditionalFallThrough = 1.05 // it also saves the jump instruction
	nearJump                 = 0.1  // at distance zero, falling to nothing at the reach
	forwardReach             = 1024 // bytes
	backwardReach            = 640
)

// Score returns the ext-TSP score of an order of the blocks of g. Higher is better.
//
// Each edge adds its count times a weight. A fall-through weighs 1, or 1.05 if it is the only edge of its source.
// Any other edge weighs 0.1, falling evenly to nothing at 1024 bytes forwards or 640 backwards, from the end of its
// source to the start of its target.
//
// The graph must be valid, and the order must name blocks of it, each at most once. It may leave blocks out, as
// the hot part from [Split] does, and their edges then add nothing.
func Score(g *cfg.Graph, order []int) float64 {
	const absent = -1
	start := slices.Repeat([]int{absent}, len(g.Blocks))
	at := 0
	for _, b := range order {
		start[b] = at
		at += g.Blocks[b].Size
	}
	fanOut := fanOuts(g)
	total := 0.0
	for _, e := range g.Edges {
		if start[e.From] != absent && start[e.To] != absent {
			j := newJump(e, fanOut[e.From])
			total += j.score(start[e.To] - start[e.From] - g.Blocks[e.From].Size)
		}
	}
	return total
}

// FallThrough returns the sum of the counts of the edges whose target follows their source in an order, which is as for
// [Score].
func FallThrough(g *cfg.Graph, order []int) *big.Int {
	next := successors(g, order)
	var sum wide.Int
	for _, e := range g.Edges {
		if next[e.From] == e.To {
			sum = sum.Plus(wide.IntOf(e.Count.Value))
		}
	}
	return sum.Big()
}

// A jump is an edge with its scores worked out.
type jump struct {
	from, to    int
	fallThrough float64 // the score as a fall-through
	near        float64 // the limit of the score otherwise
}

func newJump(e cfg.Edge, fanOut int32) jump {
	count, weight := float64(e.Count.Value), conditionalFallThrough
	if fanOut == 1 {
		weight = unconditionalFallThrough
	}
	return jump{e.From, e.To, count * weight, count * nearJump}
}

// score returns the score of j when its target starts gap bytes after its source ends. The conversions forbid a
// fused multiply-add, which would round differently on some processors and so change an order.
func (j *jump) score(gap int) float64 {
	switch {
	case gap == 0:
		return j.fallThrough
	case gap >= forwardReach || gap <= -backwardReach:
		return 0
	case gap > 0:
		return float64(j.near * (float64(forwardReach-gap) * (1.0 / forwardReach)))
	}
	return float64(j.near * (float64(backwardReach+gap) * (1.0 / backwardReach)))
}

func fanOuts(g *cfg.Graph) []int32 {
	fanOut := make([]int32, len(g.Blocks))
	for _, e := range g.Edges {
		fanOut[e.From]++
	}
	return fanOut
}
