package amd64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// maxDepth keeps sums of depths within their type. No stack has room for a frame of this size.
const maxDepth = 1 << 30

// MoveStack follows %rsp, and %rbp for as long as that is a known distance from it.
func (*rules) MoveStack(s *machine.Stack, in decode.Inst) (use machine.StackUse, ok bool) {
	op := in.Operation()
	if op.Op == isa.PopMem {
		s.Depth -= slotSize // before its operand is formed
	}
	movesPointer := op.Op == isa.LoadAddress && op.Dst == amd64.RSP
	if mem, named := in.Memory(); named && !movesPointer {
		use = useOf(*s, mem)
	}
	if in.Flow != isa.Next {
		return use, true // a callee puts both registers back
	}
	depth, ok := depthAfter(*s, &op, in.Effects().Writes)
	if !ok || depth < 0 || depth > maxDepth {
		return use, false
	}
	if op.Op == isa.LeaveFrame || in.Effects().Writes.Has(amd64.RBP) {
		frame, known := depthOfResult(*s, &op)
		s.FrameDepth, s.HasFrame = 0, known && frame >= -maxDepth && frame <= maxDepth && !readsFrame(&op)
		if s.HasFrame {
			s.FrameDepth = int32(frame)
		}
	}
	s.Depth = int32(depth)
	return use, true
}

// readsFrame reports whether an operation forms an address from %rbp. A loop may do that without end.
func readsFrame(op *isa.Operation) bool { return op.Mem.Base == amd64.RBP }

// depthOf returns how far below the slot a register points, if that is known.
func depthOf(s machine.Stack, reg isa.Reg) (depth int64, known bool) {
	if reg == amd64.RBP {
		return int64(s.FrameDepth), s.HasFrame
	}
	return int64(s.Depth), reg == amd64.RSP
}

// depthOfResult is depthOf for what a move or a lea puts in its register.
func depthOfResult(s machine.Stack, op *isa.Operation) (depth int64, known bool) {
	switch {
	case op.Op == isa.Move:
		return depthOf(s, op.Src)
	case op.Op == isa.LoadAddress && op.Mem.Index == isa.NoReg:
		depth, known = depthOf(s, op.Mem.Base)
		return depth - int64(op.Mem.Disp), known
	}
	return 0, false
}

func depthAfter(s machine.Stack, op *isa.Operation, writes isa.Regs) (depth int64, known bool) {
	depth = int64(s.Depth)
	switch {
	case op.Op == isa.Push, op.Op == isa.PushImm, op.Op == isa.PushMem:
		return depth + slotSize, true
	case op.Op == isa.Pop:
		return depth - slotSize, op.Dst != amd64.RSP
	case op.Op == isa.LeaveFrame:
		return int64(s.FrameDepth) - slotSize, s.HasFrame
	case op.Op == isa.PopMem, !writes.Has(amd64.RSP):
		return depth, true
	case op.Op == isa.Reserve:
		return depth + op.Imm, true
	case op.Op == isa.AddImm:
		return depth - op.Imm, true
	}
	return depthOfResult(s, op)
}

// useOf says where an operand starts. An index is taken for zero, as it is at the start of an array.
func useOf(s machine.Stack, mem isa.Memory) machine.StackUse {
	base, known := depthOf(s, mem.Base)
	switch depth := base - int64(mem.Disp); {
	case !known:
	case depth <= 0 && depth > -slotSize:
		return machine.NamesSlot
	case depth > int64(s.Depth):
		return machine.NamesRedZone
	}
	return machine.NamesNeither
}
