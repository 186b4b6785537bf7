package lift

import (
	"sort"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// frameAt returns where the frame starts at an address of the function. The survey has shown that its rows can be read.
func (b *builder) frameAt(addr uint64) unwind.CFA {
	if b.function.Go != nil {
		return b.frameOfSize(b.goFrameSize(addr))
	}
	fde := b.parts[b.findPart(addr)].fde
	rows, read := b.frames[fde]
	if !read {
		_ = b.Frames.Walk(fde, func(row *unwind.Row) { rows = append(rows, frameRow{row.Addr, row.CFA}) })
		if b.frames == nil {
			b.frames = map[*unwind.FDE][]frameRow{}
		}
		b.frames[fde] = rows
	}
	return rows[sort.Search(len(rows), func(i int) bool { return rows[i].addr > addr })-1].cfa
}

type frameRow struct {
	addr uint64
	cfa  unwind.CFA
}

// frameOfSize returns where the frame starts once the stack pointer is size bytes below its value at the entry.
func (b *builder) frameOfSize(size int32) unwind.CFA {
	return unwind.CFA{Register: b.Arch.CFI.StackPointer, Offset: b.Arch.ReturnAddressSize + size}
}

// atEntryFrame reports whether the stack at addr is as a call leaves it, as it must be for a tail call.
func (b *builder) atEntryFrame(addr uint64) bool { return b.frameAt(addr) == b.frameOfSize(0) }

// formsLabels reports whether there is any sign that an unresolved jump may stay within the function:
// code that nothing reaches, or an inner address that is held or tabled and not explained by a known table.
func (b *builder) formsLabels() bool {
	if b.labels == unjudged {
		b.labels = absent
		if b.findLabels() {
			b.labels = present
		}
	}
	return b.labels == present
}

type judgement uint8

const (
	unjudged judgement = iota
	absent
	present
)

func (b *builder) findLabels() bool {
	isCase := map[uint64]bool{}
	for _, t := range b.tables {
		isCase[t.addr] = true
		for _, target := range t.targets {
			isCase[target] = true
		}
	}
	for i := range b.instrs {
		in := &b.instrs[i]
		if !b.blocks[in.block].reached && !in.IsPadding() && in.flow != isa.Jump && in.flow != isa.Trap ||
			i > 0 && b.pointers.has(in.addr) && !isCase[in.addr] {
			return true
		}
		if addr := in.Target(in.addr); in.PCRelative() && in.Has(isa.OnlyFormsAddress) && !isCase[addr] {
			if first, ok := b.entryAt(addr, addr); addr == b.function.Addr || ok && b.at(first) >= 0 {
				return true
			}
		}
	}
	return false
}

// mayLeak reports whether an indirect jump may land in the original's body, unlike a tail call.
func (b *builder) mayLeak(jump int32) bool {
	in := &b.instrs[jump]
	return !in.resolved && (!b.atEntryFrame(in.addr) || !in.PCRelative() && b.formsLabels())
}

// planPatch decides whether the old entry can become a jump to the copy.
func (b *builder) planPatch(g *Graph) {
	entry, start := &b.parts[b.function.parts[0]], b.function.Addr
	// What only jumps lead to may be a cold part, and needs no patch: those jumps are aimed at the copy.
	isEntry := !entry.midFrame && (b.called.has(start) || b.pointers.has(start))
	if b.instrs[0].IsBranchMarker() {
		start = b.instrs[0].end()
	}
	if isEntry && b.hasRoom(entry, start) && !b.mayBeEntered(g, start, start+b.Arch.PatchLen) {
		g.Patch = start
	}
	onlyJumpedTo := !isEntry && b.targets.has(entry.start) && !b.pointers.has(entry.start) && !b.pinned.has(entry.start)
	g.Bypassed = g.Patch == 0 && !onlyJumpedTo
	for i := 1; i < len(b.instrs); i++ {
		g.Bypassed = g.Bypassed || b.pinned.has(b.instrs[i].addr) || b.called.has(b.instrs[i].addr)
	}
}

// hasRoom reports whether a jump fits at start. A tiny function may use the padding after it.
func (b *builder) hasRoom(entry *part, start uint64) bool {
	end := start + b.Arch.PatchLen
	if end <= entry.end {
		return true
	}
	if last := b.instrs[b.covering(entry.end-1)].Flow; last.Continues() || last == isa.Trap || !b.codeSection(entry.start).Contains(end-1) {
		return false
	}
	var in isa.Inst
	for addr := entry.end; addr < end; addr += uint64(in.Len) {
		if !in.Decode(b.Arch, b.Image.From(addr)) || !in.IsPadding() || b.findPart(addr) >= 0 {
			return false
		}
	}
	return true
}

// mayBeEntered reports whether control can reach the original's bytes from start up to end,
// other than at the very start and in order to run the function from its beginning.
func (b *builder) mayBeEntered(g *Graph, start, end uint64) bool {
	inside := func(addr uint64) bool { return addr > start && addr < end }
	if b.targets.anyIn(start+1, end) || b.IsProbe(start) {
		return true
	}
	if len(b.tables) > 0 && b.tablesMayLeadTo(inside) {
		return true
	}
	for _, e := range g.Edges {
		switch {
		case e.Kind == Unresolved && b.leakMayEnter(e.Addr, inside):
			return true
		case e.Kind == OutOfRange && (e.Addr == start || inside(e.Addr)):
			return true
		case e.Kind == Fall && e.To == Outside && inside(e.Addr):
			return true
		}
	}
	return false
}

// leakMayEnter reports whether an unresolved jump may land inside a patch. It cannot land where the frame differs
// from its own, nor on a push of the prologue once the frame pointer is set up.
func (b *builder) leakMayEnter(jump uint64, inside func(uint64) bool) bool {
	frame := b.frameAt(jump)
	inPrologue := true
	for i := range b.instrs[:min(len(b.instrs), int(b.Arch.PatchLen)+1)] {
		in := &b.instrs[i]
		op := in.Operation()
		inPrologue = inPrologue && (in.IsBranchMarker() || op.Op == isa.Push || op.Op == isa.Reserve || op.Op == isa.Move && op.Src == b.Arch.StackPointer)
		if inside(in.addr) && b.frameAt(in.addr) == frame && (!inPrologue || frame.Register == b.Arch.CFI.StackPointer) {
			return true
		}
	}
	return false
}
