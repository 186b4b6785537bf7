package stale

import (
	"math"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/estimate"
)

// habits holds which ways the old build's branches went, wherever they stood. That serves code that has moved
// to another function, as it does when a compiler inlines differently.
type habits map[uint64][2]float64

// A branchKey names a branch. worth is how many observations a habit under that name stands for.
type branchKey struct {
	hash  uint64
	worth float64
}

// branchKeys has the most telling first.
func branchKeys(b *block) [3]branchKey {
	test := uint32(b.Cond >> 1)
	return [3]branchKey{
		{ifAny(b.Line, hashOf(b.Line, test)), 4},
		{hashOf(uint32(b.Opcodes), b.Sketch, b.around, test), 2},
		{hashOf(uint32(b.Opcodes), b.Sketch, test), 1},
	}
}

// sides returns the edges of a two-way branch: the one on which its test fails, and the one on which it holds.
func (v *view) sides(b int32) (edges [2]int32, ok bool) {
	out := v.outOf(b)
	if len(out) != 2 || v.blocks[b].Cond == 0 {
		return edges, false
	}
	opposite := v.blocks[b].Cond & 1
	return [2]int32{out[opposite], out[1-opposite]}, true
}

func learnHabits(olds []*profile.Function) habits {
	h := habits{}
	for _, f := range olds {
		if f.Signature == nil {
			continue
		}
		v := newView(f, func(int) uint32 { return 0 }, false)
		for b := range v.blocks {
			edges, ok := v.sides(int32(b))
			if !ok || f.Blocks[b].Count.Value == 0 {
				continue
			}
			fails, holds := float64(f.Edges[edges[0]].Count.Value), float64(f.Edges[edges[1]].Count.Value)
			weight := 1 / math.Sqrt(max(fails+holds, 1)) // so that one hot branch does not speak for all
			for _, k := range branchKeys(&v.blocks[b]) {
				went := h[k.hash]
				h[k.hash] = [2]float64{went[0] + fails*weight, went[1] + holds*weight}
			}
		}
	}
	delete(h, 0)
	return h
}

// hint says what it can of a function that has no match.
func (h habits) hint(f *profile.Function) estimate.Hint {
	hint := estimate.Hint{Blocks: make([]cfg.Count, len(f.Blocks)), Edges: make([]float64, len(f.Edges))}
	v := newView(f, func(int) uint32 { return 0 }, false)
	for b := range f.Blocks {
		h.suggest(v, int32(b), hint.Edges)
	}
	return hint
}

// suggest sets the odds of a branch's edges, if one like it ran.
func (h habits) suggest(v *view, b int32, odds []float64) {
	edges, ok := v.sides(b)
	if !ok {
		return
	}
	for _, k := range branchKeys(&v.blocks[b]) {
		if went := h[k.hash]; went[0]+went[1] > 0 {
			for side, edge := range edges {
				odds[edge] = k.worth * went[side] / (went[0] + went[1])
			}
			return
		}
	}
}
