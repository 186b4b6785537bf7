package emit

import (
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

func (it *item) longSize() int32 {
	if it.kind == jump {
		return amd64.LongJumpLen
	}
	return amd64.LongBranchLen
}

func (it *item) end() int32 { return int32(it.span.New) + it.size }

// near returns the item that a branch goes to, if that is in the same fragment.
func (a *assembler) near(it *item) *item {
	if it.to != noLabel {
		if target := &a.items[a.labels[it.to]]; target.area == it.area {
			return target
		}
	}
	return nil
}

// maxPasses bounds relaxation. Compiled code settles in a few passes, but in a row of branches that only just reach,
// one may grow in each. After that many, all the others grow at once, which costs only their bytes.
const maxPasses = 32

// relax gives every item its offset. Branches start short, and grow until all of them reach.
func (a *assembler) relax() {
	for i := range a.items {
		if it := &a.items[i]; it.kind == jump || it.kind == branch {
			if it.size = amd64.ShortLen; a.near(it) == nil {
				it.size = it.longSize()
			}
		}
	}
	for pass, grown := 1, true; grown; pass++ {
		var offsets [areas]int32
		for i := range a.items {
			it := &a.items[i]
			if it.kind >= alignment {
				it.size = a.paddingSize(i, offsets[it.area])
			}
			it.span.New = uint32(offsets[it.area])
			offsets[it.area] += it.size
		}
		grown = false
		for i := range a.items {
			if it := &a.items[i]; (it.kind == jump || it.kind == branch) && it.size == amd64.ShortLen {
				distance := int32(a.near(it).span.New) - it.end()
				if distance < math.MinInt8 || distance > math.MaxInt8 || pass == maxPasses {
					it.size, grown = it.longSize(), true
				}
			}
		}
	}
}

func (a *assembler) place(index, offset int32) reference {
	it := &a.items[index]
	return reference{it.span.New + uint32(offset), referenceKind(it.area)}
}

// encode writes out the fragments.
func (a *assembler) encode() {
	next, fixups := 0, a.fixups
	for area := range uint8(areas) {
		f := &a.scratch
		f.code, f.fixups, f.Spans = f.code[:0], f.fixups[:0], f.Spans[:0]
		var borrowed []origin.InlinedInst
		for ; next < len(a.items) && a.items[next].area == area; next++ {
			it := &a.items[next]
			for ; len(fixups) > 0 && int(fixups[0].item) == next; fixups = fixups[1:] {
				fixups[0].at += it.span.New
				f.fixups = append(f.fixups, fixups[0].fixup)
			}
			a.encodeItem(f, next)
			a.addSpan(f, it)
			if it.callee != 0 {
				borrowed = append(borrowed, origin.InlinedInst{New: it.span.New, Old: it.callee})
			}
		}
		a.copy.fragments[area] = Fragment{code: slices.Clone(f.code), fixups: slices.Clone(f.fixups), Spans: slices.Clone(f.Spans), borrowed: borrowed, align: 1}
	}
	a.copy.fragments[hot].align = a.hotAlignment()
}

func (a *assembler) encodeItem(f *Fragment, index int) {
	switch it := &a.items[index]; it.kind {
	case finished:
		f.code = append(f.code, a.bytes[it.start:it.start+it.size]...)
	case fixedBranch:
		var in isa.Inst
		in.Decode(a.program.Arch, a.bytes[it.start:it.start+it.size])
		f.code = append(append(f.code, a.bytes[it.start:it.start+int32(in.Ref.At)]...), byte(a.items[index+1].size))
		f.code = append(f.code, make([]byte, in.Ref.Kind.Len()-1)...)
	case alignment, branchPadding:
		f.code = amd64.AppendNops(f.code, int(it.size))
	default:
		a.encodeBranch(f, it)
	}
}

func (a *assembler) encodeBranch(f *Fragment, it *item) {
	var distance int32
	if target := a.near(it); target != nil {
		distance = int32(target.span.New) - it.end()
	} else if it.to != noLabel {
		f.fixups = append(f.fixups, fixup{at: uint32(it.end() - 4), to: a.place(a.labels[it.to], 0)})
	} else {
		f.fixups = append(f.fixups, fixup{at: uint32(it.end() - 4), to: it.away})
	}
	switch short := it.size == amd64.ShortLen; {
	case it.kind == jump && short:
		f.code = amd64.AppendShortJump(f.code, int8(distance))
	case it.kind == jump:
		f.code = amd64.AppendLongJump(f.code, distance)
	case short:
		f.code = amd64.AppendShortBranch(f.code, it.cond, int8(distance))
	default:
		f.code = amd64.AppendLongBranch(f.code, it.cond, distance)
	}
}

// addSpan records an item's origin, in the last span if that already says the same.
func (a *assembler) addSpan(f *Fragment, it *item) {
	s := it.span
	if it.size == 0 {
		return
	}
	if s.Kind == origin.Recoded && int32(it.oldLen) == it.size {
		s.Kind = origin.Copied
	}
	// A repeated jump may stand right before itself, and a branch can enter a recoded span only at its start.
	standsAlone := s.Kind == origin.Recoded && it.oldLen != 0
	if n := len(f.Spans); n > 0 && f.Spans[n-1].Kind == s.Kind && f.Spans[n-1].Depth == s.Depth && !standsAlone {
		last := f.Spans[n-1]
		if s.Kind == origin.Copied {
			last.Old += s.New - last.New
		}
		// A span lies within one FDE, even where a cold part directly follows its function.
		if last.Old == s.Old && (s.Kind != origin.Copied || !a.graph.Function.HasPartAt(a.program, uint64(s.Old))) {
			return
		}
	}
	f.Spans = append(f.Spans, s)
}

// recordPlaces notes where the entries, landing pads, probes and tables' targets came to be.
func (a *assembler) recordPlaces() {
	g, c := a.graph, a.copy
	destination := func(edge int32) reference {
		if to := a.destination(edge); to != noLabel {
			return a.place(a.labels[to], 0)
		}
		return reference{uint32(g.Edges[edge].Addr), oldByte}
	}
	for edge := range g.Blocks[0].FirstEdge {
		if e := &g.Edges[edge]; e.Kind == lift.Enter {
			c.entries = append(c.entries, mark{e.Addr, destination(edge)})
		}
	}
	for _, l := range a.landings {
		c.pads = append(c.pads, mark{l.old, a.place(l.item, 0)})
	}
	for e := range a.sideDoors {
		c.entries = append(c.entries, mark{e.Addr, a.place(a.labels[e.To], 0)})
	}
	for _, p := range a.probes {
		c.probes = append(c.probes, mark{p.old, a.place(p.item, p.offset)})
	}
	for _, t := range g.Tables {
		if !a.copied[g.Edges[t.Entries[0]].From] {
			t.Entries = nil
		}
		entries := make([]reference, len(t.Entries))
		for i, edge := range t.Entries {
			entries[i] = destination(edge)
		}
		c.tables = append(c.tables, table{origin: t.Origin, entries: entries})
	}
}
