package amd64

import (
	"github.com/temper-opt/temper/internal/isa"
	x86 "github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// add ends a run with an operation. A RIP-relative operand becomes its field.
func add(code *target.Code, op isa.Operation) {
	extended := x86.Append(code.Bytes, op)
	if op.Mem == x86.Relative() {
		addEndingIn(target.Rel32, code, extended)
	} else {
		code.Add(extended, target.Field{})
	}
}

// addEndingIn ends a run whose last four bytes are a field.
func addEndingIn(kind target.FieldKind, code *target.Code, extended []byte) {
	runLen := len(extended) - len(code.Bytes)
	code.Add(extended, target.Field{At: uint32(runLen - fieldLen), Kind: kind})
}

// Call adds a direct call.
func (Target) Call(code *target.Code) { addEndingIn(target.Rel32, code, x86.AppendCall(code.Bytes, 0)) }

// CallThroughSlot adds call *SLOT(%rip).
func (Target) CallThroughSlot(code *target.Code) {
	add(code, isa.Operation{Op: isa.CallMem, Mem: x86.Relative()})
}

// JumpThroughSlot adds jmp *SLOT(%rip).
func (Target) JumpThroughSlot(code *target.Code) {
	add(code, isa.Operation{Op: isa.JumpMem, Mem: x86.Relative()})
}

// SetConstant adds a mov.
func (Target) SetConstant(code *target.Code, r isa.Reg, value int64) {
	add(code, isa.Operation{Op: isa.MoveImm, Dst: r, Imm: value})
}

// SetAddress adds a RIP-relative lea.
func (Target) SetAddress(code *target.Code, r isa.Reg) {
	add(code, isa.Operation{Op: isa.LoadAddress, Dst: r, Mem: x86.Relative()})
}

// redZone is how many bytes below the stack pointer a native function may use.
const redZone = 128

// Count adds one inc. Where the flags are live it goes through a register instead, which it saves below the red zone.
// It moves the stack pointer first, so that a signal cannot overwrite the saved value.
// Go code has no red zone, and its checks of the stack limit leave room for just one more word.
func (Target) Count(code *target.Code, at target.CountSite) {
	switch {
	case !at.FlagsLive:
		add(code, isa.Operation{Op: isa.Increment, Mem: x86.Relative()})
	case at.InGo:
		countThroughRegister(code)
	default:
		growStack(code, redZone)
		countThroughRegister(code)
		growStack(code, -redZone)
	}
}

// CountRegisters returns zero, since an inc needs none.
func (Target) CountRegisters() int { return 0 }

func growStack(code *target.Code, bytes int32) {
	add(code, isa.Operation{Op: isa.LoadAddress, Dst: x86.RSP, Mem: isa.At(x86.RSP, -bytes)})
	code.Depth = uint8(int32(code.Depth) + bytes)
}

func countThroughRegister(code *target.Code) {
	const scratch = x86.RSI // no frame is described in terms of it
	add(code, isa.Operation{Op: isa.Push, Src: scratch})
	code.Depth += wordSize
	add(code, isa.Operation{Op: isa.Load64, Dst: scratch, Mem: x86.Relative()})
	add(code, isa.Operation{Op: isa.LoadAddress, Dst: scratch, Mem: isa.At(scratch, 1)})
	add(code, isa.Operation{Op: isa.Store64, Src: scratch, Mem: x86.Relative()})
	add(code, isa.Operation{Op: isa.Pop, Dst: scratch})
	code.Depth -= wordSize
}
