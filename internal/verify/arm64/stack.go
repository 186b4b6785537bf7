package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// maxDepth keeps sums of depths within their type. No stack has room for a frame of this size.
const maxDepth = 1 << 30

const slotSize = 8

// MoveStack follows sp, x29 for as long as that is a known distance from it, and the return address between x30 and
// one slot. A call stores nothing on the stack, so no memory counts as a red zone.
func (*rules) MoveStack(s *machine.Stack, in decode.Inst) (use machine.StackUse, ok bool) {
	if !moveReturnAddress(s, &in) {
		use = machine.NamesSlot
	}
	if in.Flow != isa.Next {
		return use, true // a callee puts sp and x29 back
	}
	writes := in.Effects().Writes
	before := *s
	if writes.Has(arm64.FP) {
		depth, known := depthAfter(before, &in, arm64.FP)
		s.FrameDepth, s.HasFrame = 0, known && depth >= -maxDepth && depth <= maxDepth
		if s.HasFrame {
			s.FrameDepth = int32(depth)
		}
	}
	if writes.Has(arm64.SP) {
		depth, known := depthAfter(before, &in, arm64.SP)
		if !known || depth < 0 || depth > maxDepth {
			return use, false
		}
		s.Depth = int32(depth)
	}
	if s.SlotDepth > s.Depth { // a signal may overwrite it
		s.SlotDepth, s.Saved = 0, machine.Signature{}
	}
	return use, true
}

// depthOf returns how far below the entry's stack pointer a register points, if that is known.
func depthOf(s machine.Stack, reg isa.Reg) (depth int64, known bool) {
	if reg == arm64.FP {
		return int64(s.FrameDepth), s.HasFrame
	}
	return int64(s.Depth), reg == arm64.SP
}

// depthAfter is depthOf for a register that an instruction writes. It does not follow x29 from itself, which a loop
// may do without end.
func depthAfter(s machine.Stack, in *decode.Inst, reg isa.Reg) (depth int64, known bool) {
	if access, ok := in.Access(); ok {
		return int64(s.Depth) - int64(access.Advance), reg == arm64.SP
	}
	switch op := in.Operation(); {
	case op.Op == isa.Reserve:
		return int64(s.Depth) + op.Imm, true
	case op.Op == isa.Move:
		return depthOf(s, op.Src)
	case op.Op == isa.LoadAddress && op.Mem.Index == isa.NoReg && (op.Mem.Base == arm64.SP || reg == arm64.SP):
		depth, known = depthOf(s, op.Mem.Base)
		return depth - int64(op.Mem.Disp), known
	}
	return 0, false
}

// moveReturnAddress reports false if an instruction does more with the return address than to save, load, sign or
// authenticate it.
func moveReturnAddress(s *machine.Stack, in *decode.Inst) bool {
	if access, ok := in.Access(); ok {
		if depth, known := depthOf(*s, access.Mem.Base); known && access.Mem.Index == isa.NoReg {
			return accessFrame(s, &access, depth-int64(access.Mem.Disp))
		}
	}
	if in.Has(isa.SignsLink) || in.Has(isa.AuthenticatesLink) {
		return s.LinkIsLost || changeSignature(s, in)
	}
	effects := in.Effects()
	readsLink := effects.Reads.Has(arm64.LR) && !s.LinkIsLost
	if effects.Writes.Has(arm64.LR) {
		s.LinkIsLost, s.Link = true, machine.Signature{}
	}
	return !readsLink && !namesSlot(*s, in)
}

// namesSlot reports whether the operand of an instruction that is no plain access starts in the return address's slot.
// Go keeps that slot at the stack pointer, so what only moves sp or x29 does not count.
func namesSlot(s machine.Stack, in *decode.Inst) bool {
	mem, named := in.Memory()
	if dst := in.Operation().Dst; !named || mem.Index != isa.NoReg || dst == arm64.SP || dst == arm64.FP {
		return false
	}
	base, known := depthOf(s, mem.Base)
	return known && overlapsSlot(s, base-int64(mem.Disp), 1)
}

// overlapsSlot reports whether some bytes from a depth upwards hold any of the saved return address.
func overlapsSlot(s machine.Stack, depth, size int64) bool {
	slot := int64(s.SlotDepth)
	return slot != 0 && depth > slot-slotSize && depth-size < slot
}

// accessFrame is moveReturnAddress for a load or store whose first byte is at a depth.
func accessFrame(s *machine.Stack, access *isa.Access, depth int64) bool {
	size := int64(access.Size)
	for _, reg := range access.Regs[:access.Count] {
		isWord := size == slotSize && depth >= slotSize && depth <= maxDepth
		switch {
		case reg == arm64.LR && access.IsStore && !s.LinkIsLost:
			if !isWord || s.SlotDepth != 0 && int64(s.SlotDepth) != depth {
				return false
			}
			s.SlotDepth, s.Saved = int32(depth), s.Link
		case reg == arm64.LR && !access.IsStore && isWord && depth == int64(s.SlotDepth):
			s.LinkIsLost, s.Link = false, s.Saved
		case overlapsSlot(*s, depth, size):
			return false
		case reg == arm64.LR:
			s.LinkIsLost, s.Link = true, machine.Signature{}
		}
		depth -= size
	}
	return true
}

// changeSignature reports false if an instruction signs the return address twice, or would find its signature wrong.
func changeSignature(s *machine.Stack, in *decode.Inst) bool {
	before, after := machine.Signature{}, machine.Signature{IsSigned: true, Depth: s.Depth}
	if in.Has(isa.AuthenticatesLink) {
		before, after = after, before
	}
	fits := s.Link == before
	s.Link = after
	return fits
}
