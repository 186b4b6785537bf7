package emit

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// translateArea adds the items of one fragment.
func (a *Assembler) translateArea(area plan.Area) {
	a.area, a.fragile = area, 0
	first := a.nextItem()
	a.addSelector()
	a.leadIntoInlined(area)
	for i := range a.schedule.Pieces[area] {
		p := &a.schedule.Pieces[area][i]
		from := a.nextItem()
		a.translatePiece(p)
		if a.schedule.FitsLines {
			weighItems(p, a.items[from:])
		}
		a.allowDeadPadding(p)
	}
	a.context = origin.NoContext
	a.addSamplers()
	a.addRefills()
	a.addRelays(first)
	a.addLandings(first)
	if a.nextItem() > first {
		a.addResume()
	}
}

func (a *Assembler) translatePiece(p *plan.Piece) {
	a.context = a.schedule.ContextOf(p.Label)
	a.leadIntoPiece(p)
	if p.MayFollowGap {
		a.add(item{kind: gap, span: span(origin.Inserted, a.graph.Blocks[p.Label].Addr)})
	}
	if !p.IsRepeat {
		a.labels[p.Label] = a.nextItem()
	}
	if a.schedule.IsStub(p.Label) {
		a.translateStub(p)
		return
	}
	if role := a.schedule.Role(int32(p.Label)); role.Kind != plan.Code {
		a.translateRole(p, role)
		return
	}
	isPadded := a.translateBody(int32(p.Label))
	a.translateEnding(p, isPadded)
}

// translateEnding adds the branches after a block's body. isPadded says that the body has padded for the first of them.
func (a *Assembler) translateEnding(p *plan.Piece, isPadded bool) {
	index := int32(p.Label)
	block := &a.graph.Blocks[index]
	last, oldLen := block.Addr+uint64(block.Body), uint8(block.Len-block.Body)
	inserted, recoded := span(origin.Inserted, last), span(origin.Recoded, last)
	switch block.Ending {
	case lift.Falls:
		a.markReturnAddress(block)
		a.goOn(p, jump(a.edgeSpan(p.Onward)))
	case lift.Jumps:
		if slot, ok := a.slotBehind(p.Onward); ok {
			a.keepInWindow(index, inserted, 1)
			a.slots.JumpThroughSlot(&a.code)
			a.addRuns(recoded, oldAddress(slot))
		} else {
			a.goOn(p, jump(recoded).recoding(oldLen))
		}
	case lift.Branches:
		cond := block.Cond
		if a.graph.Edges[p.Branch].Kind == lift.Fall {
			cond = cond.Opposite()
		}
		if !isPadded {
			a.keepInWindow(index, inserted, 1)
		}
		a.follow(p.Branch, jumpIf(cond, recoded).recoding(oldLen))
		a.goOn(p, jump(inserted))
	case lift.BranchesFixed:
		// It reaches only as far as the second of two jumps, one for each way. So nothing may pad between them.
		a.addBytes(item{kind: fixedBranch, span: span(origin.Copied, last)}, a.program.Image.From(last)[:oldLen])
		a.follow(p.Branch, jump(inserted))
		if p.NeedsJump {
			a.follow(p.Onward, jump(inserted))
		}
	}
}

// recoding returns the branch as one that stands for an old one of that length.
func (it item) recoding(oldLen uint8) item {
	it.oldLen = oldLen
	return it
}

// slotBehind returns the GOT slot of the PLT entry that an edge leads straight to.
func (a *Assembler) slotBehind(edge int32) (slot uint64, ok bool) {
	if a.schedule.Destination(edge) != plan.NoLabel {
		return 0, false
	}
	return a.slotOf(a.graph.Edges[edge].Addr)
}

// goOn adds the jump by which a block goes on, unless it runs into the next piece.
func (a *Assembler) goOn(p *plan.Piece, it item) {
	if !p.NeedsJump {
		a.allowPadding(span(origin.Inserted, uint64(it.span.Old)))
		return
	}
	if it.span.Kind != origin.PastEnd {
		a.keepInWindow(int32(p.Label), span(origin.Inserted, uint64(it.span.Old)), 1)
	}
	a.follow(p.Onward, it)
}

