package amd64

import "github.com/temper-opt/temper/internal/isa"

// Operation returns what an instruction computes.
func Operation(in *isa.Inst) isa.Operation {
	i := (*inst)(in)
	o := isa.Operation{Dst: isa.NoReg, Src: isa.NoReg, Mem: isa.At(isa.NoReg, 0), Imm: i.Imm}
	if i.has(operandSize | addressSize | threadSegment | locked | vector) {
		return o
	}
	reg, rm := i.regField(), i.rmField()
	if i.hasMemory() {
		o.Mem = i.memory()
	}
	switch op := i.op(); {
	case i.opMap() == map0F && op == 0xb6:
		o.Op, o.Dst = isa.Mask, reg
		o.Imm = 0xff
	case i.opMap() != mapOneByte:
	case i.Flow == isa.IndirectJump && rm != isa.NoReg:
		o.Op, o.Src = isa.JumpReg, rm
	case i.Flow == isa.IndirectJump:
		o.Op = isa.JumpMem
	case i.Flow == isa.IndirectCall && rm == isa.NoReg:
		o.Op = isa.CallMem
	case i.Flow == isa.IndirectCall:
		o.Op, o.Src = isa.CallReg, rm
	case op == 0x68, op == 0x6a:
		o.Op = isa.PushImm
	case op == 0xff && i.extension() == 6 && rm == isa.NoReg:
		o.Op = isa.PushMem
	case op == 0x8f && i.extension() == 0 && rm == isa.NoReg:
		o.Op = isa.PopMem
	case op == 0xc9:
		o.Op = isa.LeaveFrame
	case op&0xf8 == 0x50:
		o.Op, o.Src = isa.Push, i.opcodeReg()
	case op&0xf8 == 0x58:
		o.Op, o.Dst = isa.Pop, i.opcodeReg()
	case op&0xf8 == 0xb8:
		o.Op, o.Dst = isa.MoveImm, i.opcodeReg()
		if !i.wide() {
			o.Imm = int64(uint32(i.Imm))
		}
	case op == 0x05 && i.wide():
		o.Op, o.Dst = isa.AddImm, RAX
	case op == 0x25 && i.Imm >= 0:
		o.Op, o.Dst = isa.Mask, RAX
	case (op == 0x81 || op == 0x83) && i.extension() == 4 && rm != isa.NoReg && i.Imm >= 0:
		o.Op, o.Dst = isa.Mask, rm
	case i.wide():
		i.wideOperation(&o, reg, rm)
	}
	return o
}

func (i *inst) wideOperation(o *isa.Operation, reg, rm isa.Reg) {
	op := i.op()
	immediateGroup := op == 0x81 || op == 0x83
	if rm == isa.NoReg {
		switch {
		case op == 0x8d:
			o.Op, o.Dst = isa.LoadAddress, reg
		case op == 0x8b:
			o.Op, o.Dst = isa.Load64, reg
		case op == 0x63:
			o.Op, o.Dst = isa.LoadSigned32, reg
		case op == 0x89:
			o.Op, o.Src = isa.Store64, reg
		case op == 0x39:
			o.Op, o.Src = isa.CompareMem, reg
		case op == 0xff && i.extension() == 0:
			o.Op = isa.Increment
		}
		return
	}
	switch {
	case op == 0x89:
		o.Op = isa.Move
		o.Dst, o.Src = rm, reg
	case op == 0x8b:
		o.Op = isa.Move
		o.Dst, o.Src = reg, rm
	case op == 0x01:
		o.Op = isa.Add
		o.Dst, o.Src = rm, reg
	case op == 0x03:
		o.Op = isa.Add
		o.Dst, o.Src = reg, rm
	case op == 0x39:
		o.Op = isa.Compare
		o.Dst, o.Src = rm, reg
	case op == 0xc7 && i.extension() == 0:
		o.Op, o.Dst = isa.MoveImm, rm
	case immediateGroup && i.extension() == 0:
		o.Op, o.Dst = isa.AddImm, rm
	case immediateGroup && i.extension() == 7:
		o.Op, o.Src = isa.CompareImm, rm
	case immediateGroup && i.extension() == 5 && rm == RSP:
		o.Op = isa.Reserve
	}
}

// Memory returns the operand by which an instruction names memory, if it has one in an ordinary segment.
func Memory(in *isa.Inst) (m isa.Memory, ok bool) {
	i := (*inst)(in)
	if !i.hasMemory() || i.Role == isa.Nop || i.has(threadSegment) {
		return m, false
	}
	return i.memory(), true
}
