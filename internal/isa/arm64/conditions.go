package arm64

import "github.com/temper-opt/temper/internal/isa"

// The conditions on the flags that generated code uses. They have the numbers of the encoding.
const (
	Equal    isa.Cond = 0
	NotEqual isa.Cond = 1
	NotBelow isa.Cond = 2
	Below    isa.Cond = 3
	Negative isa.Cond = 4
	Above    isa.Cond = 8
	NotAbove isa.Cond = 9
	NotLess  isa.Cond = 10
	Less     isa.Cond = 11
	Greater  isa.Cond = 12
	always   isa.Cond = 14
)

// A condition on a register has the register in bits 1 to 5, the number of a bit above that, and one of these.
const (
	testsZero isa.Cond = 1 << 12
	testsBit  isa.Cond = 1 << 13
)

// IfZero returns the condition of cbz, on all of a register or on its low half.
func IfZero(r isa.Reg, wide bool) isa.Cond {
	if wide {
		return testsZero | 32<<6 | isa.Cond(r)<<1
	}
	return testsZero | isa.Cond(r)<<1
}

// IfClear returns the condition of tbz.
func IfClear(r isa.Reg, bit uint32) isa.Cond { return testsBit | isa.Cond(bit)<<6 | isa.Cond(r)<<1 }

// RefOf returns the kind of field that a branch on a condition has.
func RefOf(c isa.Cond) isa.RefKind {
	if c&testsBit != 0 {
		return isa.Test14
	}
	return isa.Cond19
}

func isOnFlags(c isa.Cond) bool { return c < testsZero }

// asFlags takes cbz for a comparison with zero, and tbz for a test of the sign or of a mask.
func asFlags(c isa.Cond) isa.Cond {
	switch bit := c >> 6 & 63; {
	case isOnFlags(c):
		return c & 15
	case c&testsBit != 0 && bit%32 == 31:
		return Negative.Opposite() ^ c&1
	}
	return Equal ^ c&1
}

// condition returns the one on the flags that an instruction tests, if it has one.
func (w word) condition() (c isa.Cond, ok bool) {
	if w.is(0xff000000, 0x54000000) {
		return isa.Cond(w.bits(0, 4)), true
	}
	return isa.Cond(w.bits(12, 4)), w.isSelect() || w.isCompareIf() || w.isFloatSelect() || w.isFloatCompareIf()
}

// testsOrder reports whether the instruction depends on which operand of a comparison was the larger.
func (w word) testsOrder() bool {
	c, ok := w.condition()
	return ok && (c&^1 == NotBelow || c >= Above && c&^1 <= Greater) || w.isWithCarry()
}
