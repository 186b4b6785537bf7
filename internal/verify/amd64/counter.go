package amd64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// redZone is how many bytes below the stack pointer the C ABI lets a function use.
const redZone = 128

const word = 8

func (*rules) StartsCounter(first isa.Operation, _ []byte) bool {
	return first.Op == isa.Push || first.Op == isa.LoadAddress && first.Dst == amd64.RSP
}

// ReadCounter knows one sequence, which borrows a register and saves it below the red zone:
//
//	lea  -128(%rsp), %rsp
//	push %reg
//	mov  slot(%rip), %reg
//	lea  1(%reg), %reg
//	mov  %reg, slot(%rip)
//	pop  %reg
//	lea  128(%rsp), %rsp
//
// Go code has no red zone, and no room for one, so there the first and last instructions must be missing.
func (r *rules) ReadCounter(code []byte, addr uint64, inGo bool) (machine.Counter, bool) {
	reader := counterReader{arch: r.arch, code: code, addr: addr}
	reader.next()
	ok := (inGo || reader.moveStack(-redZone)) && reader.count() && (inGo || reader.moveStack(redZone))
	return reader.counter, ok
}

// counterReader compares one instruction after another with those of a counter.
type counterReader struct {
	arch    *isa.Arch
	code    []byte
	addr    uint64
	depth   int32
	counter machine.Counter

	in decode.Inst   // the instruction at addr
	op isa.Operation // its operation, which is isa.Other if it does not decode
}

// next decodes the instruction at addr.
func (r *counterReader) next() {
	r.op = isa.Operation{}
	if r.in.Decode(r.arch, r.code) {
		r.op = r.in.Operation()
	}
}

// accept passes the present instruction if it has the wanted operation, which lowers the stack pointer by some bytes.
func (r *counterReader) accept(want isa.Operation, lowers int32) bool {
	if r.op != want {
		return false
	}
	r.counter.Steps[r.counter.Count] = machine.CounterStep{Len: r.in.Len, Depth: uint8(r.depth)}
	r.counter.Count++
	r.depth += lowers
	r.addr += uint64(r.in.Len)
	r.code = r.code[r.in.Len:]
	r.next()
	return true
}

func (r *counterReader) moveStack(by int32) bool {
	return r.accept(isa.Operation{Op: isa.LoadAddress, Dst: amd64.RSP, Src: isa.NoReg, Mem: isa.At(amd64.RSP, by)}, -by)
}

// count passes the instructions from the push to the pop.
func (r *counterReader) count() bool {
	reg := r.op.Src
	if reg == amd64.RSP || !r.push(reg) {
		return false
	}
	r.counter.Slot, r.counter.Size = r.in.Target(r.addr), word
	return r.accessSlot(isa.Load64, reg, isa.NoReg) &&
		r.accept(isa.Operation{Op: isa.LoadAddress, Dst: reg, Src: isa.NoReg, Mem: isa.At(reg, 1)}, 0) &&
		r.accessSlot(isa.Store64, isa.NoReg, reg) &&
		r.pop(reg)
}

func (r *counterReader) push(reg isa.Reg) bool {
	return r.accept(isa.Operation{Op: isa.Push, Dst: isa.NoReg, Src: reg, Mem: isa.At(isa.NoReg, 0)}, word)
}

func (r *counterReader) pop(reg isa.Reg) bool {
	return r.accept(isa.Operation{Op: isa.Pop, Dst: reg, Src: isa.NoReg, Mem: isa.At(isa.NoReg, 0)}, -word)
}

// accessSlot passes a load or a store of the counter's word.
func (r *counterReader) accessSlot(op isa.Op, dst, src isa.Reg) bool {
	namesSlot := r.in.PCRelative() && r.in.Target(r.addr) == r.counter.Slot
	return namesSlot && r.accept(isa.Operation{Op: op, Dst: dst, Src: src, Mem: r.op.Mem}, 0)
}
