package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	a64 "github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// pair is the two registers with which added code changes memory.
type pair struct {
	address, value isa.Reg
	// isBorrowed says that they are not free, and must be saved. Native code keeps nothing below the stack pointer.
	// Go code does, and so must have two free registers.
	isBorrowed bool
}

const pairSize = 16

func pairFrom(free isa.Regs) pair {
	if free.Count() < 2 {
		return pair{address: a64.X16, value: a64.X17, isBorrowed: true}
	}
	address := free.Lowest()
	return pair{address: address, value: (free &^ address.Set()).Lowest()}
}

func (p pair) save(code *target.Code) {
	if p.isBorrowed {
		add(code, a64.Push(p.address, p.value))
		code.Depth += pairSize
	}
}

// restore keeps the flags.
func (p pair) restore(code *target.Code) {
	if p.isBorrowed {
		add(code, a64.Pop(p.address, p.value))
		code.Depth -= pairSize
	}
}

// take subtracts from the number at the address. The condition a64.Below then says that this has borrowed.
func (p pair) take(code *target.Code, load, store a64.Move, n uint32) {
	add(code, load.At(p.value, p.address, 0), a64.Lower32(p.value, n), store.At(p.value, p.address, 0))
}
