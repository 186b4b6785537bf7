package lift

import (
	"slices"
	"sync"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// The ABI alone does not say which registers are free at a direct call: a compiler that has seen the callee keeps
// values in those that it leaves alone. So a register is free only if every path is seen to replace it.

// maxScratchSteps is how many instructions are read for one register.
const maxScratchSteps = 300

// ScratchFinder finds registers that new code may change. One goroutine may use it.
type ScratchFinder struct {
	program        *Program
	hasDescriptors bool
	passesScratch  func() bool // see Program.passesCallScratch

	seen  map[scratchPath]bool
	work  []scratchPath
	calls []pendingCall
}

// scratchPath is where a path has come to, and which calls it is in.
type scratchPath struct {
	addr uint64
	call int32 // an index in ScratchFinder.calls, or unknownCaller
}

const unknownCaller = -1

// pendingCall is where the return of a call goes.
type pendingCall = scratchPath

// NewScratchFinder returns a finder for a program.
func (p *Program) NewScratchFinder() *ScratchFinder {
	return &ScratchFinder{
		program: p, hasDescriptors: p.Image.HasTLSDescriptors(), passesScratch: sync.OnceValue(p.passesCallScratch),
		seen: map[scratchPath]bool{},
	}
}

// AtEntry returns a register whose value does not matter when a callee starts, or isa.NoReg.
// returnsTo has the return addresses of the calls that are known to be in progress, the callee's own last.
func (s *ScratchFinder) AtEntry(callee *Function, returnsTo []uint64) isa.Reg {
	if callee.Go != nil {
		return s.program.Arch.GoScratch
	}
	return s.find(s.program.Arch.CallerSaved, callee.Addr, returnsTo)
}

// AfterCall returns a register whose value does not matter where the last of those calls returns, or isa.NoReg.
func (s *ScratchFinder) AfterCall(caller *Function, returnsTo []uint64) isa.Reg {
	if s.program.Arch.Link != isa.NoReg { // there is nothing to pop
		return isa.NoReg
	}
	if caller.Go != nil {
		return s.program.Arch.GoScratch
	}
	// A debugger shows what a call has returned, even if the caller has no use for it.
	last := len(returnsTo) - 1
	return s.find(s.program.Arch.CallerSaved&^s.program.Arch.Results, returnsTo[last], returnsTo[:last])
}

func (s *ScratchFinder) find(among isa.Regs, addr uint64, within []uint64) isa.Reg {
	for r := range s.program.Arch.Registers {
		if among.Has(r) && s.isDead(r, addr, within) {
			return r
		}
	}
	return isa.NoReg
}

func (s *ScratchFinder) isDead(r isa.Reg, addr uint64, within []uint64) bool {
	clear(s.seen)
	s.calls = s.calls[:0]
	for i, returnsTo := range within {
		s.calls = append(s.calls, pendingCall{returnsTo, int32(i) - 1})
	}
	s.work = append(s.work[:0], scratchPath{addr, int32(len(within)) - 1})
	for len(s.work) > 0 {
		at := s.work[len(s.work)-1]
		s.work = s.work[:len(s.work)-1]
		if s.seen[at] {
			continue
		}
		s.seen[at] = true
		if len(s.seen) > maxScratchSteps || s.mayRead(r, at) {
			return false
		}
	}
	return true
}

// mayRead reports whether one instruction may read a register, and adds where its value goes on to.
func (s *ScratchFinder) mayRead(r isa.Reg, at scratchPath) bool {
	p := s.program
	var in decode.Inst
	if !p.starts.has(at.addr) || !in.Decode(p.Arch, p.Image.From(at.addr)) {
		return true
	}
	next := scratchPath{at.addr + uint64(in.Len), at.call}
	switch in.Flow {
	case isa.Next:
		effects := in.Effects()
		if !effects.Replaces.Has(r) {
			s.work = append(s.work, next)
		}
		return effects.Reads.Has(r)
	case isa.Return:
		if at.call != unknownCaller {
			s.work = append(s.work, s.calls[at.call])
		}
		return at.call == unknownCaller || !in.Has(isa.PlainReturn)
	case isa.IndirectCall:
		return r != p.Arch.CallScratch || !s.destroysCallScratch(&in, at.addr)
	case isa.Call, isa.Jump, isa.Branch:
		return s.mayReadBehind(r, &in, at, next)
	}
	return true
}

// mayReadBehind is mayRead for a direct call or branch.
func (s *ScratchFinder) mayReadBehind(r isa.Reg, in *decode.Inst, at, next scratchPath) bool {
	target := scratchPath{in.Target(at.addr), at.call}
	if in.Flow == isa.Branch {
		s.work = append(s.work, next)
	}
	if s.program.inLinkageTable(target.addr) {
		return r != s.program.Arch.CallScratch
	}
	if in.Flow == isa.Call {
		target.call = int32(len(s.calls))
		s.calls = append(s.calls, next)
	}
	s.work = append(s.work, target)
	return false
}

// destroysCallScratch reports whether the ABI lets an indirect call or jump change Arch.CallScratch before it is read.
func (s *ScratchFinder) destroysCallScratch(in *decode.Inst, addr uint64) bool {
	arch, op := s.program.Arch, in.Operation()
	mayBeDescriptor := s.hasDescriptors && s.program.mayCallDescriptor(addr)
	return op.Op != isa.Other && !mayBeDescriptor && !namesRegister(op, arch.CallScratch) && !s.passesScratch()
}

func (p *Program) mayCallDescriptor(call uint64) bool {
	return p.Arch.Idioms.MayCallDescriptor(p.Image.From(call-p.Arch.PCQuantum), p.Image.From(call))
}

// passesCallScratch reports whether some function that a pointer leads to takes an argument in Arch.CallScratch, as
// the eleventh of Clang's preserve_none is passed. Others may hand that on to it and show no sign.
func (p *Program) passesCallScratch() bool {
	for i := range p.Functions {
		if f := &p.Functions[i]; f.Go == nil && p.MayBePointedTo(f) && p.takesArgument(f, p.Arch.CallScratch) {
			return true
		}
	}
	return false
}

// takesArgument reports whether a function reads a register that it has not set, near its entry. It gives up on one
// that saves registers as the usual convention asks.
func (p *Program) takesArgument(f *Function, r isa.Reg) bool {
	var in decode.Inst
	starts, steps := []uint64{f.Addr}, 0
	for next := 0; next < len(starts); next++ {
		for addr := starts[next]; steps < maxScratchSteps; addr += uint64(in.Len) {
			steps++
			if !p.starts.has(addr) || !in.Decode(p.Arch, p.Image.From(addr)) {
				break
			}
			op, effects := in.Operation(), in.Effects()
			if op.Op == isa.Push && op.Src != p.Arch.FramePointer && !p.Arch.CallerSaved.Has(op.Src) {
				return false
			}
			isBranch := in.Flow == isa.Branch || in.Flow == isa.Jump
			if isBranch && p.FunctionAt(in.Target(addr)) == f && !slices.Contains(starts, in.Target(addr)) {
				starts = append(starts, in.Target(addr))
			}
			if in.Flow != isa.Next && in.Flow != isa.Branch {
				break
			}
			if needsValue(op, effects, r) {
				return true
			}
			if effects.Writes.Has(r) {
				break
			}
		}
	}
	return false
}

// needsValue reports whether an instruction surely reads a register. A push may only fill the stack, and the effects
// also count a write to a part of the register as a read.
func needsValue(op isa.Operation, effects isa.Effects, r isa.Reg) bool {
	isKnownUse := op.Op != isa.Other && (op.Dst == r || namesRegister(op, r))
	return effects.Reads.Has(r) && op.Op != isa.Push && (isKnownUse || !effects.Writes.Has(r))
}

func namesRegister(op isa.Operation, r isa.Reg) bool {
	return op.Src == r || op.Mem.Base == r || op.Mem.Index == r
}

// BeforeIndirect returns a register that may change just before an indirect call or tail call in a block, or isa.NoReg.
// No ABI passes a value in it, but hand-written code might, so the function must also show no sign of that.
func (s *ScratchFinder) BeforeIndirect(g *Graph, block int32, site uint64) isa.Reg {
	p := s.program
	in := p.TargetReaderOf(site)
	if g.Function.Go != nil {
		if namesRegister(in.Operation(), p.Arch.GoScratch) {
			return isa.NoReg
		}
		return p.Arch.GoScratch
	}
	r := p.Arch.CallScratch
	if in.Slot != 0 && p.Arch.VeneerScratch.Has(r) { // the PLT entry's own code destroys it
		return r
	}
	if !s.destroysCallScratch(&in.Inst, site) || p.setsForCall(g, block, site, r) || p.readsAfter(g, block, site, r) {
		return isa.NoReg
	}
	return r
}

// setsForCall reports whether the straight code before the call at site gives a register a value that nothing reads.
func (p *Program) setsForCall(g *Graph, block int32, site uint64, r isa.Reg) (isUnread bool) {
	straight := g.Blocks[block]
	for ; block > 0; block-- {
		before := &g.Blocks[block-1]
		isNear := before.Addr < straight.Addr && p.PartStart(before.Addr) == p.PartStart(straight.Addr)
		if !isNear || before.Ending != Falls {
			break
		}
		straight.Len += uint32(straight.Addr - before.Addr)
		straight.Addr = before.Addr
		if before.MayStop { // nothing lives across its call
			break
		}
	}
	for addr, in := range p.Instructions(&straight) {
		if addr == site {
			break
		}
		effects := in.Effects()
		switch {
		case in.Flow.IsCall():
			isUnread = false
		case effects.Writes.Has(r):
			isUnread = true
		case effects.Reads.Has(r):
			isUnread = false
		}
	}
	return isUnread
}

// readsAfter reports whether the function may read the value that a register has after the call at site.
func (p *Program) readsAfter(g *Graph, block int32, site uint64, r isa.Reg) bool {
	const maxBlocks = 256
	reads, goesOn := p.fateIn(&g.Blocks[block], site+1, r)
	var reached []int32
	for next := 0; !reads; next++ {
		for edge, end := g.Out(block); goesOn && edge < end; edge++ {
			if to := g.Edges[edge].To; to != Outside && !slices.Contains(reached, to) {
				reached = append(reached, to)
			}
			if len(reached) > maxBlocks {
				return true
			}
		}
		if next == len(reached) {
			return false
		}
		block = reached[next]
		reads, goesOn = p.fateIn(&g.Blocks[block], 0, r)
	}
	return true
}

// fateIn says what the instructions of a block, from an address on, do with a register's value.
func (p *Program) fateIn(b *Block, from uint64, r isa.Reg) (reads, goesOn bool) {
	for addr, in := range p.Instructions(b) {
		if addr < from || in.Flow == isa.Return || in.Flow == isa.Trap {
			continue
		}
		if in.Flow.IsCall() {
			return namesRegister(in.Operation(), r), false
		}
		if effects := in.Effects(); effects.Reads.Has(r) || effects.Replaces.Has(r) {
			return effects.Reads.Has(r), false
		}
	}
	return false, true
}

// MayPassFlags reports whether the status flags may carry a value over an indirect call of a function.
func (p *Program) MayPassFlags(f *Function) bool { return p.flagsEverywhere || f.passesFlags }