// follow adds a branch that takes an edge.
func (a *Assembler) follow(edge int32, it item) {
	a.addBranch(it, a.schedule.Destination(edge), a.wayOut(edge))
}

// wayOut returns where an edge leads if its target is not in the copy.
func (a *Assembler) wayOut(edge int32) Reference {
	e := &a.graph.Edges[edge]
	if e.Kind == lift.OutOfRange {
		return oldAddress(e.Addr) // the load may be the entry, whose copy would fail the guard again
	}
	return oldEntry(e.Addr)
}

// edgeSpan returns the origin of code that is inserted on an edge.
func (a *Assembler) edgeSpan(edge int32) origin.Span {
	e := &a.graph.Edges[edge]
	switch {
	case e.From == lift.Outside, e.Kind == lift.Case, a.schedule.StubPrecedesTarget(edge):
		return span(origin.Inserted, a.graph.Blocks[e.To].Addr)
	case e.Kind == lift.OutOfRange:
		return span(origin.Inserted, e.Addr)
	}
	if from := &a.graph.Blocks[e.From]; from.Ending != lift.Falls {
		return span(origin.Inserted, from.Addr+uint64(from.Body))
	}
	// Inlined code never runs off its function's end, so there the edge is an exit.
	if e.To == lift.Outside && a.schedule.Role(e.From).Context == origin.NoContext {
		return span(origin.PastEnd, e.Addr)
	}
	return span(origin.Inserted, e.Addr)
}

// translateStub adds the code that runs on an edge.
func (a *Assembler) translateStub(p *plan.Piece) {
	edge := p.Onward
	e, s := &a.graph.Edges[edge], a.edgeSpan(edge)
	isEnteredIndirectly := e.Kind == lift.Case || e.From == lift.Outside
	if isEnteredIndirectly && a.graph.Blocks[e.To].HasBranchMarker {
		a.repeatMarker(a.graph.Blocks[e.To].Addr, s)
	}
	if edge == 0 && a.graph.PatchSkips > 0 {
		s, a.isSigned = a.addSigning(), true
	}
	if counters := a.schedule.Counters; counters != nil && counters[edge] != plan.NoCounter {
		a.addCounter(edge, s)
	}
	for _, r := range a.graph.Restores(edge) {
		if r.IsAddress && (a.program.Image.Movable() || a.pages != nil) {
			a.target.SetAddress(&a.code, r.Reg)
		} else {
			a.target.SetConstant(&a.code, r.Reg, r.Value)
		}
		a.addRuns(s, oldAddress(uint64(r.Value)))
	}
	if p.NeedsJump {
		a.addBranch(jump(s), a.schedule.Target(edge), a.wayOut(edge))
	}
}

// addSigning adds the function's first instruction ahead of any inserted code, since the patch leads past it.
// It returns the origin of what follows.
func (a *Assembler) addSigning() origin.Span {
	entry, length := a.graph.Function.Addr, a.graph.PatchSkips
	a.addBytes(item{span: span(origin.Copied, entry)}, a.program.Image.From(entry)[:length])
	return span(origin.Inserted, entry+uint64(length))
}

// markReturnAddress keeps a marker right after the call that ends a block. longjmp comes back by an indirect jump.
func (a *Assembler) markReturnAddress(b *lift.Block) {
	if end := b.Addr + uint64(b.Len); a.hasMarks && b.Len > 0 && a.program.IsMarkedReturnAddress(end) {
		a.repeatMarker(end, span(origin.Inserted, end))
	}
}

// addResume ends a fragment of a Go function that defers calls. The runtime continues a recovered function at a
// positive offset from the fragment's own start, and from there this leaves for the original's last steps.
func (a *Assembler) addResume() {
	if f := a.graph.Function.Go; f != nil && f.Resume() != 0 {
		a.leadIntoRun(f.Resume())
		a.addBranch(jump(span(origin.Inserted, f.Resume())), plan.NoLabel, oldAddress(f.Resume()))
	}
}
