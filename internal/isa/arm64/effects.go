package arm64

import "github.com/temper-opt/temper/internal/isa"

// Effects returns what an instruction does to the general registers.
func Effects(in *isa.Inst) isa.Effects {
	w := wordOf(in)
	var e isa.Effects
	switch w.group() {
	case immediates:
		e = w.immediateEffects()
	case registers:
		e = w.registerEffects()
	case loadStore:
		e = w.memoryEffects()
	case vector:
		e = w.vectorEffects()
	case control:
		e = w.controlEffects(in)
	case scalable: // a tile's slice is chosen by one of w8 to w15
		e = changes(w.orSP(rd).Set(), w.orSP(rn).Set()|w.orSP(rm).Set()|0xff00)
	default:
		e = changes(allRegs, 0)
	}
	e.Replaces &^= e.Reads
	return e
}

func changes(dst, src isa.Regs) isa.Effects { return isa.Effects{Reads: dst | src, Writes: dst} }

// sets is the effect of writing dst from src. A result of 32 bits clears the upper half.
func sets(dst, src isa.Regs) isa.Effects { return isa.Effects{Reads: src, Writes: dst, Replaces: dst} }

// result returns the destination of an instruction that may write the stack pointer, unless it sets the flags.
func (w word) result() isa.Reg {
	if w.replacesFlags() {
		return w.reg(rd)
	}
	return w.orSP(rd)
}

func (w word) immediateEffects() isa.Effects {
	const keeps, inserts = 3, 1 // movk and bfm
	switch {
	case w.isAddImmediate():
		return sets(w.result().Set(), w.orSP(rn).Set())
	case w.isLogicalImmediate():
		return sets(w.result().Set(), w.set(rn))
	case w.isMoveWide() && w.logic() == keeps:
		return changes(w.set(rd), 0)
	case w.isPCRelative(), w.isMoveWide():
		return sets(w.set(rd), 0)
	case w.isBitfield() && w.logic() == inserts:
		return changes(w.set(rd), w.set(rn))
	case w.isBitfield():
		return sets(w.set(rd), w.set(rn))
	case w.is(0x7f800000, 0x13800000): // extr
		return sets(w.set(rd), w.set(rn)|w.set(rm))
	}
	return changes(w.orSP(rd).Set(), w.orSP(rn).Set())
}

func (w word) registerEffects() isa.Effects {
	sources := w.set(rn) | w.set(rm)
	switch opcode := w.bits(10, 6); {
	case w.isAddExtended():
		return sets(w.result().Set(), w.orSP(rn).Set()|w.set(rm))
	case w.isCompareIf() && w.bit(11):
		return isa.Effects{Reads: w.set(rn)}
	case w.isCompareIf():
		return isa.Effects{Reads: sources}
	case w.isThreeSource():
		return sets(w.set(rd), sources|w.set(ra))
	case w.isOneSource() && w.bits(rm, 5) == 0:
		return sets(w.set(rd), w.set(rn))
	case w.isLogicalShifted(), w.isAddShifted(), w.isSelect(), w.isWithCarry() && opcode == 0,
		w.isTwoSource() && (opcode&^1 == 2 || opcode&^3 == 8 || opcode >= 16): // division, shifts, crc32, min and max
		return sets(w.set(rd), sources)
	}
	// What is left signs pointers, tags them, or moves bits to the flags.
	return changes(w.orSP(rd).Set(), w.orSP(rn).Set()|w.orSP(rm).Set())
}

// vectorEffects covers SIMD and floating point, where only conversions and copies use a general register.
func (w word) vectorEffects() isa.Effects {
	reads, writes := isa.Effects{Reads: w.set(rn)}, sets(w.set(rd), 0)
	switch mode, opcode := w.bits(19, 2), w.bits(16, 3); {
	case w.is(0x5f20fc00, 0x1e200000) && mode != 0 && opcode > 1: // some of these use vector registers alone
		return changes(w.set(rd), w.set(rn))
	case w.is(0x5f20fc00, 0x1e200000), w.is(0x5f200000, 0x1e000000):
		if opcode&^1 == 2 || opcode == 7 { // scvtf, ucvtf and one way of fmov
			return reads
		}
		return writes
	case w.is(0xbfe0ec00, 0x0e000c00): // dup and ins
		return reads
	case w.is(0xbfe0ec00, 0x0e002c00): // smov and umov
		return writes
	}
	return isa.Effects{}
}

