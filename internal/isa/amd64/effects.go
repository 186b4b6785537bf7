package amd64

import "github.com/temper-opt/temper/internal/isa"

// Effects returns what an instruction does to the general registers.
func Effects(in *isa.Inst) isa.Effects {
	i := (*inst)(in)
	var e isa.Effects
	switch {
	case i.opMap() == mapOneByte:
		e = i.oneByteEffects()
	case i.opMap() == map0F && !i.has(vector):
		e = i.twoByteEffects()
	default:
		e = i.vectorEffects()
	}
	if i.hasMemory() && i.Role != isa.Nop {
		m := i.memory()
		e.Reads |= m.Base.Set() | m.Index.Set()
	}
	e.Replaces &^= e.Reads
	return e
}

func changes(dst, src isa.Regs) isa.Effects { return isa.Effects{Reads: dst | src, Writes: dst} }

// sets is the effect of writing dst from src. A 16-bit write keeps the rest of the register.
func (i *inst) sets(dst, src isa.Regs) isa.Effects {
	if i.has(operandSize) && !i.wide() {
		return changes(dst, src)
	}
	return isa.Effects{Reads: src, Writes: dst, Replaces: dst}
}

// byteReg returns the register that holds an 8-bit operand: without REX, numbers 4 to 7 mean ah to bh.
func (i *inst) byteReg(r isa.Reg) isa.Regs {
	if i.rex() == 0 && r >= 4 && r < 8 {
		return (r - 4).Set()
	}
	return r.Set()
}

func (i *inst) oneByteEffects() isa.Effects {
	const stack, accumulator, product = 1 << RSP, 1 << RAX, 1<<RAX | 1<<RDX
	op := i.op()
	reg, rm := i.regField().Set(), i.rmField().Set()
	if op&1 == 0 { // even opcodes take bytes, in every family that uses these two
		reg, rm = i.byteReg(i.regField()), i.byteReg(i.rmField())
	}
	switch {
	case op < 0x40:
		return i.arithmeticEffects(reg, rm)
	case op&0xf8 == 0x50:
		return changes(stack, i.opcodeReg().Set())
	case op&0xf8 == 0x58:
		e := i.sets(i.opcodeReg().Set(), stack)
		e.Writes |= stack
		return e
	case op&0xf8 == 0x90 && i.opcodeReg() != RAX:
		return changes(accumulator|i.opcodeReg().Set(), 0)
	case op&0xf8 == 0xb0:
		return changes(i.byteReg(i.opcodeReg()), 0)
	case op&0xf8 == 0xb8:
		return i.sets(i.opcodeReg().Set(), 0)
	case op == 0xdf && i.modRM() == 0xe0: // fnstsw %ax
		return changes(accumulator, 0)
	case op&0xf8 == 0xd8, op == 0x90, op == 0x9b, i.Flow == isa.Branch, i.Flow == isa.Jump:
		return isa.Effects{}
	case i.Flow == isa.Call, i.Flow == isa.IndirectCall:
		return isa.Effects{Reads: allRegs, Writes: callerSaved}
	case i.Flow == isa.IndirectJump:
		return isa.Effects{Reads: rm}
	case i.Flow == isa.FixedBranch:
		return changes(1<<RAX|1<<RCX, 0)
	}
	switch op {
	case 0x63, 0x69, 0x6b, 0x8b, 0x8d:
		return i.sets(reg, rm)
	case 0x68, 0x6a, 0x9c, 0x9d:
		return changes(stack, 0)
	case 0x80, 0x81, 0x83:
		if i.extension() == 7 {
			return isa.Effects{Reads: rm}
		}
		return changes(rm, 0)
	case 0x84, 0x85:
		return isa.Effects{Reads: reg | rm}
	case 0x86, 0x87:
		return changes(reg|rm, 0)
	case 0x88:
		return changes(rm, reg)
	case 0x89:
		return i.sets(rm, reg)
	case 0x8a:
		return changes(reg, rm)
	case 0x98, 0x9e, 0x9f, 0xa0, 0xa1, 0xa2, 0xa3, 0xa8, 0xa9:
		return changes(accumulator, 0)
	case 0x99:
		return i.sets(1<<RDX, accumulator)
	case 0xa4, 0xa5, 0xa6, 0xa7, 0xaa, 0xab, 0xac, 0xad, 0xae, 0xaf:
		return changes(1<<RAX|1<<RCX|1<<RSI|1<<RDI, 0)
	case 0xc0, 0xc1, 0xd0, 0xd1, 0xfe:
		return changes(rm, 0)
	case 0xc9: // leave
		return changes(stack|1<<RBP, 0)
	case 0xd2, 0xd3:
		return changes(rm, 1<<RCX)
	case 0xc6:
		return changes(rm, 0)
	case 0xc7:
		return i.sets(rm, 0)
	case 0xf6, 0xf7:
		switch i.extension() {
		case 0, 1:
			return isa.Effects{Reads: rm}
		case 2, 3:
			return changes(rm, 0)
		}
		return changes(product, rm)
	case 0xff:
		if i.extension() == 6 {
			return changes(stack, rm)
		}
		return changes(rm, 0)
	}
	return changes(allRegs, 0)
}

