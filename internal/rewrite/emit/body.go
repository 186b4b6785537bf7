package emit

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// body is a block whose instructions are being copied. Neighbours that stay as they are make one item.
type body struct {
	*lift.Block
	index   int32
	code    []byte
	pending uint32 // the offset of the first instruction that is in no item yet
}

// translateBody copies a block's instructions, without its padding and its last direct branch.
// It reports whether it has padded for that branch already, as it does where the last instruction fuses with it.
func (a *Assembler) translateBody(index int32) (isPadded bool) {
	block := &a.graph.Blocks[index]
	b := body{Block: block, index: index, code: a.program.Image.From(block.Addr)}
	var in decode.Inst
	if index == 0 && a.isSigned {
		b.pending = uint32(a.graph.PatchSkips)
	}
	for at := b.pending; at < b.Body; {
		if at == b.pending && a.pages != nil {
			a.shield(b.Addr+uint64(at), b.code[at:])
		}
		// A plain instruction needs no decoding, unless it may be a table's load or fuse with the branch.
		if n := uint32(a.plain.Of(b.code[at:])); n > 0 && b.Dispatch < 0 && at+n < b.Body {
			at += n
			continue
		}
		in.Decode(a.program.Arch, b.code[at:])
		end := at + uint32(in.Len)
		isPadded = end == b.Body && b.Ending == lift.Branches && a.schedule.PadsBranches(index) && in.Has(isa.Fuses)
		if isPadded {
			a.padBefore(&b, at, 2)
		}
		a.translateInst(&b, &in, at)
		at = end
	}
	a.flush(&b, b.Body)
	return isPadded
}

func (a *Assembler) translateInst(b *body, in *decode.Inst, at uint32) {
	addr := b.Addr + uint64(at)
	switch {
	case b.Dispatch >= 0 && addr == a.graph.Dispatches[b.Dispatch].Addr:
		a.drop(b, in, at)
		a.translateDispatch(b.index)
	case b.Dispatch >= 0 && addr == a.graph.Dispatches[b.Dispatch].NarrowSum:
		a.drop(b, in, at)
		a.pages.WidenSum(&a.code, in.Operation())
		a.addRuns(span(origin.Recoded, addr), Reference{})
	case in.Flow != isa.Next:
		a.addCountdown(b, at)
		a.translateTransfer(b, in, at)
	case in.IsNop() && a.program.IsProbe(addr):
		a.probes = append(a.probes, itemProbe{a.nextItem(), int32(at - b.pending), addr})
	case in.IsNop():
		a.drop(b, in, at)
	case in.HasRef():
		a.move(b, in, at)
	case at+1 == b.Body && a.endsGoRunBriefly(in):
		a.drop(b, in, at)
		a.target.(target.Popper).LongPop(&a.code, in.Operation().Dst)
		a.addRuns(span(origin.Recoded, addr), Reference{})
	}
}

// translateTransfer handles a call, a return, an indirect jump, a system call or a trap.
func (a *Assembler) translateTransfer(b *body, in *decode.Inst, at uint32) {
	isPadded := a.schedule.PadsBranches(b.index)
	if isPadded {
		a.padBefore(b, at, 1)
	}
	if a.shortenCall(b, in, at) {
		return
	}
	if in.HasRef() {
		a.move(b, in, at)
	}
	if isPadded { // the padding is for this instruction alone
		a.flush(b, at+uint32(in.Len))
	}
}

// shortenCall replaces a call that takes a detour, and reports whether it did. A call through a GOT slot that is
// already bound to this file becomes direct. A call to a PLT entry goes through its slot, which the loader still fills.
func (a *Assembler) shortenCall(b *body, in *decode.Inst, at uint32) bool {
	addr := b.Addr + uint64(at)
	switch in.Flow {
	case isa.IndirectCall:
		if callee, isBound := a.program.BoundTarget(in, addr); isBound {
			a.drop(b, in, at)
			a.target.Call(&a.code)
			a.addRuns(span(origin.Recoded, addr), oldEntry(callee))
			return true
		}
	case isa.Call:
		if slot, isImported := a.slotOf(in.Target(addr)); isImported {
			a.drop(b, in, at)
			a.slots.CallThroughSlot(&a.code)
			a.addRuns(span(origin.Recoded, addr), oldAddress(slot))
			return true
		}
	}
	return false
}

// slotOf returns the GOT slot of a PLT entry whose work a call or a jump can do itself.
func (a *Assembler) slotOf(entry uint64) (slot uint64, ok bool) {
	if a.slots == nil {
		return 0, false
	}
	return a.program.LinkageSlot(entry)
}

// flush adds the pending instructions before an offset.
func (a *Assembler) flush(b *body, end uint32) {
	a.addBytes(item{span: span(origin.Copied, b.Addr+uint64(b.pending))}, b.code[b.pending:end])
	b.pending = end
}

// shield keeps old code apart from the item before it, if some processors would run the two wrongly. Compilers do so
// in the original, except for Go's.
func (a *Assembler) shield(addr uint64, code []byte) {
	if a.inGo() {
		return
	}
	for _, last := range slices.Backward(a.items) {
		if last.area != a.area || last.kind == branch {
			return
		}
		if last.size == 0 {
			continue
		}
		if a.pages.NeedsShield(a.bytesOf(&last), code) {
			a.addBytes(item{span: span(origin.Inserted, addr)}, a.target.AppendNops(nil, int(a.padding.NopLen)))
		}
		return
	}
}

// drop leaves out the instruction at an offset. The caller may then add something in its place.
func (a *Assembler) drop(b *body, in *decode.Inst, at uint32) {
	a.flush(b, at)
	b.pending += uint32(in.Len)
}

// padBefore keeps so many items, from the instruction at an offset on, in one window.
func (a *Assembler) padBefore(b *body, at uint32, items uint8) {
	a.flush(b, at)
	a.keepInWindow(b.index, span(origin.Inserted, b.Addr+uint64(at)), items)
}

// translateDispatch makes a block's table load read the private table instead.
func (a *Assembler) translateDispatch(block int32) {
	d := &a.graph.Dispatches[a.graph.Blocks[block].Dispatch]
	guard := span(origin.Inserted, d.Addr)
	if d.ChecksBase {
		differs := a.pages.GuardBase(&a.code, d)
		a.addRuns(guard, oldAddress(d.Base))
		a.follow(a.schedule.GuardEdge(block), jumpIf(differs, guard))
	}
	if d.ChecksIndex {
		a.keepInWindow(block, guard, 2)
		outOfRange := a.target.Guard(&a.code, d, len(a.graph.Tables[d.Table].Entries))
		a.addRuns(guard, Reference{})
		a.follow(a.schedule.GuardEdge(block), jumpIf(outOfRange, guard))
	}
	a.target.Dispatch(&a.code, d)
	a.addRuns(span(origin.Recoded, d.Addr), Reference{uint32(d.Table), OwnTable})
	if a.pages != nil {
		a.pages.EndDispatch(&a.code, d)
		a.addRuns(span(origin.Recoded, d.Addr), oldAddress(d.Base))
	}
}
