package emit

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// placeOf returns the reference to the start of an item.
func (a *Assembler) placeOf(item int32) Reference {
	it := &a.items[item]
	return Reference{it.span.New, ReferenceKind(it.area)}
}

// settled returns a reference that names no item or label.
func (a *Assembler) settled(r Reference) Reference {
	switch r.Kind {
	case atItem:
		return a.placeOf(int32(r.Value))
	case afterLabel:
		item := a.labels[r.Value]
		r = a.placeOf(item)
		r.Value += uint32(a.items[item].size)
	}
	return r
}

// destination returns where an edge leads, in the copy or else in the original.
func (a *Assembler) destination(edge int32) Reference {
	if to := a.schedule.Destination(edge); to != plan.NoLabel {
		return a.placeOf(a.labels[to])
	}
	return oldAddress(a.graph.Edges[edge].Addr)
}

func (a *Assembler) entries() (marks []Mark) {
	for edge := range a.graph.Blocks[0].FirstEdge {
		if e := &a.graph.Edges[edge]; e.Kind == lift.Enter {
			marks = append(marks, Mark{e.Addr, a.destination(edge)})
		}
	}
	for _, block := range a.schedule.InnerEntries {
		if a.schedule.IsCopied(block) {
			marks = append(marks, Mark{a.graph.Blocks[block].Addr, a.placeOf(a.labels[block])})
		}
	}
	return marks
}

func (a *Assembler) landingPads() (marks []Mark) {
	for _, l := range a.landings {
		marks = append(marks, Mark{l.old, a.placeOf(l.item)})
	}
	return marks
}

func (a *Assembler) probePlaces() (marks []Mark) {
	for _, p := range a.probes {
		at := a.placeOf(p.item)
		at.Value += uint32(p.offset)
		marks = append(marks, Mark{p.old, at})
	}
	return marks
}

func (a *Assembler) closerPlaces() (closers []Closer) {
	for _, c := range a.closers {
		closers = append(closers, Closer{c.Context, a.settled(c.At)})
	}
	return closers
}

func (a *Assembler) tables() (tables []Table) {
	for _, old := range a.graph.Tables {
		table := Table{Old: old.Addr, Origin: old.Origin, Shift: old.Shift}
		if block := a.graph.Edges[old.Entries[0]].From; a.schedule.IsCopied(block) {
			table.Entries = make([]Reference, len(old.Entries))
			for i, edge := range old.Entries {
				table.Entries[i] = a.destination(edge)
			}
		}
		tables = append(tables, table)
	}
	return tables
}
