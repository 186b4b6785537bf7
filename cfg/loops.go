package cfg

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
)

// Loop is a set of blocks that can all reach each other. The loops within it are those that are left without its header.
type Loop struct {
	// Header is the first of its blocks that a depth-first walk from the entry comes to.
	Header int
	// Parent is the loop around it, or None. Depth is 1 for an outermost loop.
	Parent, Depth int
	// Irreducible says that it can also be entered at other blocks than its header.
	Irreducible bool
}

// Forest holds the loops that the entry reaches.
type Forest struct {
	// Loops has each loop after its parent.
	Loops []Loop
	// Innermost gives each block's loop, or None.
	Innermost []int

	extents []extent
}

// Contains reports whether a block is in a loop, or in one within it.
func (f *Forest) Contains(loop, block int) bool {
	return f.Innermost[block] != None && f.extents[loop].holds(f.extents[f.Innermost[block]])
}

// Loops returns the loop forest.
func (g *Graph) Loops() *Forest {
	n := len(g.Blocks)
	s := &loopSearch{
		blocks: make([]loopNode, n), active: groups.NewSets(n), collapsed: groups.NewSets(n),
		order: make([]int32, 1, n+1), cells: make([]arcCell, 1, len(g.Edges)+1),
	}
	s.blocks[0] = loopNode{onPath: true, number: 1, header: None, enteredFrom: 1}
	walk(n, g.arcs(), 0, s.meet, s.finish)
	return s.forest()
}

// loopSearch collapses each loop into its header when a depth-first walk finishes that. An edge can be part of no
// cycle below the nearest common ancestor of its ends, so it waits there. Then it is looked at only once more,
// however many irreducible loops it enters.
type loopSearch struct {
	blocks    []loopNode
	active    groups.Sets // named by the nearest ancestor that is still on the path
	collapsed groups.Sets // named by the header of the outermost loop so far
	order     []int32     // pre-order
	cells     []arcCell
	work      []arcList
}

type loopNode struct {
	number, parent int32 // in the walk; the number counts from 1
	header         int32 // of the loop that it was collapsed into
	enteredFrom    int32 // the least number of an ancestor at which an edge into it waited
	onPath         bool
	waiting        arcList
	sources        arcList // the edges into it, or into what it has collapsed, that have waited long enough
	latches        arcList
}

// An arcList is the index of its first cell, or zero if it is empty. An edge is in one list at a time.
type arcList int32

type arcCell struct {
	arc
	next arcList
}

func (s *loopSearch) add(list *arcList, a arc) {
	s.cells = append(s.cells, arcCell{a, *list})
	*list = arcList(len(s.cells) - 1)
}

func (s *loopSearch) meet(a arc) (isNew bool) {
	to := &s.blocks[a.to]
	switch {
	case to.number == 0:
		s.order = append(s.order, a.to)
		*to = loopNode{number: int32(len(s.order)), parent: a.from, header: None, onPath: true, enteredFrom: s.blocks[a.from].number}
		s.add(&s.blocks[a.from].waiting, a)
		return true
	case to.onPath:
		s.add(&to.latches, a)
	default:
		ancestor := &s.blocks[s.active.Find(a.to)]
		s.add(&ancestor.waiting, a)
		to.enteredFrom = min(to.enteredFrom, ancestor.number)
	}
	return false
}

func (s *loopSearch) finish(b int32) {
	node := &s.blocks[b]
	for node.waiting != 0 {
		moved := node.waiting
		cell := &s.cells[moved]
		to := &s.blocks[s.collapsed.Find(cell.to)]
		node.waiting, cell.next, to.sources = cell.next, to.sources, moved
	}
	node.onPath, s.active[b] = false, node.parent
	for s.work = append(s.work[:0], node.latches); len(s.work) > 0; {
		list := s.work[len(s.work)-1]
		for s.work = s.work[:len(s.work)-1]; list != 0; list = s.cells[list].next {
			if member := s.collapsed.Find(s.cells[list].from); member != b {
				s.collapsed[member], s.blocks[member].header = b, b
				s.work = append(s.work, s.blocks[member].sources)
			}
		}
	}
}

func (s *loopSearch) forest() *Forest {
	f := &Forest{Innermost: slices.Repeat([]int{None}, len(s.blocks))}
	for _, b := range s.order {
		node, loop := &s.blocks[b], Loop{Header: int(b), Parent: None, Depth: 1}
		if node.header != None {
			loop.Parent = f.Innermost[node.header]
			loop.Depth = f.Loops[loop.Parent].Depth + 1
		}
		if f.Innermost[b] = loop.Parent; node.latches != 0 {
			f.Innermost[b], f.Loops = len(f.Loops), append(f.Loops, loop)
		}
	}
	// A loop is irreducible if an edge into another of its blocks comes from above its header.
	for _, b := range slices.Backward(s.order) {
		if node := &s.blocks[b]; node.header != None {
			if header := &s.blocks[node.header]; node.enteredFrom < header.number {
				f.Loops[f.Innermost[node.header]].Irreducible = true
				header.enteredFrom = min(header.enteredFrom, node.enteredFrom)
			}
		}
	}
	f.extents = extents(len(f.Loops), groups.NewSets(len(f.Loops)), func(l int32) int { return f.Loops[l].Parent })
	return f
}
