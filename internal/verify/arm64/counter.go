package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/verify/machine"
)

const (
	savePair    word = 0xa9bf47f0 // stp x16, x17, [sp, #-16]!
	restorePair word = 0xa8c147f0 // ldp x16, x17, [sp], #16
	addOne      word = 0x91000400

	savedRegs   isa.Regs = 1<<16 | 1<<17
	savedSize            = 16
	counterSize          = 8
)

// StartsCounter tells a counter from the code that only gives a register an address, which loads nothing.
func (*rules) StartsCounter(_ isa.Operation, code []byte) bool {
	first := wordAt(code)
	thirdLoads := len(code) > 2*wordLen && wordAt(code[2*wordLen:]).is(0xffc00000, load64)
	return first == savePair || first.isPage() && thirdLoads
}

// ReadCounter knows one sequence, with or without its first and last instructions:
//
//	stp  x16, x17, [sp, #-16]!
//	adrp a, slot
//	add  a, a, #offset
//	ldr  b, [a]
//	add  b, b, #1
//	str  b, [a]
//	ldp  x16, x17, [sp], #16
//
// Native code keeps nothing below the stack pointer. Go code does, so there nothing may be saved.
func (*rules) ReadCounter(code []byte, addr uint64, inGo bool) (machine.Counter, bool) {
	r := counterReader{code: code, addr: addr}
	saves := r.save(inGo)
	ok := r.count() && r.restore(saves)
	return r.counter, ok
}

// counterReader compares one instruction after another with those of a counter.
type counterReader struct {
	code    []byte
	addr    uint64
	depth   uint8
	counter machine.Counter
}

// accept passes the next instruction if it is the wanted one.
func (r *counterReader) accept(want word) bool {
	if wordAt(r.code) != want {
		return false
	}
	r.pass()
	return true
}

func (r *counterReader) pass() {
	r.counter.Steps[r.counter.Count] = machine.CounterStep{Len: wordLen, Depth: r.depth}
	r.counter.Count++
	r.code, r.addr = r.code[wordLen:], r.addr+wordLen
}

// count passes the instructions from the adrp to the store.
func (r *counterReader) count() bool {
	address, slot, ok := r.acceptAddress()
	count := wordAt(r.code).rd()
	r.counter.Slot, r.counter.Size = slot, counterSize
	return ok && r.spend(address, count) &&
		r.accept(load64.with(count, address)) &&
		r.accept(addOne.with(count, count)) &&
		r.accept(store64.with(count, address))
}

// acceptAddress passes an adrp and its add.
func (r *counterReader) acceptAddress() (reg isa.Reg, address uint64, ok bool) {
	reg, address, ok = readAddress(r.code, r.addr)
	if ok {
		r.pass()
		r.pass()
	}
	return reg, address, ok
}

// acceptAny is accept, whatever some bits hold.
func (r *counterReader) acceptAny(want, open word) bool { return r.accept(want | wordAt(r.code)&open) }

// acceptSkip passes a branch, on any condition, over the next n instructions.
func (r *counterReader) acceptSkip(n int) bool {
	return r.acceptAny(branchIf|word(n+1)<<5, anyCondition)
}

// spend notes that a sequence changes some registers, and reports whether they are distinct general ones.
func (r *counterReader) spend(regs ...isa.Reg) bool {
	var distinct isa.Regs
	for _, reg := range regs {
		distinct |= reg.Set()
	}
	r.counter.Spent |= distinct
	return distinct.Count() == len(regs) && !distinct.Has(special)
}

// save passes the saving of x16 and x17, if that is there. Go code has no room for it.
func (r *counterReader) save(inGo bool) bool {
	if inGo || !r.accept(savePair) {
		return false
	}
	r.depth += savedSize
	return true
}

// restore passes the restoring of x16 and x17, if they were saved. The sequence must have changed no others.
func (r *counterReader) restore(wereSaved bool) bool {
	if !wereSaved {
		return true
	}
	r.counter.Spent &^= savedRegs
	return r.counter.Spent == 0 && r.accept(restorePair)
}
