package arm64

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/isa"
)

// word is an instruction. The names of its fields and classes are those of Arm's Architecture Reference Manual.
type word uint32

func wordOf(in *isa.Inst) word { return word(binary.LittleEndian.Uint32(in.Encoding[:])) }

// wordAt returns the first instruction of code. It is a trap if there is none.
func wordAt(code []byte) word {
	if len(code) < Len {
		return 0
	}
	return word(binary.LittleEndian.Uint32(code))
}

func (w word) is(mask, value word) bool { return w&mask == value }
func (w word) bit(at int) bool          { return w>>at&1 != 0 }
func (w word) bits(at, n int) uint32    { return uint32(w>>at) & (1<<n - 1) }
func (w word) signed(at, n int) int32   { return int32(w) << (32 - at - n) >> (32 - n) }
func (w word) wide() bool               { return w.bit(31) }

// Where the fields that name registers start.
const (
	rd = 0 // also Rt
	rn = 5
	ra = 10 // also Rt2
	rm = 16 // also Rs
)

// orSP reads a field in which 31 is the stack pointer.
func (w word) orSP(field int) isa.Reg { return isa.Reg(w.bits(field, 5)) }

// reg reads a field in which 31 is zero.
func (w word) reg(field int) isa.Reg {
	if r := w.orSP(field); r != SP {
		return r
	}
	return isa.NoReg
}

func (w word) set(field int) isa.Regs { return w.reg(field).Set() }

// group is the first division of the encodings.
type group uint8

const (
	unallocated group = iota
	scalable          // SVE and SME
	immediates        // data processing with an immediate
	control           // branches, exceptions and system instructions
	loadStore
	registers // data processing on registers
	vector    // SIMD and floating point
)

func (w word) group() group {
	if w.is(0x9e000000, 0x80000000) {
		return scalable
	}
	return [16]group{
		unallocated, unallocated, scalable, unallocated, loadStore, registers, loadStore, vector,
		immediates, immediates, control, control, loadStore, registers, loadStore, vector,
	}[w.bits(25, 4)]
}

func (w word) isPCRelative() bool       { return w.is(0x1f000000, 0x10000000) }
func (w word) isAddImmediate() bool     { return w.is(0x1f800000, 0x11000000) }
func (w word) isLogicalImmediate() bool { return w.is(0x1f800000, 0x12000000) }
func (w word) isMoveWide() bool         { return w.is(0x1f800000, 0x12800000) }
func (w word) isBitfield() bool         { return w.is(0x1f800000, 0x13000000) }
func (w word) isLogicalShifted() bool   { return w.is(0x1f000000, 0x0a000000) }
func (w word) isAddShifted() bool       { return w.is(0x1f200000, 0x0b000000) }
func (w word) isAddExtended() bool      { return w.is(0x1f200000, 0x0b200000) }
func (w word) isWithCarry() bool        { return w.is(0x1fe00000, 0x1a000000) } // and the others of its row
func (w word) isCompareIf() bool        { return w.is(0x1fe00000, 0x1a400000) }
func (w word) isSelect() bool           { return w.is(0x1fe00000, 0x1a800000) }
func (w word) isTwoSource() bool        { return w.is(0x5fe00000, 0x1ac00000) }
func (w word) isOneSource() bool        { return w.is(0x5fe00000, 0x5ac00000) }
func (w word) isThreeSource() bool      { return w.is(0x1f000000, 0x1b000000) }

func (w word) isFloatCompare() bool   { return w.is(0x5f203c00, 0x1e202000) }
func (w word) isFloatCompareIf() bool { return w.is(0x5f200c00, 0x1e200400) }
func (w word) isFloatSelect() bool    { return w.is(0x5f200c00, 0x1e200c00) }

func (w word) isLiteralLoad() bool { return w.is(0x3b000000, 0x18000000) }
func (w word) isOrdered() bool     { return w.is(0x3f000000, 0x08000000) } // exclusive, ordered, or compare and swap
func (w word) isPair() bool        { return w.is(0x3a000000, 0x28000000) }
func (w word) isSingle() bool      { return w.is(0x3a000000, 0x38000000) }
func (w word) isStructure() bool   { return w.is(0xbe000000, 0x0c000000) }
func (w word) isAtomic() bool      { return w.is(0x3b200c00, 0x38200000) }

// isBlockMove recognizes the copies and fills of FEAT_MOPS, and the fills that set only tags.
func (w word) isBlockMove() bool { return w.is(0x3b200c00, 0x19000400) || w.is(0xffff0c00, 0x1ddf0000) }

func (w word) isExclusive() bool {
	isUnprivileged := w.is(0xbfa00000, 0x89000000) // of FEAT_LSUI
	return w.isOrdered() && !w.bit(23) && (!w.bit(21) || w.wide()) || isUnprivileged
}

// isAdd reports whether the instruction adds or subtracts, in any of the three forms.
func (w word) isAdd() bool { return w.isAddImmediate() || w.isAddShifted() || w.isAddExtended() }

func (w word) subtracts() bool { return w.bit(30) }
func (w word) setsFlags() bool { return w.bit(29) }

// The operations of the logical instructions.
const (
	and = iota
	orr
	_
	ands
)

func (w word) logic() uint32 { return w.bits(29, 2) }

// isMove reports whether the instruction is an orr of zero and a register.
func (w word) isMove() bool { return w.is(0x7fe0ffe0, 0x2a0003e0) && w.reg(rm) != isa.NoReg }

// The hints that mean something to a rewriter.
const (
	nop     word = 0xd503201f
	paciasp word = 0xd503233f
	pacibsp word = 0xd503237f
	autiasp word = 0xd50323bf
	autibsp word = 0xd50323ff
	bti     word = 0xd503241f // bits 6 and 7 admit calls and jumps
	pacm    word = 0xd50324ff
)

func (w word) isHint() bool   { return w.is(0xfffff01f, nop) }
func (w word) isMarker() bool { return w&^0xc0 == bti }

const (
	ret         word = 0xd65f03c0
	lldFiller   word = 0xd4d4d4d4
	readsNZCV   word = 0xd53b4200
	writesNZCV  word = 0xd51b4200
	anyRegister word = 0xffffffe0 // the mask that leaves out Rt
)