func (w word) controlEffects(in *isa.Inst) isa.Effects {
	switch in.Flow {
	case isa.Next:
		return w.systemEffects()
	case isa.Jump, isa.Branch:
		if isOnFlags(in.Cond) {
			return isa.Effects{}
		}
		return isa.Effects{Reads: w.set(rd)}
	case isa.Call:
		return isa.Effects{Reads: allRegs &^ LR.Set(), Writes: callerSaved, Replaces: LR.Set()}
	case isa.IndirectCall:
		return isa.Effects{Reads: allRegs&^LR.Set() | w.targetRegs(), Writes: callerSaved, Replaces: LR.Set()}
	case isa.IndirectJump:
		return isa.Effects{Reads: w.targetRegs()}
	case isa.System:
		return isa.Effects{Reads: allRegs, Writes: X0.Set()}
	}
	return changes(allRegs, 0)
}

// targetRegs returns what an indirect call or jump finds and checks its target by.
func (w word) targetRegs() isa.Regs {
	if w.bit(24) {
		return w.set(rn) | w.orSP(rd).Set()
	}
	return w.set(rn)
}

func (w word) systemEffects() isa.Effects {
	const checksFeatures, stripsLink = 40, 7
	switch hint := w.bits(5, 7); {
	case !w.isHint() && w.is(0x00300000, 0x00300000): // mrs
		return sets(w.set(rd), 0)
	case !w.isHint() && w.bit(21):
		return changes(w.set(rd), 0)
	case !w.isHint():
		return isa.Effects{Reads: w.set(rd)}
	case hint == stripsLink, hint&^7 == 24:
		return changes(LR.Set(), SP.Set())
	case hint&^7 == 8: // pacia1716 and its kin
		return changes(X17.Set(), X16.Set())
	case hint == checksFeatures:
		return changes(X16.Set(), 0)
	}
	return isa.Effects{}
}

func (w word) memoryEffects() isa.Effects {
	base := w.orSP(rn).Set()
	if a, ok := w.access(); ok {
		e := isa.Effects{Reads: a.Mem.Base.Set() | a.Mem.Index.Set()}
		moved := a.Regs[0].Set() | a.Regs[1].Set()
		if a.IsStore {
			e.Reads |= moved
		} else {
			e.Writes, e.Replaces = moved, moved
		}
		if a.Advance != 0 {
			e.Writes |= base
		}
		return e
	}
	switch {
	case w.isStructure() && w.bit(23):
		return changes(base, w.set(rm))
	case w.isStructure():
		return isa.Effects{Reads: base}
	case w.isExclusive():
		return w.exclusiveEffects()
	case w.isOrdered() && w.bit(23): // cas
		return changes(w.set(rm), base|w.set(rd))
	case w.isAtomic() && (!w.bit(15) || w.bits(12, 3) == 0): // ldadd and its kin, and swp
		return changes(w.set(rd), base|w.set(rm))
	case w.isAtomic() && w.bits(12, 3) == 4: // ldapr
		return sets(w.set(rd), base)
	case w.isAtomic(): // some of these move eight registers
		return changes(allRegs&^SP.Set(), base)
	}
	// Some of the others use pairs of registers, and the stores of tags may take theirs from the stack pointer.
	named := w.set(rd) | w.set(rm)
	return changes(base|named|named<<1&^SP.Set(), w.orSP(rd).Set())
}

func (w word) exclusiveEffects() isa.Effects {
	base, moved := w.orSP(rn).Set(), w.set(rd)
	if w.bit(21) {
		moved |= w.set(ra)
	}
	if w.bit(22) {
		return sets(moved, base)
	}
	return sets(w.set(rm), base|moved)
}