// arithmeticEffects covers add, or, adc, sbb, and, sub, xor and cmp, which share six operand forms.
func (i *inst) arithmeticEffects(reg, rm isa.Regs) isa.Effects {
	const sub, xor, cmp = 5, 6, 7
	dst, src := rm, reg
	switch i.op() & 6 {
	case 2:
		dst, src = reg, rm
	case 4:
		dst, src = 1<<RAX, 0
	}
	switch family := i.op() >> 3; {
	case family == cmp:
		return isa.Effects{Reads: dst | src}
	case (family == sub || family == xor) && dst == src && i.op()&1 == 1:
		return i.sets(dst, 0)
	}
	return changes(dst, src)
}

func (i *inst) twoByteEffects() isa.Effects {
	reg, rm := i.regField().Set(), i.rmField().Set()
	switch op := i.op(); {
	case i.Flow == isa.Branch, i.Role == isa.Nop, i.Role == isa.BranchMarker, op == 0x0d, op == 0x18:
		return isa.Effects{}
	case op == 0x05:
		return isa.Effects{Reads: allRegs, Writes: 1<<RAX | 1<<RCX | 1<<R11}
	case op&0xf0 == 0x40, op == 0xaf, op == 0xb8, op == 0xbc, op == 0xbd:
		return changes(reg, rm)
	case op&0xf0 == 0x90:
		return changes(i.byteReg(i.rmField()), 0)
	case op == 0xb6, op == 0xbe:
		return i.sets(reg, i.byteReg(i.rmField()))
	case op == 0xb7, op == 0xbf:
		return i.sets(reg, rm)
	case op == 0xa3, op == 0xc3:
		return isa.Effects{Reads: reg | rm}
	case op == 0xa4, op == 0xa5, op == 0xab, op == 0xac, op == 0xad, op == 0xb3, op == 0xbb:
		return changes(rm, reg|1<<RCX)
	case op == 0xba:
		return changes(rm, 0)
	case op == 0xb0, op == 0xb1, op == 0xc0, op == 0xc1:
		return changes(reg|rm|i.byteReg(i.regField())|i.byteReg(i.rmField())|1<<RAX, 0)
	case op&0xf8 == 0xc8:
		return changes(i.opcodeReg().Set(), 0)
	case op&0xf8 == 0x10, op&0xf8 == 0x28, op >= 0x50 && op < 0x78, op&0xfc == 0x7c,
		op >= 0xc2 && op <= 0xc6, op >= 0xd0 && op < 0xff:
		return i.vectorEffects()
	}
	return changes(allRegs, 0)
}

// vectorEffects covers the SIMD instructions, of which only those named here use a general register.
func (i *inst) vectorEffects() isa.Effects {
	reg, rm := i.regField().Set(), i.rmField().Set()
	var e isa.Effects
	switch op := i.op(); i.opMap() {
	case map0F, 5:
		switch op {
		case 0x2a, 0x6e, 0x7b, 0x92, 0xc4:
			e.Reads = rm
		case 0x2c, 0x2d, 0x50, 0x78, 0x79, 0x93, 0xc5, 0xd7:
			e.Writes = reg
		case 0x7e:
			e.Writes = rm
		case 0xf7:
			e.Reads = 1 << RDI
		}
	case map0F38:
		if op >= 0x7a && op <= 0x7c { // broadcasts
			e.Reads = rm
		}
		if op >= 0xe0 || !i.has(vector) && op >= 0x80 && op < 0xc8 { // BMI, ADX, movbe, crc32 and the like
			e.Writes = reg | rm
			if i.has(vector) {
				e.Writes |= isa.Reg(i.vvvv()).Set()
			}
			e.Reads = e.Writes | 1<<RAX | 1<<RDX
		}
	case map0F3A:
		switch {
		case op&0xfc == 0x14:
			e.Writes = rm
		case op&0xfc == 0x60:
			e = changes(1<<RCX, 1<<RAX|1<<RDX)
		case op == 0x20, op == 0x22:
			e.Reads = rm
		case op >= 0xf0:
			e = changes(reg, rm|1<<RAX)
		}
	default:
		return changes(allRegs, 0)
	}
	return e
}
