package amd64

// Flags is a set of status flags.
type Flags uint8

// The flags, as far as instructions that code relies on treat them apart.
const (
	CarryFlag  Flags = 1 << iota
	OtherFlags       // zero, sign, overflow, parity and adjust
	AllFlags   = CarryFlag | OtherFlags
)

// FlagsRead returns the flags that the instruction's result may depend on.
func (i *Inst) FlagsRead() Flags {
	switch {
	case !i.ReadsFlags():
		return 0
	case i.isConditional():
		return i.Cond().flags()
	case i.opMap == mapOneByte && (i.op&0xf0 == 0x10 || i.op&0xfc == 0x80): // adc and sbb
		return CarryFlag
	}
	return AllFlags
}

// FlagsWritten returns the flags whose old values no code can rely on after the instruction.
func (i *Inst) FlagsWritten() Flags {
	switch {
	case !i.WritesFlags():
		return 0
	case i.opMap == mapOneByte && i.op >= 0xfe: // inc and dec
		return OtherFlags
	case i.opMap == mapOneByte && (i.op == 0xf8 || i.op == 0xf9): // clc and stc
		return CarryFlag
	}
	return AllFlags
}

// isConditional reports whether the instruction is a jump, move or set with a condition in its opcode.
func (i *Inst) isConditional() bool {
	return i.Flow == Branch || i.opMap == map0F && !i.has(vector) && (i.op&0xf0 == 0x40 || i.op&0xf0 == 0x90)
}

func (c Cond) flags() Flags {
	switch c {
	case Below, NotBelow:
		return CarryFlag
	case NotAbove, Above:
		return AllFlags
	}
	return OtherFlags
}

// TestsOrder reports whether the instruction depends on which operand of a comparison was the larger.
func (i *Inst) TestsOrder() bool {
	const less = 12 // and the three conditions after it
	return i.FlagsRead()&CarryFlag != 0 || i.isConditional() && i.Cond() >= less
}

// ReadsFlags reports whether the instruction's result may depend on a status flag.
func (i *Inst) ReadsFlags() bool {
	ext := i.extension()
	switch {
	case i.Flow == Branch:
		return true
	case i.has(vector):
		return false
	case i.opMap == map0F:
		return i.op&0xf0 == 0x40 || i.op&0xf0 == 0x90
	case i.opMap == map0F38:
		return i.op == 0xf6
	case i.opMap != mapOneByte:
		return false
	}
	switch i.op {
	case 0x80, 0x81, 0x83, 0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3: // adc and sbb; rcl and rcr
		return ext == 2 || ext == 3
	case 0x9c, 0x9f, 0xf5, 0xe0, 0xe1: // pushf, lahf, cmc, loopne, loope
		return true
	case 0xda, 0xdb: // fcmov
		return i.modRM >= 0xc0 && ext < 4
	}
	return i.op&0xf0 == 0x10
}

// ReplacesFlags reports whether the instruction surely leaves nothing of the old status flags.
func (i *Inst) ReplacesFlags() bool {
	ext := i.extension()
	if i.opMap == map0F {
		switch i.op {
		case 0x2e, 0x2f:
			return true
		case 0xaf, 0xb0, 0xb1, 0xb8, 0xbc, 0xbd, 0xc0, 0xc1:
			return !i.has(vector)
		}
	}
	if i.opMap != mapOneByte {
		return false
	}
	switch i.op {
	case 0x69, 0x6b, 0x80, 0x81, 0x83, 0x84, 0x85, 0x9d, 0xa8, 0xa9:
		return true
	case 0xc0, 0xc1:
		return ext >= 4 && (i.Imm&31 != 0 || i.wide() && i.Imm&63 != 0)
	case 0xd0, 0xd1:
		return ext >= 4
	case 0xf6, 0xf7:
		return ext != 2
	}
	return i.op < 0x40
}

// WritesFlags reports whether the instruction is one that surely gives some status flag a value of its own.
func (i *Inst) WritesFlags() bool {
	if i.ReplacesFlags() {
		return true
	}
	switch i.opMap {
	case mapOneByte:
		switch i.op {
		case 0x9e, 0xa6, 0xa7, 0xae, 0xaf, 0xc0, 0xc1, 0xd0, 0xd1, 0xd2, 0xd3, 0xf8, 0xf9, 0xfe:
			return true
		case 0xff:
			return i.extension() < 2
		case 0xdb, 0xdf: // fcomi and fucomi
			return i.modRM >= 0xe8 && i.modRM < 0xf8
		}
	case map0F:
		if i.has(vector) {
			return i.op == 0x98 || i.op == 0x99
		}
		switch i.op {
		case 0xa3, 0xa4, 0xa5, 0xab, 0xac, 0xad, 0xb3, 0xba, 0xbb, 0xc7:
			return true
		}
	case map0F38:
		return i.op == 0x17 || i.has(vector) && (i.op == 0x0e || i.op == 0x0f || i.op == 0xf2 || i.op == 0xf3)
	case map0F3A:
		return i.op&0xfc == 0x60
	}
	return false
}
