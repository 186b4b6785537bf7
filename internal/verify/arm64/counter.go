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
	return first == savePair || first.isPage() && len(code) > 2*wordLen && wordAt(code[2*wordLen:]).is(0xffc00000, load64)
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
	saves := !inGo && r.accept(savePair)
	if saves {
		r.depth = savedSize
	}
	ok := r.count()
	if ok && saves {
		ok = r.counter.Spent == savedRegs && r.accept(restorePair)
		r.counter.Spent = 0
	}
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
	address, slot, ok := readAddress(r.code, r.addr)
	if !ok {
		return false
	}
	r.pass()
	r.pass()
	count := wordAt(r.code).rd()
	r.counter.Slot, r.counter.Size, r.counter.Spent = slot, counterSize, address.Set()|count.Set()
	return count != address && count != special &&
		r.accept(load64.with(count, address)) &&
		r.accept(addOne.with(count, count)) &&
		r.accept(store64.with(count, address))
}
