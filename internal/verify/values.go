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
}

func (c *checker) number(n uint64) value { return value{n: n} }

func (c *checker) address(n uint64) value {
	if c.before.Movable() {
		return value{n, 1}
	}
	return value{n: n}
}

// isAddress reports whether a value means the same place in the file wherever that is loaded.
func (c *checker) isAddress(v value) bool { return v == c.address(v.n) }

func (v value) plus(w value) value { return value{v.n + w.n, v.addresses + w.addresses} }

// loadedConstant returns the address or number that an instruction, whose operation is op, puts in a register,
// if that is all that it does.
func (c *checker) loadedConstant(in *newInstruction, op *isa.Operation) (v value, ok bool) {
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
