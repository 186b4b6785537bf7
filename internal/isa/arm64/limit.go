package arm64

import (
	"math/bits"

	"github.com/temper-opt/temper/internal/isa"
)

// Limit returns what an instruction shows of a register's size. It knows what compilers do to the index of a switch.
func Limit(in *isa.Inst) isa.Limit {
	w := wordOf(in)
	if w.isAddImmediate() && w.isCompare() {
		return isa.Limit{Kind: isa.Tests, Reg: w.orSP(rn), Bits: w.width(), Value: uint64(w.addend())}
	}
	dst := w.reg(rd)
	if dst == isa.NoReg || !Effects(in).Writes.Has(dst) {
		return isa.Limit{}
	}
	if from, bits := w.zeroExtension(); from != isa.NoReg {
		return isa.Limit{Kind: isa.Extends, Reg: dst, From: from, Bits: bits}
	}
	if most, ok := w.largestResult(Operation(in)); ok {
		return isa.Limit{Kind: isa.Caps, Reg: dst, Value: most}
	}
	return isa.Limit{}
}

// isExtraction reports whether the instruction is a ubfx, or an lsr, uxtb or uxth, which are forms of that.
func (w word) isExtraction() bool {
	const unsigned = 2
	return w.isBitfield() && w.logic() == unsigned && w.bits(10, 6) >= w.bits(16, 6)
}

// zeroExtension returns the register whose low bits an instruction keeps, with zeros above them, or NoReg.
func (w word) zeroExtension() (from isa.Reg, kept uint8) {
	switch {
	case w.isMove():
		return w.reg(rm), w.width()
	case w.isExtraction() && w.bits(16, 6) == 0:
		return w.reg(rn), uint8(w.bits(10, 6) + 1)
	case w.isLogicalImmediate() && w.logic() == and && w.bitmask()&(w.bitmask()+1) == 0:
		return w.reg(rn), uint8(bits.Len64(w.bitmask()))
	}
	return isa.NoReg, 0
}

func (w word) largestResult(op isa.Operation) (most uint64, ok bool) {
	switch op.Op {
	case isa.Mask, isa.MoveImm:
		return uint64(op.Imm), true
	case isa.Load8:
		return isa.MaxOfBits(8), true
	case isa.Load16:
		return isa.MaxOfBits(16), true
	case isa.Load32:
		return isa.MaxOfBits(32), true
	}
	if w.isExtraction() {
		return isa.MaxOfBits(uint8(w.bits(10, 6) - w.bits(16, 6) + 1)), true
	}
	calculates := w.isAdd() || w.isLogicalImmediate() || w.isLogicalShifted() || w.isBitfield() || w.isSelect() ||
		w.isThreeSource()
	return isa.MaxOfBits(32), calculates && !w.wide()
}

// OrderOn returns what is known on one way out of a branch.
func OrderOn(in *isa.Inst, taken bool) isa.Order {
	const consistent = 1 << 4 // bc.cond, which differs only in a hint
	holds := in.Cond &^ consistent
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
