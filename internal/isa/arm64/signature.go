package arm64

import "github.com/temper-opt/temper/internal/isa"

// Signature returns an instruction as it compares across builds. No instruction holds a whole address, so isAddress is
// asked about the offset that a sum, a load or a store adds to its base register.
func Signature(in *isa.Inst, isAddress func(int64) bool) isa.Signature {
	w := wordOf(in)
	if in.HasRef() {
		w = w.withoutRef(in)
	}
	named, constant := w.fields()
	m, hasOffset := w.offset()
	if hasOffset && isAddress(int64(m.Disp)) {
		w &^= constant
	}
	opcode := w &^ named &^ constant
	if w.isAdd() && w.setsFlags() && w.reg(rd) == isa.NoReg {
		opcode |= 31 // a comparison is not a sum
	}
	onStack := hasOffset && (m.Base == SP || m.Base == FP)
	operand := opcode
	if !onStack {
		operand |= w & constant
	}
	return isa.Signature{
		Exact:   [2]uint64{uint64(w)},
		Operand: uint64(operand),
		Opcode:  uint32(opcode),
		// Compilers share an adrp among its users wherever they have a register to spare.
		Incidental: w.isMove() || in.Flow == isa.Jump || w.isPCRelative() ||
			onStack && (w.group() == loadStore || w.orSP(rd) == SP),
	}
}

// Constant returns the number that an instruction sets, masks or compares with, or zero.
func Constant(in *isa.Inst) int64 {
	w := wordOf(in)
	switch {
	case w.isAddImmediate() && w.setsFlags():
		return w.addend()
	case w.isLogicalImmediate():
		return int64(w.bitmask())
	case w.isMoveWide():
		return int64(w.bits(5, 16))
	}
	return 0
}

// withoutRef clears the distance, and what tells a branch from its opposite. A linker may turn adrp into adr, so
// those two become one.
func (w word) withoutRef(in *isa.Inst) word {
	switch {
	case w.isPCRelative():
		return w & 0x1f00001f
	case in.Ref.Kind == isa.Branch26:
		return w & 0xfc000000
	case in.Ref.Kind == isa.Test14:
		return w & 0xfef8001f
	case in.Ref.Kind == isa.Literal19:
		return w & 0xff00001f
	case isOnFlags(in.Cond):
		return w & 0xff00000e
	}
	return w & 0xfe00001f
}

// offset returns the base register and the constant of an instruction that adds the two.
func (w word) offset() (m isa.Memory, ok bool) {
	if w.isAddImmediate() && w.wide() && !w.setsFlags() {
		return isa.At(w.orSP(rn), int32(w.addend())), true
	}
	if !w.isSingle() && !w.isPair() {
		return m, false
	}
	a, ok := w.access()
	return a.Mem, ok && a.Mem.Index == isa.NoReg
}

// The masks of the fields that name one, two, three or four registers.
const (
	oneRegister    word = 31 << rd
	twoRegisters        = oneRegister | 31<<rn
	threeRegisters      = twoRegisters | 31<<rm
	fourRegisters       = threeRegisters | 31<<ra
)

// fields returns the masks of an instruction's registers and of its constant. What is left is its opcode.
func (w word) fields() (named, constant word) {
	switch w.group() {
	case immediates:
		return w.immediateFields()
	case control:
		return w.controlFields()
	case loadStore:
		return w.memoryFields()
	}
	switch {
	case w.isOneSource():
		return twoRegisters, 0
	case w.isThreeSource():
		return fourRegisters, 0
	case w.isAddShifted(), w.isLogicalShifted():
		return threeRegisters, 63 << 10
	case w.isSelect():
		return threeRegisters | 1<<12, 0 // the opposite condition goes with swapped registers
	case w.isCompareIf() && w.bit(11):
		return 31 << rn, 31<<rm | 15
	case w.isCompareIf():
		return 31<<rn | 31<<rm, 15
	}
	return threeRegisters, 0
}

func (w word) immediateFields() (named, constant word) {
	const extract = 0x13800000
	switch {
	case w.isPCRelative():
		return oneRegister, 0
	case w.isMoveWide():
		return oneRegister, 0x3ffff << 5
	case w.is(0x1f800000, extract):
		return threeRegisters, 63 << 10
	}
	return twoRegisters, 0x1fff << 10
}

func (w word) controlFields() (named, constant word) {
	switch {
	case w.is(0x7e000000, 0x36000000): // tbz
		return oneRegister, 1<<31 | 31<<19
	case w.is(0x7e000000, 0x34000000), w.is(0xffd00000, 0xd5100000): // cbz; mrs and msr
		return oneRegister, 0
	case w.is(0xfe000000, 0xd6000000): // br, blr and ret
		return 31 << rn, 0
	}
	return 0, 0
}

func (w word) memoryFields() (named, constant word) {
	switch {
	case w.isLiteralLoad():
		return oneRegister, 0
	case w.isPair():
		return twoRegisters | 31<<ra, 0x7f << 15
	case w.isSingle() && w.bit(24):
		return twoRegisters, 0xfff << 10
	case w.isSingle() && !w.bit(21):
		return twoRegisters, 0x1ff << 12
	case w.isOrdered():
		return fourRegisters, 0
	}
	return threeRegisters, 0
}
