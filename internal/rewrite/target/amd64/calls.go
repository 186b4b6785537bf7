package amd64

import (
	"github.com/temper-opt/temper/internal/isa"
	x86 "github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

const returnAddressSize = 8

// OpenFrame adds a push, of an immediate or else of a register.
func (t Target) OpenFrame(code *target.Code, scratch isa.Reg, _ bool) {
	if scratch == isa.NoReg {
		addEndingIn(target.Add32, code, x86.Append(code.Bytes, isa.Operation{Op: isa.PushImm}))
		return
	}
	t.SetAddress(code, scratch)
	add(code, isa.Operation{Op: isa.Push, Src: scratch})
}

// CloseFrame adds a pop, which processors follow without an arithmetic unit, or else a lea.
func (t Target) CloseFrame(code *target.Code, scratch isa.Reg) {
	code.Depth = returnAddressSize
	if scratch == isa.NoReg {
		add(code, isa.Operation{Op: isa.LoadAddress, Dst: x86.RSP, Mem: isa.At(x86.RSP, returnAddressSize)})
	} else {
		t.LongPop(code, scratch)
	}
	code.Depth = 0
}

// LongPop adds a pop with a prefix.
func (Target) LongPop(code *target.Code, r isa.Reg) {
	code.Add(x86.AppendLongPop(code.Bytes, r), target.Field{})
}

// ReplaceReturnAddress adds a pop to memory, whose address counts from the stack pointer after the pop.
func (Target) ReplaceReturnAddress(code *target.Code, depth int32) {
	code.Depth = returnAddressSize
	add(code, isa.Operation{Op: isa.PopMem, Mem: isa.At(x86.RSP, depth)})
	code.Depth = 0
}

// LoadExpected adds a lea. Without a scratch register, it adds the whole comparison.
func (t Target) LoadExpected(code *target.Code, call lift.TargetReader, scratch isa.Reg) {
	if scratch != isa.NoReg {
		t.SetAddress(code, scratch)
		return
	}
	extended := x86.Append(code.Bytes, isa.Operation{Op: isa.CompareImm, Src: call.Operation().Src, Imm: x86.Later})
	clear(extended[len(extended)-fieldLen:])
	addEndingIn(target.Add32, code, extended)
}

// TestTarget adds a cmp with the scratch register.
func (Target) TestTarget(code *target.Code, call lift.TargetReader, scratch isa.Reg) isa.Cond {
	switch op := call.Operation(); {
	case scratch == isa.NoReg:
	case op.Src != isa.NoReg:
		add(code, isa.Operation{Op: isa.Compare, Dst: op.Src, Src: scratch})
	case call.PCRelative():
		add(code, isa.Operation{Op: isa.CompareMem, Mem: x86.Relative(), Src: scratch})
	default:
		add(code, isa.Operation{Op: isa.CompareMem, Mem: op.Mem, Src: scratch})
	}
	return x86.Equal
}
