package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/verify/machine"
)

const (
	saveSecondPair    word = 0xa9bf3fee // stp x14, x15, [sp, #-16]!
	restoreSecondPair word = 0xa8c13fee // ldp x14, x15, [sp], #16

	subtract    word = 0xcb000000 // sub xd, xn, xm
	compare     word = 0xeb00001f // cmp xn, xm
	multiplyAdd word = 0x9b000000 // madd xd, xn, xm, xa
	setQuarter  word = 0xd2800000 // movz xd, #imm, lsl #n
	keepOthers  word = 1 << 29    // makes that a movk

	secondSavedRegs isa.Regs = 1<<14 | 1<<15
)

// ReadSampler knows one sequence, which changes three registers. In native code they may be among x14 to x17, which
// are then saved before it and restored after it. Only the last part uses memory, so the others need only be harmless.
//
//	adrp s, zero
//	sub  t, TARGET, s
//	mov  s, #N
//	cmp  t, s
//	b.hs end
//	mov  v, #N
//	mov  s, #N
//	madd v, v, t, s
//	...                // see vote
func (*rules) ReadSampler(code []byte, addr uint64, site machine.Site, inGo bool) (machine.Counter, bool) {
	r := counterReader{code: code, addr: addr}
	saves := r.save(inGo)
	if saves {
		if !r.accept(saveSecondPair) {
			return r.counter, false
		}
		r.depth += savedSize
	}
	ok := r.sample(site.Operation())
	if ok && saves {
		ok = r.accept(restoreSecondPair)
		r.depth -= savedSize
		r.counter.Spent &^= secondSavedRegs
	}
	return r.counter, ok && r.restore(saves)
}

func (r *counterReader) sample(call isa.Operation) bool {
	page := wordAt(r.code)
	if call.Op != isa.CallReg && call.Op != isa.JumpReg || !page.isPage() || page.rd() == call.Src {
		return false
	}
	r.pass()
	s, t := page.rd(), wordAt(r.code).rd()
	if !r.accept(subtract.with(t, call.Src).withSecond(s)) || !r.acceptConstant(s) ||
		!r.accept(compare.with(0, t).withSecond(s)) {
		return false
	}
	skipped := int(wordAt(r.code).field(5, 19)) - 1
	if !r.acceptSkip(skipped) {
		return false
	}
	v, first := wordAt(r.code).rd(), r.counter.Count
	return r.spend(s, t, v) && r.acceptConstant(v) && r.acceptConstant(s) &&
		r.accept(multiplyAdd.with(v, v).withSecond(t)|word(s)<<10) &&
		r.vote(s, t, v) && r.counter.Count == first+skipped
}

// acceptConstant passes a movz, and one movk if that follows.
func (r *counterReader) acceptConstant(reg isa.Reg) bool {
	const anyQuarter = 0x3ffff << 5
	if !r.acceptAny(setQuarter.with(reg, 0), anyQuarter) {
		return false
	}
	r.acceptAny(setQuarter.with(reg, 0)|keepOthers, anyQuarter)
	return true
}

// vote passes instructions that change one word of a table. Each branch leads to a later one of them, or to their end.
func (r *counterReader) vote(s, t, v isa.Reg) bool {
	const timesEight, highHalf = 1<<21 | 3<<13 | 3<<10, 1 << 10
	most, ok := r.acceptExtract(v)
	if !ok {
		return false
	}
	base, table, ok := r.acceptAddress()
	r.counter.Slot, r.counter.Size = table, (most+1)*counterSize
	return ok && base == s &&
		r.accept(addShifted.with(s, s).withSecond(v)|timesEight) && // add  s, s, v, uxtx #3
		r.accept(load32.with(v, s)|highHalf) && // ldr  v, [s, #4]
		r.accept(compare.with(0, v).withSecond(t)) && // cmp  v, t
		r.accept(load32.with(v, s)) && // ldr  v, [s]
		r.acceptSkip(4) && // b.eq, to the adds
		r.acceptAny(subs32.with(v, v), anyImmediate) && // subs v, v, #N
		r.acceptSkip(4) && // b.hs, to the last str
		r.accept(store32.with(t, s)|highHalf) && // str  t, [s, #4]
		r.accept(setQuarter.with(v, 0)|1<<21) && // mov  v, #0
		r.acceptAny(adds32.with(v, v), anyImmediate) && // adds v, v, #N
		r.acceptSkip(1) && // b.hs, to the end
		r.accept(store32.with(v, s)) // str  v, [s]
}
