package cfg

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
)

// Loop is a set of blocks that can all reach each other. Its inner loops are those that remain when its header is
// taken away.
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

	intervals []interval
}

// Contains reports whether a block is in a loop, or in one within it.
func (f *Forest) Contains(loop, block int) bool {
	return f.Innermost[block] != None && f.intervals[loop].contains(f.intervals[f.Innermost[block]])
}

// Loops returns the loop forest.
func (g *Graph) Loops() *Forest {
	n := len(g.Blocks)
	s := &loopSearch{
		blocks: make([]loopNode, n), active: groups.NewSets(n), collapsed: groups.NewSets(n),
		order: make([]int32, 1, n+1), cells: make([]arcCell, 1, len(g.Edges)+1),
	}
	s.blocks[0] = loopNode{onPath: true, number: 1, header: None, enteredFrom: 1}
	depthFirst(n, g.arcs(), 0, s.visit, s.finish)
	return s.forest()
}

// loopSearch collapses each loop into its header when a depth-first walk finishes the header, as in Havlak's method.
// An edge can be part of no cycle below the nearest common ancestor of its ends, so it is deferred until the walk
// finishes that ancestor. Then it is looked at only once more, however many irreducible loops it enters.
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
	enteredFrom    int32 // the least number of an ancestor at which an edge into it was deferred
	onPath         bool
	deferred       arcList // the edges that are deferred until it is finished
	entering       arcList // the edges into it, or into what it has collapsed, that are no longer deferred
	backEdges      arcList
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

func (s *loopSearch) visit(a arc) (isNew bool) {
	to := &s.blocks[a.to]
	switch {
	case to.number == 0:
		s.order = append(s.order, a.to)
		*to = loopNode{number: int32(len(s.order)), parent: a.from, header: None, onPath: true}
		to.enteredFrom = s.blocks[a.from].number
		s.add(&s.blocks[a.from].deferred, a)
		return true
	case to.onPath:
		s.add(&to.backEdges, a)
	default:
		ancestor := &s.blocks[s.active.Find(a.to)]
		s.add(&ancestor.deferred, a)
		to.enteredFrom = min(to.enteredFrom, ancestor.number)
	}
	return false
}

func (s *loopSearch) finish(b int32) {
	node := &s.blocks[b]
	for node.deferred != 0 {
		moved := node.deferred
		cell := &s.cells[moved]
		to := &s.blocks[s.collapsed.Find(cell.to)]
		node.deferred = cell.next
		cell.next = to.entering
		to.entering = moved
	}
	node.onPath = false
	s.active[b] = node.parent
	s.collapse(b)
}

// collapse merges into a header all that leads to one of its back edges.
func (s *loopSearch) collapse(header int32) {
	s.work = append(s.work[:0], s.blocks[header].backEdges)
	for len(s.work) > 0 {
		list := s.work[len(s.work)-1]
		s.work = s.work[:len(s.work)-1]
		for ; list != 0; list = s.cells[list].next {
			if member := s.collapsed.Find(s.cells[list].from); member != header {
				s.collapsed[member] = header
				s.blocks[member].header = header
				s.work = append(s.work, s.blocks[member].entering)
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
		f.Innermost[b] = loop.Parent
		if node.backEdges != 0 {
			f.Innermost[b] = len(f.Loops)
			f.Loops = append(f.Loops, loop)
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
	f.intervals = intervals(len(f.Loops), groups.NewSets(len(f.Loops)), func(l int32) int { return f.Loops[l].Parent })
	return f
}
