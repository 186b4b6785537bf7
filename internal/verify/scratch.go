package verify

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
)

// scratchSearch shows that the original has no use for a register which an inlined or promoted call changes.
// The ABI is not enough for a direct call: a compiler that has seen the callee may keep a value in any register that
// the callee leaves alone.
type scratchSearch struct {
	*checker
	labels map[*function][]uint64
	unread map[registerAt]bool // see isReadInFunction
}

func (c *checker) newScratchSearch() *scratchSearch {
	return &scratchSearch{c, map[*function][]uint64{}, map[registerAt]bool{}}
}

// callPlace is a place in the original, with the calls that are known to be in progress there.
type callPlace struct {
	addr  uint64
	calls callStack
}

// callStack is a context, or else the number of contexts plus an index in deadWalk.entered.
type callStack uint32

// deadWalk follows the original from one place on, for as long as a register keeps its value.
type deadWalk struct {
	*scratchSearch
	reg     isa.Reg
	entered []callPlace // where the calls that the walk has entered return to
	seen    map[callPlace]bool
	work    []callPlace
}

// isDeadIn reports whether the original, at addr and within the calls of a context, replaces a register on every path
// before it reads it.
func (s *scratchSearch) isDeadIn(id origin.ContextID, addr uint64, reg isa.Reg) bool {
	const maxSteps = 4096
	if !s.arch.CallerSaved.Has(reg) && !s.isGoCode(addr) { // an unwinder may read it
		return false
	}
	w := deadWalk{scratchSearch: s, reg: reg, seen: map[callPlace]bool{}}
	w.visit(callPlace{addr, callStack(id)})
	for i := 0; i < len(w.work); i++ {
		if i == maxSteps || !w.step(w.work[i]) {
			return false
		}
	}
	return true
}

func (w *deadWalk) visit(at callPlace) {
	if !w.seen[at] {
		w.seen[at] = true
		w.work = append(w.work, at)
	}
}

// step visits what follows an instruction, and reports false if the register may be read.
func (w *deadWalk) step(at callPlace) bool {
	in, ok := w.oldAt(at.addr)
	if !ok {
		return false
	}
	target, known := w.destination(&in)
	isIndirect := in.Flow == isa.IndirectCall || in.Flow == isa.IndirectJump
	switch {
	case in.Flow == isa.Return:
		return in.Has(isa.PlainReturn) && w.returnFrom(at.calls)
	case isIndirect && w.destroys(&in, w.reg):
		return in.Flow.IsCall() || in.PCRelative() || w.visitLabels(at)
	case isIndirect && !known:
		return false
	case in.Flow.IsCall():
		w.visit(callPlace{target, w.enter(callPlace{in.end(), at.calls})})
		return true
	}
	effects := in.Effects()
	if known {
		w.visit(callPlace{target, at.calls})
	}
	if in.Flow.Continues() && !effects.Replaces.Has(w.reg) {
		w.visit(callPlace{in.end(), at.calls})
	}
	return !effects.Reads.Has(w.reg)
}

func (w *deadWalk) enter(back callPlace) callStack {
	i := slices.Index(w.entered, back)
	if i < 0 {
		i = len(w.entered)
		w.entered = append(w.entered, back)
	}
	return callStack(len(w.calls) + i)
}

// returnFrom goes on after the innermost call, and reports whether that is known.
func (w *deadWalk) returnFrom(calls callStack) bool {
	if int(calls) >= len(w.calls) {
		w.visit(w.entered[int(calls)-len(w.calls)])
		return true
	}
	if origin.ContextID(calls) == origin.NoContext {
		return false
	}
	call, ok := w.oldAt(uint64(w.calls[calls].Call))
	w.visit(callPlace{call.end(), callStack(w.calls[calls].Parent)})
	return ok
}

// visitLabels goes on wherever an indirect jump may lead if it is no tail call.
func (w *deadWalk) visitLabels(jump callPlace) bool {
	labels, ok := w.labelsOf(w.oldFunctionAt(jump.addr), jump.addr)
	for _, label := range labels {
		w.visit(callPlace{label, jump.calls})
	}
	return ok
}

// destroys reports whether the unknown function that an indirect call or jump leads to takes no value in a register,
// and need not keep it.
func (c *checker) destroys(in *instruction, reg isa.Reg) bool {
	op := in.Operation()
	operands := op.Src.Set() | op.Mem.Base.Set() | op.Mem.Index.Set()
	isOperand := op.Op == isa.Other || operands.Has(reg)
	return reg == c.callScratch(c.isGoCode(in.addr)) && !isOperand && !c.mayCallDescriptor(in)
}

// callScratch returns the register that a call of an unknown function passes nothing in, and need not keep.
func (c *checker) callScratch(inGo bool) isa.Reg {
	if inGo {
		return c.arch.GoScratch
	}
	return c.arch.CallScratch
}

func (c *checker) mayCallDescriptor(in *instruction) bool {
	before := c.before.From(in.addr - c.arch.PCQuantum)
	return c.hasDescriptors && c.arch.Idioms.MayCallDescriptor(before, c.before.From(in.addr))
}

// labelsOf returns the labels where an indirect jump of a function may land: those that have the jump's own frame.
func (s *scratchSearch) labelsOf(f *function, jump uint64) (labels []uint64, ok bool) {
	if f == nil || f.summary == nil {
		return nil, false
	}
	all, found := s.labels[f]
	if !found {
		all = s.findLabels(f)
		s.labels[f] = all
	}
	for _, label := range all {
		if f.fde == nil || !f.contains(label) || s.frameAt(f, label).cfa == s.frameAt(f, jump).cfa {
			labels = append(labels, label)
		}
	}
	return labels, true
}

// findLabels returns the places, other than entries, that a function's tables and operands lead to.
func (c *checker) findLabels(f *function) (labels []uint64) {
	for _, ref := range f.summary.references {
		if label := uint64(ref.target); ref.kind >= operandRef && label != f.start && f.contains(label) {
			labels = append(labels, label)
		}
	}
	for _, table := range f.summary.tables {
		for label := range c.cases(uint64(table)) {
			if holder := c.oldFunctionAt(label); holder != nil && (holder.start != label || c.startsMidFrame(holder)) {
				labels = append(labels, label)
			}
		}
	}
	slices.Sort(labels)
	return slices.Compact(labels)
}

// isReadInFunction reports whether a function's own code may read a register, from addr on, before a call or another
// instruction replaces it.
func (s *scratchSearch) isReadInFunction(f *function, addr uint64, reg isa.Reg) bool {
	seen := map[uint64]bool{}
	for work := []uint64{addr}; len(work) > 0; work = work[1:] {
		addr := work[0]
		if !f.contains(addr) || seen[addr] || s.unread[registerAt{addr, reg}] {
			continue
		}
		seen[addr] = true
		in, ok := s.oldAt(addr)
		if ok && (in.Flow.IsCall() || in.Flow == isa.Return || in.Flow == isa.Trap) {
			continue
		}
		if !ok || in.Effects().Reads.Has(reg) {
			return true
		}
		if in.Flow.Direct() {
			work = append(work, in.target())
		}
		if in.Flow.Continues() && !in.Effects().Replaces.Has(reg) {
			work = append(work, in.end())
		}
	}
	for addr := range seen {
		s.unread[registerAt{addr, reg}] = true
	}
	return false
}
