package emit

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// translateRole adds a block that is part of an inlined or promoted call.
func (a *Assembler) translateRole(p *plan.Piece, role plan.Role) {
	index := int32(p.Label)
	call := a.graph.Blocks[index].Addr
	switch role.Kind {
	case plan.OpensFrame:
		a.allowPadding(span(origin.Inserted, call))
		a.target.OpenFrame(&a.code, role.Scratch, a.isNear(plan.Label(role.Closer)))
		a.addOwnSpan(span(origin.OpensFrame, call), Reference{uint32(role.Closer), afterLabel})
		a.context = role.Inner
	case plan.ClosesFrame:
		a.closers = append(a.closers, Closer{role.Inner, Reference{uint32(a.nextItem()), atItem}})
		a.closeFrame(call, role)
	case plan.CallsRest:
		a.closeFrame(call, role)
		a.callRest(call, uint64(role.Target))
		a.returnFromRest(p, role)
		return
	case plan.CallsThunk:
		a.callThunk(p, call, role)
		return
	case plan.TestsTarget:
		a.testTarget(p, call, role)
		return
	case plan.Promoted:
		a.keepInWindow(index, span(origin.Inserted, call), 1)
		a.target.Call(&a.code)
		a.addOwnSpan(span(origin.Promoted, call), oldEntry(uint64(role.Target)))
	}
	a.goOn(p, jump(a.edgeSpan(p.Onward)))
}

// addOwnSpan is addRuns for code that starts a span, even if the one before says the same.
func (a *Assembler) addOwnSpan(s origin.Span, to Reference) {
	first := a.nextItem()
	a.addRuns(s, to)
	a.items[first].startsSpan = true
}

func (a *Assembler) closeFrame(call uint64, role plan.Role) {
	a.target.CloseFrame(&a.code, role.Scratch)
	a.addOwnSpan(span(origin.ClosesFrame, call), Reference{})
}

func (a *Assembler) callRest(call, rest uint64) {
	if slot, isImported := a.slotOf(rest); isImported {
		a.slots.CallThroughSlot(&a.code)
		a.addOwnSpan(span(origin.CallsRest, call), oldAddress(slot))
		return
	}
	a.target.Call(&a.code)
	a.addOwnSpan(span(origin.CallsRest, call), oldEntry(rest))
}

// callThunk makes an inlined frame a real one, by a call whose return address takes the place of the pushed one.
func (a *Assembler) callThunk(p *plan.Piece, call uint64, role plan.Role) {
	const itemsToThunk = 2 // the call, and the jump that it returns to
	a.target.Call(&a.code)
	a.addOwnSpan(span(origin.CallsThunk, call), Reference{uint32(a.nextItem() + itemsToThunk), atItem})
	a.returnFromRest(p, role)

	a.context = role.Inner
	rest := span(origin.Inserted, uint64(role.Target))
	a.target.(target.Popper).ReplaceReturnAddress(&a.code, role.Depth)
	a.addOwnSpan(rest, Reference{})
	a.addBranch(jump(rest), plan.NoLabel, oldEntry(uint64(role.Target)))
}

// returnFromRest goes on by way of the pushed return address, where a debugger may be waiting for the call to end.
func (a *Assembler) returnFromRest(p *plan.Piece, role plan.Role) {
	a.addBranch(jump(a.edgeSpan(p.Onward)), plan.NoLabel, Reference{uint32(role.Closer), afterLabel})
}

func (a *Assembler) testTarget(p *plan.Piece, call uint64, role plan.Role) {
	in := a.program.TargetReaderOf(call)
	test := span(origin.TestsTarget, call)
	padding := a.nextItem()
	a.keepInWindow(int32(p.Label), span(origin.Inserted, call), 0)
	first := a.nextItem()
	a.target.LoadExpected(&a.code, in, role.Scratch)
	a.addOwnSpan(test, Reference{role.Target, Pointer})
	cond := a.target.TestTarget(&a.code, in, role.Scratch)
	a.addRuns(test, oldAddress(in.Slot))
	if a.graph.Edges[p.Branch].Kind == lift.Fall {
		cond = cond.Opposite()
	}
	a.follow(p.Branch, jumpIf(cond, test))
	if padding < first {
		a.items[padding].kept = uint8(a.nextItem() - first)
	}
	a.goOn(p, jump(span(origin.Inserted, call)))
}

// leadIntoInlined starts a fragment that would start with inlined code. The first byte says whose fragment it is.
func (a *Assembler) leadIntoInlined(area plan.Area) {
	pieces := a.schedule.Pieces[area]
	if len(pieces) == 0 || a.schedule.ContextOf(pieces[0].Label) == origin.NoContext {
		return
	}
	a.context = origin.NoContext
	a.addLead(a.graph.Function.Addr)
}

// addLead adds a NOP that never runs, and belongs to the function of an old address.
func (a *Assembler) addLead(old uint64) {
	s := span(origin.Inserted, old)
	a.addBytes(item{span: s}, a.target.AppendNops(nil, int(a.program.Arch.PCQuantum)))
	if a.hasGoRuns() {
		a.add(item{kind: runPadding, span: s, isDead: true})
	}
}

func contextsOf(s *plan.Schedule) []origin.Context {
	if s.Expansion == nil {
		return nil
	}
	return s.Expansion.Contexts
}
