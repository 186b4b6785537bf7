package emit

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
)

// mostFragile is how many fragile instructions a fragment may have, so that package link finds it a place.
// Each rules out at most two of the places in a page, and at most one of the 256 that are aligned to 16 bytes.
const mostFragile = 255

// move keeps the meaning of an old instruction that has a reference, and stands at an offset in a block.
func (a *Assembler) move(b *body, in *decode.Inst, at uint32) {
	addr := b.Addr + uint64(at)
	to := oldAddress(in.Target(addr))
	if in.Flow == isa.Call {
		to.Kind = OldEntry
	}
	field, reaches := a.target.MovedField(*in)
	switch {
	case !reaches:
		a.drop(b, in, at)
		a.pages.Lengthen(&a.code, *in)
		a.addRuns(span(origin.Recoded, addr), to)
	case in.Ref.Kind == isa.Page21 && a.countFragile(b, in, at) > mostFragile:
		a.drop(b, in, at)
		a.code.Add(a.target.AppendNops(append(a.code.Bytes, b.code[at:][:in.Len]...), int(in.Len)), field)
		a.addRuns(span(origin.Recoded, addr), to)
	default:
		field.At += at - b.pending
		a.fixups = append(a.fixups, itemFixup{a.nextItem(), Fixup{field, to}})
	}
}

// countFragile returns the number of an instruction among the fragile ones of its fragment, or zero if it is not one.
// Any instruction may come to follow the last of a block.
func (a *Assembler) countFragile(b *body, in *decode.Inst, at uint32) int {
	if at+uint32(in.Len) < b.Body && !a.pages.IsFragile(b.code[at:]) {
		return 0
	}
	a.fragile++
	return a.fragile
}
