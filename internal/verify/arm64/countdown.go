package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// Each sequence here changes two registers, a and b. In native code they may be x16 and x17, between the instructions
// that save and restore those for a counter.

// Some instructions, with zero in their fields.
const (
	load8, store8   word = 0x39400000, 0x39000000
	load16, store16 word = 0x79400000, 0x79000000
	store32         word = 0xb9000000
	loadPair        word = 0xa9400000             // ldp xt, xt2, [xn]
	add64, sub64    word = 0x91000000, 0xd1000000 // of an immediate
	adds32, subs32  word = 0x31000000, 0x71000000 // likewise
	compareLarge    word = 0xf140001f             // cmp xn, #imm, lsl #12
	addShifted      word = 0x8b000000             // add xd, xn, xm, lsl #n
	addShiftedRight word = 0x8b400000             // add xd, xn, xm, lsr #n
	subFromStack    word = 0xcb2063e0             // sub xd, sp, xm
	testBits        word = 0xea00001f             // tst xn, xm
	extract         word = 0xd3400000             // ubfm xd, xn, #r, #s
	threadPointer   word = 0xd53bd040             // mrs xd, tpidr_el0
	branchIf        word = 0x54000000
)

// The fields that a sequence leaves open.
const (
	anyImmediate word = 0xfff << 10
	anyShift     word = 0x3f << 10
	anySources   word = 31<<16 | 31<<5
	anyCondition word = 15
)

// withSecond fills in the field of the second source.
func (w word) withSecond(rm isa.Reg) word { return w | word(rm)<<16 }

// ReadSelector knows one sequence:
//
//	adrp a, limit
//	add  a, a, #offset
//	ldp  a, b, [a]
//	sub  a, sp, a
//	tst  a, b
func (*rules) ReadSelector(first machine.Site, code []byte) (machine.Counter, uint64, bool) {
	r := counterReader{code: code, addr: first.Addr}
	saves := r.save(false)
	a, limit, ok := r.acceptAddress()
	b := isa.Reg(wordAt(r.code).field(10, 5))
	ok = ok && r.spend(a, b) &&
		r.accept(loadPair.with(a, a)|word(b)<<10) &&
		r.accept(subFromStack.with(a, 0).withSecond(a)) &&
		r.accept(testBits.with(0, a).withSecond(b)) &&
		r.restore(saves)
	return r.counter, limit, ok
}

// ReadCountdown knows this sequence, in which the first two instructions may instead find a place in a bank:
//
//	adrp a, slot
//	add  a, a, #offset
//	ldrh b, [a]         // in a bank, ldrb is for a refill
//	subs b, b, #N
//	strh b, [a]         // likewise
func (*rules) ReadCountdown(code []byte, addr uint64, inGo bool) (machine.Countdown, bool) {
	r := counterReader{code: code, addr: addr}
	saves := r.save(inGo)
	isInBank := !wordAt(r.code).isPage()
	isForSampler := true
	var a isa.Reg
	var ok bool
	if isInBank {
		a, ok = r.enterBank(2)
	} else {
		a, r.counter.Slot, ok = r.acceptAddress()
		r.counter.Size = 2
	}
	b, load, store := wordAt(r.code).rd(), load16, store16
	if isInBank && wordAt(r.code) == load8.with(b, a) {
		load, store, isForSampler, r.counter.Banks.Size = load8, store8, false, 1
	}
	ok = ok && r.spend(a, b) &&
		r.accept(load.with(b, a)) && r.acceptAny(subs32.with(b, b), anyImmediate) && r.accept(store.with(b, a)) &&
		r.restore(saves)
	if saves {
		a = isa.NoReg
	}
	return machine.Countdown{Counter: r.counter, Scratch: a, IsForSampler: isForSampler}, ok
}

// ReadRefill knows one sequence. If the countdown has restored its registers, this first finds the bank again.
//
//	adrp b, slot
//	add  b, b, #offset
//	ldr  b, [b]
//	cmp  b, #N
//	b.hs 1f
//	strb wzr, [a]
//	sub  b, b, #N
//	1: add b, b, #N
//	adrp a, slot
//	add  a, a, #offset
//	str  b, [a]
func (*rules) ReadRefill(code []byte, addr uint64, after *machine.Countdown, inGo bool) (machine.Counter, bool) {
	r := counterReader{code: code, addr: addr}
	a, saves := after.Scratch, false
	if a == isa.NoReg {
		var isFound bool
		saves = r.save(inGo)
		if a, isFound = r.enterBank(1); !isFound {
			return r.counter, false
		}
	}
	b, slot, ok := r.acceptAddress()
	r.counter.Slot, r.counter.Size = slot, counterSize
	ok = ok && r.spend(a, b) &&
		r.accept(load64.with(b, b)) && r.acceptAny(compareLarge.with(0, b), anyImmediate) &&
		r.acceptSkip(2) && r.accept(store8.with(special, a)) && r.acceptAny(sub64.with(b, b), anyImmediate) &&
		r.acceptAny(add64.with(b, b), anyImmediate)
	if !ok {
		return r.counter, false
	}
	again, stored, ok := r.acceptAddress()
	ok = ok && again == a && stored == slot && r.accept(store64.with(b, a)) && r.restore(saves)
	return r.counter, ok
}

// enterBank passes the instructions that leave in a the address of some bytes in a bank. Whatever b starts as, the
// ubfx bounds it.
//
//	mrs  b, tpidr_el0       // or nothing
//	add  b, any, any, lsr #N
//	ubfx b, b, #N, #width
//	adrp a, first
//	add  a, a, #offset
//	add  a, a, b, lsl #shift
func (r *counterReader) enterBank(size uint64) (a isa.Reg, ok bool) {
	const mostShift = 32
	b := wordAt(r.code).rd()
	r.accept(threadPointer.with(b, 0))
	if !r.acceptAny(addShiftedRight.with(b, 0), anySources|anyShift) {
		return isa.NoReg, false
	}
	most, ok := r.acceptExtract(b)
	if !ok {
		return isa.NoReg, false
	}
	a, first, ok := r.acceptAddress()
	shift := wordAt(r.code).field(10, 6)
	r.counter.Banks = machine.Banks{IsRelative: true, Line: first, Spread: most << shift, Size: size}
	return a, ok && shift < mostShift && r.spend(a, b) && r.acceptAny(addShifted.with(a, a).withSecond(b), anyShift)
}

// acceptExtract passes a ubfx of at most 32 bits within a register, and returns the most that it can give.
func (r *counterReader) acceptExtract(reg isa.Reg) (most uint64, ok bool) {
	const anyBits = 0xfff << 10
	lowest, highest := wordAt(r.code).field(16, 6), wordAt(r.code).field(10, 6)
	if highest < lowest || highest-lowest >= 32 {
		return 0, false
	}
	return 2<<(highest-lowest) - 1, r.acceptAny(extract.with(reg, reg), anyBits)
}
