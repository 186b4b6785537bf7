package amd64

import "github.com/temper-opt/temper/internal/isa"

// Limit returns what an instruction shows of a register's size. It knows what compilers do to the index of a switch.
func Limit(in *isa.Inst) isa.Limit {
	i := (*inst)(in)
	if i.has(locked | vector | repeat | repeatNot) {
		return isa.Limit{}
	}
	if compared, bits := i.comparedWithImmediate(); compared != isa.NoReg {
		return isa.Limit{Kind: isa.Tests, Reg: compared, Bits: bits, Value: uint64(i.Imm) & isa.MaxOfBits(bits)}
	}
	if i.operandBits() == 16 { // such a result keeps the rest of its register
		return isa.Limit{}
	}
	switch dst, src, bits := i.zeroExtension(); {
	case src != isa.NoReg:
		return isa.Limit{Kind: isa.Extends, Reg: dst, From: src, Bits: bits}
	case dst != isa.NoReg:
		return isa.Limit{Kind: isa.Caps, Reg: dst, Value: isa.MaxOfBits(bits)}
	}
	if op := Operation(in); op.Op == isa.Mask {
		return isa.Limit{Kind: isa.Caps, Reg: op.Dst, Value: uint64(op.Imm)}
	}
	if result := i.arithmeticResult(); result != isa.NoReg && !i.wide() { // a result of 32 bits clears the upper half
		return isa.Limit{Kind: isa.Caps, Reg: result, Value: isa.MaxOfBits(32)}
	}
	return isa.Limit{}
}

// OrderOn returns what is known on one way out of a branch.
func OrderOn(in *isa.Inst, taken bool) isa.Order {
	holds := in.Cond
	if !taken {
		holds = holds.Opposite()
	}
	switch {
	case in.Flow == isa.Branch && holds == Below:
		return isa.Less
	case in.Flow == isa.Branch && holds == NotAbove:
		return isa.LessOrEqual
	}
	return isa.AnyOrder
}

// operandBits returns the size of the operands, for an opcode that does not work on bytes.
func (i *inst) operandBits() uint8 {
	switch {
	case i.wide():
		return 64
	case i.has(operandSize):
		return 16
	}
	return 32
}

// lowByteField is rmField for an operand of one byte. It returns NoReg for ah, ch, dh and bh.
func (i *inst) lowByteField() isa.Reg {
	if r := i.rmField(); i.rex() != 0 || r < RSP {
		return r
	}
	return isa.NoReg
}

// comparedWithImmediate returns the register of such a cmp, or NoReg.
func (i *inst) comparedWithImmediate() (r isa.Reg, bits uint8) {
	const cmp = 7
	switch op := i.op(); {
	case i.opMap() != mapOneByte:
	case op == 0x3c:
		return RAX, 8
	case op == 0x3d:
		return RAX, i.operandBits()
	case op == 0x80 && i.extension() == cmp:
		return i.lowByteField(), 8
	case (op == 0x81 || op == 0x83) && i.extension() == cmp:
		return i.rmField(), i.operandBits()
	}
	return isa.NoReg, 0
}

// zeroExtension returns the operands of a mov or movzx. Each is NoReg unless it is the low end of a register.
func (i *inst) zeroExtension() (dst, src isa.Reg, bits uint8) {
	switch op := i.op(); {
	case i.opMap() == map0F && op == 0xb6:
		return i.regField(), i.lowByteField(), 8
	case i.opMap() == map0F && op == 0xb7:
		return i.regField(), i.rmField(), 16
	case i.opMap() == mapOneByte && op == 0x8b:
		return i.regField(), i.rmField(), i.operandBits()
	case i.opMap() == mapOneByte && op == 0x89 && !i.hasMemory():
		return i.rmField(), i.regField(), i.operandBits()
	}
	return isa.NoReg, isa.NoReg, 0
}

// arithmeticResult returns the register that a common calculation always writes, or NoReg. None of them works on bytes.
func (i *inst) arithmeticResult() isa.Reg {
	const cmp = 7
	op := i.op()
	isArithmetic := op < cmp<<3 // add, or, adc, sbb, and, sub and xor, each in eight opcodes
	switch {
	case i.opMap() == map0F && (op == 0xbe || op == 0xbf): // movsx
		return i.regField()
	case i.opMap() != mapOneByte:
	case op == 0x8d, isArithmetic && op&7 == 3:
		return i.regField()
	case isArithmetic && op&7 == 5:
		return RAX
	case isArithmetic && op&7 == 1, (op == 0x81 || op == 0x83) && i.extension() != cmp:
		return i.rmField()
	case op == 0xff && i.extension() < 2: // inc and dec
		return i.rmField()
	case op == 0xd1, op == 0xc1 && i.Imm&31 != 0: // shifts and rotations
		return i.rmField()
	}
	return isa.NoReg
}
