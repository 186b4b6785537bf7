package amd64

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// ReadSampler knows one sequence, which borrows three registers:
//
//	lea  -128(%rsp), %rsp    # not in Go code
//	push %rsi
//	push %rcx
//	push %rdx
//	mov  OPERAND, %rsi       # that of the call, so it faults only if the call would
//	...                      # see vote
//	pop  %rdx
//	pop  %rcx
//	pop  %rsi
//	lea  128(%rsp), %rsp     # not in Go code
//
// On a goroutine's stack only a call has room for three words: two return addresses, and the one that any place has.
func (r *rules) ReadSampler(code []byte, addr uint64, site machine.Site, inGo bool) (machine.Counter, bool) {
	reader := counterReader{arch: r.arch, code: code, addr: addr}
	reader.next()
	ok := (inGo && site.Operation().Op == isa.CallReg || !inGo && reader.moveStack(-redZone)) &&
		reader.push(amd64.RSI) && reader.push(amd64.RCX) && reader.push(amd64.RDX) &&
		reader.loadTarget(site.Inst, site.Addr) && reader.vote() &&
		reader.pop(amd64.RDX) && reader.pop(amd64.RCX) && reader.pop(amd64.RSI) &&
		(inGo || reader.moveStack(redZone))
	return reader.counter, ok
}

// loadTarget passes the instruction that reads into RSI what a call or jump at an address reads.
func (r *counterReader) loadTarget(site decode.Inst, addr uint64) bool {
	operand := site.Operation()
	want := isa.Operation{Op: isa.Load64, Dst: amd64.RSI, Src: isa.NoReg, Mem: operand.Mem}
	switch {
	case operand.Op == isa.CallReg, operand.Op == isa.JumpReg:
		want.Op, want.Src = isa.Move, operand.Src
	case operand.Op != isa.CallMem && operand.Op != isa.JumpMem, site.PCRelative() != r.in.PCRelative():
		return false
	case site.PCRelative():
		if r.in.Target(r.addr) != site.Target(addr) {
			return false
		}
		want.Mem = r.op.Mem
	case operand.Mem.Base == amd64.RSP:
		want.Mem.Disp += r.depth
	}
	return r.accept(want, 0)
}

// vote passes instructions that change only the borrowed registers, the flags and one word of a table. Every branch
// goes forwards, to one of them or to their end. RCX is below 2^(32-shift) when it is the index, whatever came before.
func (r *counterReader) vote() bool {
	if !r.acceptBytes("\x48\x8d\x0d", 4) || !r.acceptBytes("\x48\x29\xce", 0) { // lea N(%rip), %rcx; sub %rcx, %rsi
		return false
	}
	table := r.in.Target(r.addr)
	ok := r.acceptBytes("\x48\x8d\x15", 4) && // lea table(%rip), %rdx
		r.acceptBytes("\x48\x81\xfe", 4) && // cmp $N, %rsi
		r.acceptBytes("\x73\x2b", 0) && // jae end
		r.acceptBytes("\x69\xce", 4) && // imul $N, %esi, %ecx
		r.acceptBytes("\x81\xc1", 4) // add $N, %ecx
	shifts := r.code
	if !ok || !r.acceptBytes("\xc1\xe9", 1) { // shr $shift, %ecx
		return false
	}
	r.counter.Slot, r.counter.Size = table, word<<(32-shifts[2]%32)
	return r.acceptBytes("\x48\x8d\x14\xca", 0) && // lea (%rdx,%rcx,8), %rdx
		r.acceptBytes("\x8b\x0a", 0) && // mov (%rdx), %ecx
		r.acceptBytes("\x39\x72\x04", 0) && // cmp %esi, 4(%rdx)
		r.acceptBytes("\x74\x0a", 0) && // je, to the add
		r.acceptBytes("\x83\xe9", 1) && // sub $N, %ecx
		r.acceptBytes("\x73\x0a", 0) && // jae, to the last mov
		r.acceptBytes("\x89\x72\x04", 0) && // mov %esi, 4(%rdx)
		r.acceptBytes("\x31\xc9", 0) && // xor %ecx, %ecx
		r.acceptBytes("\x83\xc1", 1) && // add $N, %ecx
		r.acceptBytes("\x72\x02", 0) && // jc end
		r.acceptBytes("\x89\x0a", 0) // mov %ecx, (%rdx)
}

// acceptBytes passes the present instruction if it has these bytes, and then so many of any value.
func (r *counterReader) acceptBytes(start string, free int) bool {
	return int(r.in.Len) == len(start)+free && len(r.code) >= len(start) && string(r.code[:len(start)]) == start &&
		r.accept(r.op, 0)
}
