package stale

import (
	"math/bits"

	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/profile"
)

// A view is a function as the block matcher sees it.
type view struct {
	*profile.Function
	blocks  []block
	in, out groups.Groups // edges, by block plus one
}

type block struct {
	profile.Hashes
	instrs       uint32
	calls, marks uint32 // sums of hashes; zero if it has none
	around       uint32 // the opcodes of its neighbours
	ways         uint8  // out, up to 3
}

// newView describes a function. callee gives each of its calls a number that is the same in both builds.
// With sketchy, it leaves out what BOLT's YAML does not have.
func newView(f *profile.Function, callee func(call int) uint32, sketchy bool) *view {
	v := &view{Function: f, blocks: make([]block, len(f.Blocks))}
	v.in = groups.By(len(f.Blocks)+1, len(f.Edges), func(e int) int { return int(f.Edges[e].To) + 1 })
	v.out = groups.By(len(f.Blocks)+1, len(f.Edges), func(e int) int { return int(f.Edges[e].From) + 1 })
	for i, b := range f.Blocks {
		v.blocks[i] = block{instrs: b.Instrs, ways: uint8(min(len(v.outOf(int32(i))), 3))}
	}
	for i, call := range f.Calls {
		v.blocks[call.Block].calls += callee(i)
	}
	if sketchy {
		return v
	}
	for i, h := range f.Signature.Blocks {
		v.blocks[i].Hashes = h
	}
	for _, mark := range f.Signature.Marks {
		v.blocks[mark.Block].marks += mark.Hash
	}
	for _, e := range f.Edges {
		if e.From != profile.Outside && e.To != profile.Outside {
			from, to := &v.blocks[e.From], &v.blocks[e.To]
			from.around += uint32(mix(1, uint64(to.Opcodes)) >> 32)
			to.around += uint32(mix(2<<16, uint64(from.Opcodes)) >> 32)
		}
	}
	return v
}

func (v *view) into(b int32) []int32  { return v.in.Of(int(b) + 1) }
func (v *view) outOf(b int32) []int32 { return v.out.Of(int(b) + 1) }

// likeness is 1 for blocks with the same instructions, more if they also call or name the same things,
// and about zero for unrelated ones.
func likeness(a, b *block, sketchy bool) (score float64) {
	size := float64(min(a.instrs, b.instrs)+1) / float64(max(a.instrs, b.instrs)+1)
	switch {
	case sketchy:
		score = 0.7 * size * size
	case a.Exact == b.Exact:
		score = 1
	case a.Sketch|b.Sketch == 0:
		score = 0.7
	default:
		score = 0.6 * size * float64(bits.OnesCount32(a.Sketch&b.Sketch)) / float64(bits.OnesCount32(a.Sketch|b.Sketch))
		if a.Opcodes == b.Opcodes {
			score = 0.4 + 0.7*score
		}
	}
	for _, pair := range [][2]uint32{{a.calls, b.calls}, {a.marks, b.marks}, {a.Line, b.Line}} {
		if pair[0] != pair[1] {
			score -= 0.2
		} else if pair[0] != 0 {
			score += 0.4
		}
	}
	if a.ways != b.ways {
		score -= 0.2
	}
	return score
}
