package emit

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

// item is a stretch of the copy that has one origin span: finished bytes, or a branch whose length is not settled.
type item struct {
	span   origin.Span // New is its offset in the fragment
	kind   itemKind
	area   uint8
	cond   isa.Cond
	oldLen uint8 // of the branch that it recodes
	start  int32 // in assembler.bytes
	size   int32
	to     label // a branch's target, unless that is outside
	away   reference
	callee uint32 // the old address of an inlined instruction
}

type itemKind uint8

const (
	finished itemKind = iota
	jump
	branch
	fixedBranch // finished but for its distance, which skips the next item
	alignment
	branchPadding // start holds how many items it keeps together
)

type itemFixup struct {
	item int32
	fixup
}

type itemProbe struct {
	item, offset int32
	old          uint64
}

func (a *assembler) translatePieces() {
	a.items, a.bytes, a.fixups, a.probes = a.items[:0], a.bytes[:0], a.fixups[:0], a.probes[:0]
	a.landings = a.landings[:0]
	n := len(a.graph.Blocks) + len(a.graph.Edges)
	a.labels = slices.Grow(a.labels[:0], n)[:n]
	for area, places := range a.places {
		first := len(a.items)
		for i, p := range places {
			piece, next := p.label, noLabel
			if i+1 < len(places) {
				next = places[i+1].label
			}
			if a.share = p.share; !p.repeat {
				if a.stubEdge(piece) < 0 && i > 0 {
					a.alignBlock(int32(piece), places[i-1].label)
				}
				a.labels[piece] = int32(len(a.items))
			}
			if edge := a.stubEdge(piece); edge >= 0 {
				a.translateStub(edge, next)
			} else {
				a.translateEnding(int32(piece), a.translateBody(int32(piece)), next)
			}
		}
		a.addInlinedAsides()
		a.addLandings(area, first)
		if len(a.items) > first {
			a.addResume()
		}
		for i := first; i < len(a.items); i++ {
			a.items[i].area = uint8(area)
		}
	}
}

func span(kind origin.Kind, old uint64) origin.Span { return origin.Span{Kind: kind, Old: uint32(old)} }

// add ends an item with the bytes that have been appended to a.bytes since the last.
func (a *assembler) add(s origin.Span, bytes []byte) {
	if size := int32(len(bytes) - len(a.bytes)); size > 0 {
		a.items = append(a.items, item{span: s, start: int32(len(a.bytes)), size: size})
	}
	a.bytes = bytes
}

// addReferring adds an item whose last four bytes refer to something.
func (a *assembler) addReferring(s origin.Span, bytes []byte, to reference) {
	a.fixups = append(a.fixups, itemFixup{int32(len(a.items)), fixup{at: uint32(len(bytes) - len(a.bytes) - 4), to: to}})
	a.add(s, bytes)
}

// translateBody copies a block's instructions, less its padding and its last direct branch.
// It reports whether it has already seen to that branch's padding.
func (a *assembler) translateBody(index int32) (padded bool) {
	block := &a.graph.Blocks[index]
	code := a.program.Image.From(block.Addr)
	var in isa.Inst
	plain := a.program.Arch.Plain()
	var run uint32 // where the instructions not yet added start
	flush := func(at uint32) {
		a.add(span(origin.Copied, block.Addr+uint64(run)), append(a.bytes, code[run:at]...))
		run = at
	}
	replace := func(at uint32) {
		flush(at)
		run += uint32(in.Len)
	}
	for at := uint32(0); at < block.Body; at += uint32(in.Len) {
		// Only the last instruction may fuse with a branch.
		if in.Len = uint8(plain.Of(code[at:])); in.Len > 0 && block.Dispatch < 0 && at+uint32(in.Len) < block.Body {
			continue
		}
		in.Decode(a.program.Arch, code[at:])
		addr := block.Addr + uint64(at)
		isLoad := block.Dispatch >= 0 && addr == a.graph.Dispatches[block.Dispatch].Addr
		callee, known := a.callee(&in, addr)
		inlined := a.pathFor(index, callee)
		isBranch := in.Flow != isa.Next && !isLoad && inlined == nil && a.padsBranches(index)
		if padded = a.padsBranches(index) && block.Ending == lift.Branches && at+uint32(in.Len) == block.Body && in.Has(isa.Fuses); padded {
			flush(at)
			a.keepInWindow(index, addr, 2)
		} else if isBranch {
			flush(at)
			a.keepInWindow(index, addr, 1)
		}
		switch slot, imported := a.program.LinkageSlot(callee); {
		case isLoad:
			replace(at)
			a.translateDispatch(index)
		case inlined != nil:
			replace(at)
			a.inline(inlined, index, addr)
		case known && in.Flow == isa.IndirectCall:
			replace(at)
			a.addReferring(span(origin.Recoded, addr), amd64.AppendCall(a.bytes, 0), reference{uint32(callee), oldEntry})
		case imported:
			replace(at)
			a.addThroughSlot(isa.CallMem, addr, slot)
		case in.IsNop() && a.program.IsProbe(addr):
			a.probes = append(a.probes, itemProbe{int32(len(a.items)), int32(at - run), addr})
		case in.IsNop():
			replace(at)
		case in.HasRef():
			to := reference{uint32(in.Target(addr)), oldByte}
			if in.Flow == isa.Call {
				to.kind = oldEntry
			}
			a.fixups = append(a.fixups, itemFixup{int32(len(a.items)), fixup{at - run + uint32(in.Ref.At), in.Len - in.Ref.At - 4, to}})
		}
		if isBranch {
			flush(at + uint32(in.Len))
		}
	}
	flush(block.Body)
	return padded
}

