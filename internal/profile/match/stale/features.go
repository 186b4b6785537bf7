package stale

import (
	"math/bits"

	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/profile"
)

// A featureGraph is a function's record with what the block matcher needs besides.
type featureGraph struct {
	*profile.Function
	features []features    // of each block
	in, out  groups.Groups // edges, by block plus one
}

// features are what a block is compared by.
type features struct {
	profile.Hashes
	instrs          uint32
	calls, literals uint32 // sums of hashes; zero if it has none
	neighbours      uint32 // a hash of the opcodes of its predecessors and successors
	outDegree       uint8  // at most 3
}

// hasCondition reports whether the block is known to end in a conditional branch. A signature stores zero for a block
// that does not, so a branch on its architecture's rarest condition is not known as one.
func (f *features) hasCondition() bool { return f.Cond != 0 }

// predicate identifies what the block's branch tests, and is the same for the opposite branch.
// It rests on the rule of isa.Cond that opposites differ in the lowest bit alone.
func (f *features) predicate() uint32 { return uint32(f.Cond >> 1) }

// isNegated reports whether the block's branch is taken when its predicate fails. By the same rule, one of two
// opposite conditions is odd, and that one counts as the negation.
func (f *features) isNegated() bool { return f.Cond&1 != 0 }

// newFeatureGraph finds the features of a function's blocks. calleeHash gives each call a number that is the same in
// both builds. With noHashes, the features that BOLT's YAML lacks are left out.
func newFeatureGraph(f *profile.Function, calleeHash func(call int) uint32, noHashes bool) *featureGraph {
	g := &featureGraph{Function: f, features: make([]features, len(f.Blocks))}
	g.in = groups.By(len(f.Blocks)+1, len(f.Edges), func(e int) int { return int(f.Edges[e].To) + 1 })
	g.out = groups.By(len(f.Blocks)+1, len(f.Edges), func(e int) int { return int(f.Edges[e].From) + 1 })
	for i, b := range f.Blocks {
		outDegree := min(len(g.outEdges(int32(i))), 3)
		g.features[i] = features{instrs: b.Instrs, outDegree: uint8(outDegree)}
	}
	for i, call := range f.Calls {
		g.features[call.Block].calls += calleeHash(i)
	}
	if noHashes {
		return g
	}
	for i, hashes := range f.Signature.Blocks {
		g.features[i].Hashes = hashes
	}
	for _, literal := range f.Signature.Literals {
		g.features[literal.Block].literals += literal.Hash
	}
	for _, e := range f.Edges {
		if e.From != profile.Outside && e.To != profile.Outside {
			from, to := &g.features[e.From], &g.features[e.To]
			from.neighbours += uint32(mix(1, uint64(to.Opcodes)) >> 32)
			to.neighbours += uint32(mix(2<<16, uint64(from.Opcodes)) >> 32)
		}
	}
	return g
}

func (g *featureGraph) inEdges(block int32) []int32  { return g.in.Of(int(block) + 1) }
func (g *featureGraph) outEdges(block int32) []int32 { return g.out.Of(int(block) + 1) }

// branchEdges returns the edges of a two-way branch: the one on which its predicate fails, and the one on which it
// holds.
func (g *featureGraph) branchEdges(block int32) (edges [2]int32, ok bool) {
	out, f := g.outEdges(block), &g.features[block]
	if len(out) != 2 || !f.hasCondition() {
		return edges, false
	}
	if f.isNegated() {
		return [2]int32{out[1], out[0]}, true
	}
	return [2]int32{out[0], out[1]}, true
}

// blockSimilarity is 1 for blocks with the same instructions, more if they also call or name the same things,
// and about zero for unrelated ones.
func blockSimilarity(a, b *features, noHashes bool) (score float64) {
	sizeRatio := float64(min(a.instrs, b.instrs)+1) / float64(max(a.instrs, b.instrs)+1)
	switch {
	case noHashes:
		score = 0.7 * sizeRatio * sizeRatio
	case a.Exact == b.Exact:
		score = 1
	case a.Sketch|b.Sketch == 0:
		score = 0.7
	default:
		inBoth := float64(bits.OnesCount32(a.Sketch & b.Sketch))
		inEither := float64(bits.OnesCount32(a.Sketch | b.Sketch))
		score = 0.6 * sizeRatio * inBoth / inEither
		if a.Opcodes == b.Opcodes {
			score = 0.4 + float64(0.7*score)
		}
	}
	for _, pair := range [][2]uint32{{a.calls, b.calls}, {a.literals, b.literals}, {a.Line, b.Line}} {
		if pair[0] != pair[1] {
			score -= 0.2
		} else if pair[0] != 0 {
			score += 0.4
		}
	}
	if a.outDegree != b.outDegree {
		score -= 0.2
	}
	return score
}
