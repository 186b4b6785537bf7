package stale

import (
	"math"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/estimate"
)

// branchBiases holds which ways the old build's branches went, by their keys and whatever function they were in.
// They give priors to code that has moved to another function, as it does when a compiler inlines differently.
type branchBiases map[uint64]outcomes

// outcomes has the weights with which a branch's predicate failed and held.
type outcomes [2]float64

// A branchKey identifies a branch by its code.
type branchKey struct {
	hash uint64
	// pseudoCount is the strength of a prior that is found under this key, as a number of observations.
	pseudoCount float64
}

// branchKeys returns the keys of the branch that ends a block, the most specific first.
func branchKeys(b *features) [3]branchKey {
	predicate := b.predicate()
	return [3]branchKey{
		{hash: keyIf(b.Line, hashOf(b.Line, predicate)), pseudoCount: 4},
		{hash: hashOf(uint32(b.Opcodes), b.Sketch, b.neighbours, predicate), pseudoCount: 2},
		{hash: hashOf(uint32(b.Opcodes), b.Sketch, predicate), pseudoCount: 1},
	}
}

// graphWithoutCallees is all that the keys of branches need.
func graphWithoutCallees(f *profile.Function) *featureGraph {
	return newFeatureGraph(f, func(int) uint32 { return 0 }, false)
}

func learnBiases(functions []*profile.Function) branchBiases {
	biases := branchBiases{}
	for _, f := range functions {
		if f.Signature == nil {
			continue
		}
		g := graphWithoutCallees(f)
		for b := range g.features {
			edges, isBranch := g.branchEdges(int32(b))
			if !isBranch || f.Blocks[b].Count.Value == 0 {
				continue
			}
			failed := float64(f.Edges[edges[0]].Count.Value)
			held := float64(f.Edges[edges[1]].Count.Value)
			weight := 1 / math.Sqrt(max(failed+held, 1)) // so that one hot branch does not outvote all others
			for _, key := range branchKeys(&g.features[b]) {
				sum := biases[key.hash]
				biases[key.hash] = outcomes{sum[0] + float64(failed*weight), sum[1] + float64(held*weight)}
			}
		}
	}
	delete(biases, 0) // the key of branches that have no line
	return biases
}

// hint returns the priors of a function that has no match.
func (biases branchBiases) hint(f *profile.Function) estimate.Hint {
	hint := emptyHint(f)
	g := graphWithoutCallees(f)
	for b := range f.Blocks {
		biases.setPriors(g, int32(b), hint.Edges)
	}
	return hint
}

func emptyHint(f *profile.Function) estimate.Hint {
	return estimate.Hint{Blocks: make([]cfg.Count, len(f.Blocks)), Edges: make([]float64, len(f.Edges))}
}

// setPriors sets the priors of the edges of a block's branch, if a branch like it ran.
func (biases branchBiases) setPriors(g *featureGraph, block int32, priors []float64) {
	edges, isBranch := g.branchEdges(block)
	if !isBranch {
		return
	}
	for _, key := range branchKeys(&g.features[block]) {
		bias := biases[key.hash]
		if total := bias[0] + bias[1]; total > 0 {
			for outcome, edge := range edges {
				priors[edge] = key.pseudoCount * bias[outcome] / total
			}
			return
		}
	}
}
