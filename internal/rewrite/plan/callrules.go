package plan

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
)

// callRules has the rules of inlining and promotion that a correct program depends on. Policies choose within them.
//
// Inlined code runs with the very registers and stack of the original, since the call's return address is stored all
// the same. It differs in two things only: no call has told the processor of that address, and no return reads it.
type callRules struct {
	program *lift.Program
	// hasShadowStack says that the program may run with a shadow stack, which has no entry for an inlined frame.
	// An unwinder pops an entry for each frame that it passes, so it must never pass such a one.
	hasShadowStack bool
	// cancelsAnywhere says that a thread may be unwound from any instruction.
	cancelsAnywhere  bool
	hasMarkedTargets bool
}

func newCallRules(program *lift.Program) *callRules {
	return &callRules{
		program:          program,
		hasShadowStack:   program.Image.HasProperty(program.Arch.ShadowStack),
		cancelsAnywhere:  program.CancelsAnywhere(),
		hasMarkedTargets: program.HasMarkedTargets(),
	}
}

// mayMixCode reports whether a function's code may stand next to another's, under one set of tables.
func (r *callRules) mayMixCode(f *function) bool {
	if r.hasShadowStack && (r.cancelsAnywhere || r.program.ThrowsAtFaults()) {
		return false // unwinding could start in inlined code, although that makes no call
	}
	return !f.Graph.Function.Unsplittable && r.program.HasPlainFrames(f.Graph.Function)
}

// mayBeInlined leaves out a function with a probe, of which a tracer knows one address, a threaded one, whose
// copy may be entered only at its labels, and a Go function that a recovered panic goes on in.
func (r *callRules) mayBeInlined(f *function) bool {
	own := f.Graph.Function
	return !r.program.HasProbes(own) && !own.IsThreaded() && (own.Go == nil || own.Go.Resume() == 0)
}

func (r *callRules) mayInlineBlock(f *function, block int32) bool {
	makesCall := f.Graph.Blocks[block].MayStop
	return f.stack[block].IsReached && !f.stack[block].NeedsCall && (!makesCall || !r.hasShadowStack)
}

// mayInline reports whether a callee may stand for a call of an instance. No function is inlined into itself, so an old
// address tells whose tables describe it.
func (r *callRules) mayInline(in *instance, call uint64, callee *function) bool {
	// A landing pad would find the stack a word too low, if it were entered from the instruction that closes the frame.
	if r.cancelsAnywhere && len(in.Graph.PadSitesIn(call, call+1)) > 0 {
		return false
	}
	for outer := in; outer != nil; outer = outer.parent {
		if callee.holds(outer.function) {
			return false
		}
	}
	return r.program.CanShareTables(in.host.Graph.Function, callee.Graph.Function)
}

// mayBeEnteredInside reports whether exits may lead into a function's copy. The proof of a jump table holds only for
// the ways from the entry.
func mayBeEnteredInside(g *lift.Graph) bool { return len(g.Tables) == 0 }

// exitFor returns how an edge can leave the shape of a function.
func (r *callRules) exitFor(f *function, s *shape, edge int32) exitKind {
	g := f.Graph
	e := &g.Edges[edge]
	isAsCalled, mayReturn := true, r.program.Returns(e.Addr) // of a tail call
	if e.To != lift.Outside {
		isAsCalled, mayReturn = f.stack[e.To].IsAsCalled(), f.stack[e.To].MayReturn
		if !mayBeEnteredInside(g) && isUnderPatch(r.program.Arch, g, g.Blocks[e.To].Addr) {
			return noExit
		}
	}
	// A call writes below the stack pointer.
	canCall := !s.usesRedZone(f)
	switch {
	case !mayReturn && !r.hasShadowStack:
		return exitByJump
	case canCall && isAsCalled:
		return exitByCall
	case !f.hasThunks && !r.hasShadowStack:
		return exitByJump
	case canCall && f.hasThunks:
		return exitByThunk
	}
	return noExit
}

// hasThunks reports whether an exit can make a real frame of one that has more than its return address. Go's tables
// could not describe a thunk, and a return address that came in a register may since be anywhere, and signed.
func (r *callRules) hasThunks(f *function) bool { return !f.isGo() && r.program.Arch.Link == isa.NoReg }

// mayExpand reports whether a call can be divided from the code around it.
func (r *callRules) mayExpand(f *function, call lift.Call) bool {
	g := f.Graph
	block := &g.Blocks[call.Block]
	if r.hasMarkedTargets && r.program.IsMarkedReturnAddress(call.Addr+uint64(r.lengthAt(call.Addr))) {
		return false // it may return by an indirect jump, to wherever a real call was made from
	}
	for edge, end := g.DirectOut(call.Block); edge < end; edge++ {
		if e := &g.Edges[edge]; e.Kind == lift.Fall && e.To == lift.Outside {
			return false // it may never return
		}
	}
	if block.Dispatch < 0 {
		return true
	}
	// Where no guard bounds a table's index, the proof needs straight code from where the index is set.
	d := &g.Dispatches[block.Dispatch]
	for addr, in := range r.program.Instructions(block) {
		if addr > call.Addr && addr < d.Addr && !in.Flow.IsCall() && in.Effects().Replaces.Has(d.Load.Mem.Index) {
			return true
		}
	}
	return d.Guarded && call.Addr < d.Addr
}

// mayPromote reports whether a test can stand before a call or a tail call. It changes the status flags.
func (r *callRules) mayPromote(f *function, call lift.Call) bool {
	block := &f.Graph.Blocks[call.Block]
	if block.JumpsWithFlags && call.Addr == r.lastInstruction(block) {
		return false
	}
	in := r.program.TargetReaderOf(call.Addr)
	if _, isConstant := r.program.Image.ConstantPointer(in.Slot); isConstant && in.Slot != 0 {
		return false // there is nothing to test
	}
	switch in.Operation().Op {
	case isa.CallReg, isa.CallMem, isa.JumpReg, isa.JumpMem:
		return !r.program.MayPassFlags(f.Graph.Function)
	}
	return false
}

// callsOwnExport reports whether a call reaches a function of this file only by the loader's leave, so that it needs a
// test like an indirect one.
func (r *callRules) callsOwnExport(site uint64) bool {
	_, ok := r.program.OwnExportCalledAt(site)
	return ok
}

// mayBeTarget reports whether a promoted call of a function may go to an address.
func (r *callRules) mayBeTarget(caller *function, addr uint64) bool {
	target := r.program.FunctionAt(addr)
	return target != nil && target.Addr == addr && (target.Go == nil) == (caller.Graph.Function.Go == nil)
}

// testNeedsScratch reports whether the target of the instruction at site cannot be compared with an immediate.
func (r *callRules) testNeedsScratch(site uint64) bool {
	in := r.program.TargetReaderOf(site)
	_, isInMemory := in.Memory()
	return isInMemory || r.program.Image.Movable() || r.program.Arch.HasPages
}

func (r *callRules) instructionAt(addr uint64) (in decode.Inst) {
	in.Decode(r.program.Arch, r.program.Image.From(addr))
	return in
}

func (r *callRules) lengthAt(addr uint64) uint32 { return uint32(r.instructionAt(addr).Len) }

func (r *callRules) lastInstruction(b *lift.Block) uint64 {
	return r.program.InstructionAt(b.Addr + uint64(b.Len) - 1)
}
