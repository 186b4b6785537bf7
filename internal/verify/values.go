package verify

import (
	"iter"
	"math/bits"

	"github.com/temper-opt/temper/internal/isa"
)

// value is what a register holds. An address counts from where the file is loaded.
type value struct {
	n         uint64
	addresses int // how many times the load address has been added in
	// isLowHalf says that n is only the low 32 bits, and that the others are unknown.
	isLowHalf bool
}

func (c *checker) number(n uint64) value { return value{n: n} }

func (c *checker) address(n uint64) value {
	if c.before.Movable() {
		return value{n: n, addresses: 1}
	}
	return value{n: n}
}

// isAddress reports whether a value means the same place in the file wherever that is loaded.
func (c *checker) isAddress(v value) bool { return v == c.address(v.n) }

// plus returns a sum, of which only the low half is known if that holds of a term.
func (v value) plus(w value) value {
	return value{v.n + w.n, v.addresses + w.addresses, v.isLowHalf || w.isLowHalf}
}

// offsetFrom returns the register and the constant whose sum an operation computes, if it does no more.
func offsetFrom(op *isa.Operation) (from isa.Reg, offset uint64, ok bool) {
	if op.Op == isa.Move {
		return op.Src, 0, true
	}
	ok = op.Op == isa.LoadAddress && op.Mem.Base != isa.NoReg && op.Mem.Index == isa.NoReg
	return op.Mem.Base, uint64(int64(op.Mem.Disp)), ok
}

// loadedConstant returns the address or number that an instruction, whose operation is op, puts in a register,
// if that is all that it does.
func (c *checker) loadedConstant(in *instruction, op *isa.Operation) (v value, ok bool) {
	switch {
	case op.Op == isa.LoadAddress && in.PCRelative():
		return c.address(in.target()), true
	case op.Op == isa.MoveImm:
		return c.number(uint64(op.Imm)), true
	}
	return v, false
}

// eachRegister yields the members of a set, in ascending order.
func eachRegister(regs isa.Regs) iter.Seq[isa.Reg] {
	return func(yield func(isa.Reg) bool) {
		for left := regs; left != 0; left &= left - 1 {
			if !yield(isa.Reg(bits.TrailingZeros32(uint32(left)))) {
				return
			}
		}
	}
}