// callee returns where an instruction always goes, if it is such a call.
func (a *assembler) callee(in *isa.Inst, addr uint64) (target uint64, known bool) {
	if in.Flow == isa.Call {
		return in.Target(addr), true
	}
	if in.Flow == isa.IndirectCall {
		if target, known = a.program.Bound(in, addr); known {
			return target, true
		}
	}
	return 0, false
}

// addThroughSlot does the work of a call or jump to a PLT entry, and of that entry. The loader still fills the slot.
func (a *assembler) addThroughSlot(op isa.Op, old, slot uint64) {
	a.addReferring(span(origin.Recoded, old), amd64.Append(a.bytes, isa.Operation{Op: op, Mem: amd64.Relative()}), reference{uint32(slot), oldByte})
}

func (a *assembler) translateEnding(index int32, padded bool, next label) {
	block := &a.graph.Blocks[index]
	fall, taken := a.waysOut(index, next)
	last, oldLen := block.Addr+uint64(block.Body), uint8(block.Len-block.Body)
	switch block.Ending {
	case lift.Falls:
		a.goOn(fall, a.edgeSpan(fall), 0, next)
	case lift.Jumps:
		if slot, ok := a.program.LinkageSlot(a.graph.Edges[fall].Addr); ok && a.destination(fall) == noLabel {
			a.keepInWindow(index, last, 1)
			a.addThroughSlot(isa.JumpMem, last, slot)
			a.countTaken(fall)
		} else {
			a.goOn(fall, span(origin.Recoded, last), oldLen, next)
		}
	case lift.Branches:
		cond := block.Cond
		if a.graph.Edges[taken].Kind == lift.Fall {
			cond = cond.Opposite()
		}
		if !padded {
			a.keepInWindow(index, last, 1)
		}
		a.addBranch(item{kind: branch, cond: cond, span: span(origin.Recoded, last), oldLen: oldLen}, taken)
		a.goOn(fall, span(origin.Inserted, last), 0, next)
	case lift.BranchesFixed:
		// It reaches only as far as the second of two jumps, one for each way.
		a.add(span(origin.Copied, last), append(a.bytes, a.program.Image.From(last)[:oldLen]...))
		a.items[len(a.items)-1].kind = fixedBranch
		a.addBranch(item{kind: jump, span: span(origin.Inserted, last)}, fall)
		a.goOn(taken, span(origin.Inserted, last), 0, next)
	case lift.Leaves:
		a.addTaken(a.outflow[index])
	}
}

// waysOut returns the edge by which a block that is followed by next goes on, and the one that it branches by, if any.
func (a *assembler) waysOut(block int32, next label) (onward, branch int32) {
	fall, taken := a.findEdge(block, lift.Fall), a.findEdge(block, lift.Taken)
	switch a.graph.Blocks[block].Ending {
	case lift.Jumps:
		return taken, fall
	case lift.Branches:
		if a.destination(taken) == next && next != noLabel || a.destination(fall) != next && a.count(fall) > a.count(taken) {
			return taken, fall
		}
	}
	return fall, taken
}

func (a *assembler) countTaken(edge int32) { a.addTaken(float64(a.count(edge))) }

func (a *assembler) addTaken(count float64) {
	a.copy.TakenBranches += uint64(min(a.share*count, 1<<63) + 0.5)
}

func (a *assembler) findEdge(block int32, kind lift.EdgeKind) int32 {
	first, end := a.graph.DirectOut(block)
	if kind == lift.OutOfRange {
		first, end = a.graph.Out(block)
	}
	for edge := first; edge < end; edge++ {
		if a.graph.Edges[edge].Kind == kind {
			return edge
		}
	}
	return -1
}

// goOn follows an edge, by a jump unless its destination is the next piece.
func (a *assembler) goOn(edge int32, s origin.Span, oldLen uint8, next label) {
	if next == noLabel || a.destination(edge) != next {
		if from := a.graph.Edges[edge].From; a.graph.Blocks[from].Ending != lift.BranchesFixed && s.Kind != origin.PastEnd {
			a.keepInWindow(from, uint64(s.Old), 1)
		}
		a.addBranch(item{kind: jump, span: s, oldLen: oldLen}, edge)
	}
}

func (a *assembler) addBranch(it item, edge int32) {
	a.addBranchTo(it, edge, a.destination(edge))
}

func (a *assembler) addBranchTo(it item, edge int32, to label) {
	e := &a.graph.Edges[edge]
	it.to, it.away = to, reference{uint32(e.Addr), oldEntry}
	if e.Kind == lift.OutOfRange {
		it.away.kind = oldByte // the load may be the entry, whose copy would fail the guard again
	}
	a.items = append(a.items, it)
	a.countTaken(edge)
}

// edgeSpan returns the origin of code that is inserted on an edge.
func (a *assembler) edgeSpan(edge int32) origin.Span {
	e := &a.graph.Edges[edge]
	switch {
	case e.From == lift.Outside, e.Kind == lift.Case, a.stubs[edge] == beforeTarget:
		return span(origin.Inserted, a.graph.Blocks[e.To].Addr)
	case e.Kind == lift.OutOfRange:
		return span(origin.Inserted, e.Addr)
	}
	if from := &a.graph.Blocks[e.From]; from.Ending != lift.Falls {
		return span(origin.Inserted, from.Addr+uint64(from.Body))
	}
	if e.To == lift.Outside {
		return span(origin.PastEnd, e.Addr)
	}
	return span(origin.Inserted, e.Addr)
}
