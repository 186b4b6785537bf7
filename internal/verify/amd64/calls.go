package amd64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/verify/machine"
)

const slotSize = 8

// sequence reads one instruction after another.
type sequence struct {
	arch *isa.Arch
	code []byte
	end  uint64

	in   decode.Inst // the last that was read
	addr uint64
	op   isa.Operation
}

// read decodes the next instruction, and reports whether there is one.
func (s *sequence) read() bool {
	if !s.in.Decode(s.arch, s.code) {
		return false
	}
	s.op = s.in.Operation()
	s.addr, s.end, s.code = s.end, s.end+uint64(s.in.Len), s.code[s.in.Len:]
	return true
}

func (s *sequence) formsAddress() bool {
	return s.op.Op == isa.LoadAddress && s.in.PCRelative() && s.op.Dst != amd64.RSP
}

// ReadOpening knows two sequences, of which the first needs a fixed-address program:
//
//	push $address           lea  address(%rip), %reg
//	                        push %reg
func (r *rules) ReadOpening(code []byte, addr uint64, movable bool) (machine.Opening, bool) {
	s := sequence{arch: r.arch, code: code, end: addr}
	ok := s.read()
	if ok && s.op.Op == isa.PushImm {
		return machine.Opening{ReturnAddress: uint64(s.op.Imm), Scratch: isa.NoReg, End: s.end}, !movable
	}
	if !ok || !s.formsAddress() {
		return machine.Opening{}, false
	}
	opening := machine.Opening{ReturnAddress: s.in.Target(s.addr), Scratch: s.op.Dst}
	ok = s.read() && s.op.Op == isa.Push && s.op.Src == opening.Scratch
	opening.End = s.end
	return opening, ok
}

// ReadClosing knows "lea 8(%rsp), %rsp" and "pop %reg".
func (*rules) ReadClosing(in decode.Inst) (scratch isa.Reg, ok bool) {
	op := in.Operation()
	if op.Op == isa.Pop {
		return op.Dst, op.Dst != amd64.RSP
	}
	return isa.NoReg, op.Op == isa.LoadAddress && op.Dst == amd64.RSP && op.Mem == isa.At(amd64.RSP, slotSize)
}

// ReadThunk knows "pop depth(%rsp)", whose address counts from the stack pointer after the pop.
func (*rules) ReadThunk(in decode.Inst) (depth int32, ok bool) {
	op := in.Operation()
	return op.Mem.Disp, op.Op == isa.PopMem && op.Mem == isa.At(amd64.RSP, op.Mem.Disp)
}

// ReadTargetTest knows two sequences, of which the first needs a fixed-address program:
//
//	cmp $address, %target   lea address(%rip), %reg
//	je or jne               cmp %reg, target
//	                        je or jne
func (r *rules) ReadTargetTest(
	code []byte, addr uint64, call decode.Inst, callAddr uint64, movable bool,
) (test machine.TargetTest, ok bool) {
	s := sequence{arch: r.arch, code: code, end: addr}
	switch operand := call.Operation(); {
	case !s.read():
	case s.op.Op == isa.CompareImm:
		test.Address, test.Scratch = uint64(s.op.Imm), isa.NoReg
		ok = !movable && throughRegister(operand) && s.op.Src == operand.Src
	case s.formsAddress():
		test.Address, test.Scratch = s.in.Target(s.addr), s.op.Dst
		ok = s.read() && s.op.Src == test.Scratch && s.comparesOperand(call, callAddr)
	}
	if !ok || !s.read() || s.in.Flow != isa.Branch {
		return test, false
	}
	test.Equal, test.Unequal, test.End = s.in.Target(s.addr), s.end, s.end
	if s.in.Cond == amd64.NotEqual {
		test.Equal, test.Unequal = test.Unequal, test.Equal
	}
	return test, s.in.Cond == amd64.Equal || s.in.Cond == amd64.NotEqual
}

func throughRegister(op isa.Operation) bool { return op.Op == isa.CallReg || op.Op == isa.JumpReg }

// comparesOperand reports whether the last instruction compares a call's operand with a register that is no part of it.
func (s *sequence) comparesOperand(call decode.Inst, callAddr uint64) bool {
	operand, scratch := call.Operation(), s.op.Src
	if throughRegister(operand) {
		return s.op.Op == isa.Compare && s.op.Dst == operand.Src && operand.Src != scratch
	}
	inMemory := operand.Op == isa.CallMem || operand.Op == isa.JumpMem
	if !inMemory || s.op.Op != isa.CompareMem || s.in.PCRelative() != call.PCRelative() {
		return false
	}
	if call.PCRelative() {
		return s.in.Target(s.addr) == call.Target(callAddr)
	}
	return s.op.Mem == operand.Mem && operand.Mem.Base != scratch && operand.Mem.Index != scratch
}
