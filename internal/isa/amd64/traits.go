package amd64

import "github.com/temper-opt/temper/internal/isa"

// Has reports whether an instruction has a trait.
func Has(in *isa.Inst, trait isa.Trait) bool {
	i := (*inst)(in)
	switch trait {
	case isa.PlainReturn:
		return i.opMap() == mapOneByte && i.op() == 0xc3 && !i.has(operandSize)
	case isa.CannotFault:
		return i.cannotFault()
	case isa.Fuses:
		return i.fuses()
	case isa.OnlyFormsAddress:
		return i.onlyFormsAddress()
	case isa.ScalesIndex:
		return i.sib()>>6 >= 2
	case isa.FormsImmediate:
		return i.formsImmediate()
	case isa.Compares:
		const cmp = 7
		return i.arithmeticFamily() == cmp
	case isa.Calculates:
		return i.calculates()
	case isa.TestsOrder:
		return i.testsOrder()
	case isa.Untracked:
		return i.Encoding[firstByte] == noTrack
	}
	return false
}

// role recognizes the instructions that do none of a program's own work.
func (i *inst) role() isa.Role {
	const splitStackLimit = 0x70 // its offset from %fs
	switch opcode := uint16(i.opMap())<<8 | uint16(i.op()); opcode {
	case 0x90:
		if !i.has(repeat|repeatNot|locked|vector) && i.rex()&rexB == 0 {
			return isa.Nop
		}
	case map0F<<8 | 0x1f:
		if !i.has(repeat|repeatNot|locked|vector) && i.extension() == 0 {
			return isa.Nop
		}
	case breakpoint:
		return isa.Filler
	case map0F<<8 | 0x1e:
		if i.modRM() == 0xfa && i.has(repeat) && !i.has(vector) {
			return isa.BranchMarker
		}
	case 0x3b:
		if i.has(threadSegment) && i.hasMemory() && i.memory() == isa.At(isa.NoReg, splitStackLimit) {
			return isa.SplitStackCheck
		}
	}
	return isa.Working
}

func (i *inst) onlyFormsAddress() bool {
	return i.opMap() == mapOneByte && i.op() == 0x8d ||
		i.opMap() == map0F && !i.has(vector) && (i.op() == 0x0d || i.op() == 0x18 || i.op() == 0x1f)
}

func (i *inst) formsImmediate() bool {
	if i.opMap() != mapOneByte || i.ImmLen < 4 {
		return false
	}
	op := i.op()
	stores := op&0xf8 == 0xb8 || op == 0xc7 || op == 0x68
	return stores || op == 0x3d || op == 0x81 && i.extension() == 7
}

func (i *inst) fuses() bool {
	const add, and, sub, cmp = 0, 4, 5, 7
	if i.opMap() != mapOneByte || i.Ref.Kind != isa.NoRef || i.hasMemory() && i.ImmLen > 0 {
		return false
	}
	family := i.op() >> 3
	switch i.op() {
	case 0x84, 0x85, 0xa8, 0xa9:
		return true
	case 0xf6, 0xf7:
		return i.extension() == 0
	case 0xfe, 0xff:
		return i.extension() < 2 && !i.hasMemory()
	case 0x80, 0x81, 0x83:
		family = i.extension()
	}
	return family == cmp || (family == add || family == and || family == sub) && (!i.hasMemory() || i.op()&2 != 0)
}

// arithmeticFamily returns which of add, or, adc, sbb, and, sub, xor and cmp the instruction is, or else 8.
func (i *inst) arithmeticFamily() uint8 {
	switch {
	case i.opMap() != mapOneByte:
	case i.op() < 0x40:
		return i.op() >> 3
	case i.op()&0xfc == 0x80:
		return i.extension()
	}
	return 8
}

func (i *inst) calculates() bool {
	const add, and, sub = 0, 4, 5
	family := i.arithmeticFamily()
	return family == add || family == and || family == sub || i.opMap() == mapOneByte && i.op() == 0x8d
}
