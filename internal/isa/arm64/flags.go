package arm64

import "github.com/temper-opt/temper/internal/isa"

// FlagEffects returns what an instruction does with the status flags.
func FlagEffects(in *isa.Inst) (e isa.FlagEffects) {
	w := wordOf(in)
	if w.readsFlags() {
		e.Reads = isa.AllFlags
	}
	if w.replacesFlags() {
		e.Writes, e.Replaces = isa.AllFlags, true
	}
	return e
}

// keepsFlags reports whether an instruction surely leaves all the flags as they are.
func (w word) keepsFlags() bool {
	switch w.group() {
	case immediates, registers, vector, loadStore:
		return !w.replacesFlags() && !w.isWithCarry() && !w.isBlockMove()
	}
	return w.isHint()
}

func (w word) readsFlags() bool {
	_, isConditional := w.condition()
	convertsFlags := w.is(0xfffff09f, 0xd500401f) // cfinv, xaflag and axflag
	endsLoop := w.is(0xffa0fc0f, 0x25a02000)      // ctermeq and ctermne
	return isConditional || w.isWithCarry() || w.isBlockMove() || convertsFlags || endsLoop ||
		w.is(anyRegister, readsNZCV)
}

func (w word) replacesFlags() bool {
	switch {
	case w.isAdd(), w.isTwoSource(): // the latter for subps
		return w.setsFlags()
	case w.isLogicalImmediate(), w.isLogicalShifted():
		return w.logic() == ands
	case w.isWithCarry():
		return w.setsFlags() && w.bits(10, 6) == 0 // rmif and setf keep some
	}
	const fjcvtzs = 0x1e7e0000
	return w.isCompareIf() || w.isFloatCompare() || w.isFloatCompareIf() || w.is(0xfffffc00, fjcvtzs) ||
		w.is(anyRegister, writesNZCV) || w.setsFlagsByPredicate()
}

// setsFlagsByPredicate recognizes the instructions of SVE that loops branch on: while, ptest and the integer compares.
func (w word) setsFlagsByPredicate() bool {
	return w.is(0xff20e000, 0x25200000) || w.is(0xffffc21f, 0x2550c000) || w.is(0xff000000, 0x24000000) ||
		w.is(0xff204000, 0x25000000)
}
