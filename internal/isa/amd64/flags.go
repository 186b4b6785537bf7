package amd64

import "github.com/temper-opt/temper/internal/isa"

// FlagEffects returns what an instruction does with the status flags.
func FlagEffects(in *isa.Inst) isa.FlagEffects {
	i := (*inst)(in)
	e := isa.FlagEffects{Reads: i.flagsRead(), Replaces: i.replacesFlags()}
	switch {
	case !e.Replaces && !i.writesSomeFlags():
	case i.opMap() == mapOneByte && i.op() >= 0xfe: // inc and dec
		e.Writes, e.Sets = isa.OtherFlags, isa.OtherFlags
	case i.opMap() == mapOneByte && (i.op() == 0xf8 || i.op() == 0xf9): // clc and stc
		e.Writes = isa.CarryFlag
	case i.opMap() == map0F && !i.has(vector) && (i.op() == 0xa3 || i.op() == 0xba): // bt, and its kin with a constant
		e.Writes, e.Sets = isa.AllFlags, isa.CarryFlag
	default:
		e.Writes = isa.AllFlags
	}
	return e
}

func (i *inst) flagsRead() isa.Flags {
	switch {
	case !i.readsFlags():
		return 0
	case i.isConditional():
		return flagsTestedBy(i.condition())
	case i.opMap() == mapOneByte && (i.op()&0xf0 == 0x10 || i.op()&0xfc == 0x80): // adc and sbb
		return isa.CarryFlag
	}
	return isa.AllFlags
}

// isConditional reports whether the instruction is a jump, move or set with a condition in its opcode.
func (i *inst) isConditional() bool {
	return i.Flow == isa.Branch || i.opMap() == map0F && !i.has(vector) && (i.op()&0xf0 == 0x40 || i.op()&0xf0 == 0x90)
}

func flagsTestedBy(c isa.Cond) isa.Flags {
	switch c {
	case Below, NotBelow:
		return isa.CarryFlag
	case NotAbove, Above:
		return isa.AllFlags
	}
	return isa.OtherFlags
}

// testsOrder reports whether the instruction depends on which operand of a comparison was the larger.
func (i *inst) testsOrder() bool {
	const less = 12 // and the three conditions after it
	return i.flagsRead()&isa.CarryFlag != 0 || i.isConditional() && i.condition() >= less
}

// readsFlags reports whether the instruction's result may depend on a status flag.
func (i *inst) readsFlags() bool {
	ext := i.extension()
	switch {
	case i.Flow == isa.Branch:
		return true
	case i.has(vector):
		return false
	case i.opMap() == map0F:
		return i.op()&0xf0 == 0x40 || i.op()&0xf0 == 0x90
	case i.opMap() == map0F38:
		return i.op() == 0xf6
	case i.opMap() != mapOneByte:
		return false
	}
	switch i.op() {
	case 0x80, 0x81, 0x83, 0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3: // adc and sbb; rcl and rcr
		return ext == 2 || ext == 3
	case 0x9c, 0x9f, 0xf5, 0xe0, 0xe1: // pushf, lahf, cmc, loopne, loope
		return true
	case 0xda, 0xdb: // fcmov
		return i.modRM() >= 0xc0 && ext < 4
	}
	return i.op()&0xf0 == 0x10
}

// replacesFlags reports whether the instruction surely leaves nothing of the old status flags.
func (i *inst) replacesFlags() bool {
	ext := i.extension()
	if i.opMap() == map0F {
		switch i.op() {
		case 0x2e, 0x2f:
			return true
		case 0xaf, 0xb0, 0xb1, 0xb8, 0xbc, 0xbd, 0xc0, 0xc1:
			return !i.has(vector)
		}
	}
	if i.opMap() != mapOneByte {
		return false
	}
	switch i.op() {
	case 0x69, 0x6b, 0x80, 0x81, 0x83, 0x84, 0x85, 0x9d, 0xa8, 0xa9:
		return true
	case 0xc0, 0xc1:
		return ext >= 4 && (i.Imm&31 != 0 || i.wide() && i.Imm&63 != 0)
	case 0xd0, 0xd1:
		return ext >= 4
	case 0xf6, 0xf7:
		return ext != 2
	}
	return i.op() < 0x40
}

// writesSomeFlags reports whether an instruction that does not replace the flags surely gives one a value of its own.
func (i *inst) writesSomeFlags() bool {
	switch i.opMap() {
	case mapOneByte:
		switch i.op() {
		case 0x9e, 0xa6, 0xa7, 0xae, 0xaf, 0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3, 0xf8, 0xf9, 0xfe:
			return true
		case 0xff:
			return i.extension() < 2
		case 0xdb, 0xdf: // fcomi and fucomi
			return i.modRM() >= 0xe8 && i.modRM() < 0xf8
		}
	case map0F:
		if i.has(vector) {
			return i.op() == 0x98 || i.op() == 0x99
		}
		switch i.op() {
		case 0xa3, 0xa4, 0xa5, 0xab, 0xac, 0xad, 0xb3, 0xba, 0xbb, 0xc7:
			return true
		}
	case map0F38:
		return i.op() == 0x17 || i.has(vector) && (i.op() == 0x0e || i.op() == 0x0f || i.op() == 0xf2 || i.op() == 0xf3)
	case map0F3A:
		return i.op()&0xfc == 0x60
	}
	return false
}
