package arm64

import (
	"math/bits"

	"github.com/temper-opt/temper/internal/isa"
)

// Operation returns what an instruction computes. Every sum of 64 bits that keeps the flags is an isa.LoadAddress.
func Operation(in *isa.Inst) isa.Operation {
	w := wordOf(in)
	o := isa.Operation{Dst: isa.NoReg, Src: isa.NoReg, Mem: isa.At(isa.NoReg, 0)}
	switch w.group() {
	case loadStore:
		loadOrStore(&o, in)
	case immediates:
		w.withImmediate(&o)
		if w.isPCRelative() {
			o.Mem.Disp = in.Disp
		}
	case registers:
		w.withRegisters(&o)
	case control:
		w.indirect(&o, in.Flow)
	}
	if o.Dst == isa.NoReg && o.Src == isa.NoReg { // the zero register takes the result
		o.Op = isa.Other
	}
	return o
}

func loadOrStore(o *isa.Operation, in *isa.Inst) {
	w := wordOf(in)
	a, ok := Access(in)
	if !ok || a.Count != 1 || a.Advance != 0 || w.isOrdered() {
		return
	}
	extendsSign := w.isSingle() && w.bit(23) || w.isLiteralLoad() && w.wide()
	switch {
	case a.IsStore && a.Size == 8:
		o.Op, o.Src, o.Mem = isa.Store64, a.Regs[0], a.Mem
		return
	case a.IsStore, extendsSign && a.Size != 4:
		return
	case extendsSign:
		o.Op = isa.LoadSigned32
	default:
		o.Op = [...]isa.Op{isa.Load8, isa.Load16, isa.Load32, isa.Load64}[bits.TrailingZeros8(a.Size)&3]
	}
	o.Dst, o.Mem = a.Regs[0], a.Mem
}

// addend returns the immediate of an add or a sub.
func (w word) addend() int64 { return int64(w.bits(10, 12) << (12 * w.bits(22, 1))) }

// isCompare reports whether the instruction is a cmp.
func (w word) isCompare() bool {
	return w.isAdd() && w.subtracts() && w.setsFlags() && w.reg(rd) == isa.NoReg
}

func (w word) withImmediate(o *isa.Operation) {
	switch {
	case w.isPCRelative():
		o.Op, o.Dst = isa.LoadAddress, w.reg(rd)
	case w.isMoveWide():
		w.moveWide(o)
	case w.isLogicalImmediate() && w.logic() == and:
		o.Op, o.Dst, o.Imm = isa.Mask, w.orSP(rd), int64(w.bitmask())
	case w.isLogicalImmediate() && w.logic() == orr && w.reg(rn) == isa.NoReg:
		o.Op, o.Dst, o.Imm = isa.MoveImm, w.orSP(rd), int64(w.bitmask())
	case !w.isAddImmediate() || !w.wide():
	case w.isCompare():
		o.Op, o.Src, o.Imm = isa.CompareImm, w.orSP(rn), w.addend()
	case !w.setsFlags():
		w.addImmediate(o)
	}
}

func (w word) addImmediate(o *isa.Operation) {
	dst, src := w.orSP(rd), w.orSP(rn)
	o.Dst = dst
	switch {
	case w.addend() == 0 && (dst == SP || src == SP):
		o.Op, o.Src = isa.Move, src
	case w.subtracts() && dst == SP && src == SP:
		o.Op, o.Imm = isa.Reserve, w.addend()
	case w.subtracts():
		o.Op, o.Mem = isa.LoadAddress, isa.At(src, -int32(w.addend()))
	default:
		o.Op, o.Mem = isa.LoadAddress, isa.At(src, int32(w.addend()))
	}
}

func (w word) moveWide(o *isa.Operation) {
	const inverts, zeroes, keeps = 0, 2, 3
	shift := 16 * w.bits(21, 2)
	value := uint64(w.bits(5, 16)) << shift
	o.Dst = w.reg(rd)
	switch w.logic() {
	case inverts:
		o.Op, o.Imm = isa.MoveImm, int64(^value&isa.MaxOfBits(w.width()))
	case zeroes:
		o.Op, o.Imm = isa.MoveImm, int64(value)
	case keeps:
		if w.wide() { // the other form also clears the upper half
			o.Op, o.Imm, o.Shift = isa.MoveKeep, int64(w.bits(5, 16)), uint8(shift)
		}
	}
}

func (w word) width() uint8 { return 32 << w.bits(31, 1) }

// bitmask returns the immediate of a logical instruction: a rotated run of ones, repeated to fill the register.
func (w word) bitmask() uint64 {
	size := uint32(1) << max(bits.Len32(w.bits(22, 1)<<6|^w.bits(10, 6)&63)-1, 1)
	ones := isa.MaxOfBits(uint8(w.bits(10, 6)&(size-1) + 1))
	for ; size < 64; size *= 2 {
		ones |= ones << size
	}
	return bits.RotateLeft64(ones, -int(w.bits(16, 6))) & isa.MaxOfBits(w.width())
}

func (w word) withRegisters(o *isa.Operation) {
	const mostShift = 4
	isSum := !w.subtracts() && !w.setsFlags() && w.reg(rm) != isa.NoReg
	shiftsLeft := w.isAddShifted() && w.bits(22, 2) == 0 && w.reg(rn) != isa.NoReg
	switch {
	case !w.wide():
	case w.isMove() && w.reg(rd) != isa.NoReg:
		o.Op, o.Dst, o.Src = isa.Move, w.reg(rd), w.reg(rm)
	case shiftsLeft && w.isCompare() && w.bits(10, 6) == 0 && w.reg(rm) != isa.NoReg:
		o.Op, o.Dst, o.Src = isa.Compare, w.reg(rn), w.reg(rm)
	case shiftsLeft && isSum && w.bits(10, 6) <= mostShift:
		o.Op, o.Dst = isa.LoadAddress, w.reg(rd)
		o.Mem = isa.Memory{Base: w.reg(rn), Index: w.reg(rm), Scale: 1 << w.bits(10, 6)}
	case w.isAddExtended() && isSum && w.bits(22, 2) == 0 && w.bits(10, 3) <= mostShift:
		o.Op, o.Dst = isa.LoadAddress, w.orSP(rd)
		o.Mem = isa.Memory{Base: w.orSP(rn), Index: w.reg(rm), Scale: 1 << w.bits(10, 3), Extension: w.extension()}
	}
}

func (w word) indirect(o *isa.Operation, flow isa.Flow) {
	switch {
	case !w.isPlainIndirect():
	case flow == isa.IndirectCall:
		o.Op, o.Src = isa.CallReg, w.reg(rn)
	default:
		o.Op, o.Src = isa.JumpReg, w.reg(rn)
	}
}
