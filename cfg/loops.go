package cfg

import (
	"slices"

	"github.com/temper-opt/temper/internal/groups"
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
	s := &loopSearch{blocks: make([]loopNode, n), active: groups.NewSets(n), collapsed: groups.NewSets(n), order: []int32{0}}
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
	work      []int32
}

type loopNode struct {
	number, parent int32 // in the walk; the number counts from 1
	header         int32 // of the loop that it was collapsed into
	enteredFrom    int32 // the least number of an ancestor at which an edge into it waited
	onPath         bool
	waiting        []arc
	sources        []int32 // of the edges into it, or into what it has collapsed, that have waited long enough
	latches        []int32
}

func (s *loopSearch) meet(a arc) (isNew bool) {
	to := &s.blocks[a.to]
	switch {
	case to.number == 0:
		s.order = append(s.order, a.to)
		*to = loopNode{number: int32(len(s.order)), parent: a.from, header: None, onPath: true, enteredFrom: s.blocks[a.from].number}
		s.blocks[a.from].waiting = append(s.blocks[a.from].waiting, a)
		return true
	case to.onPath:
		to.latches = append(to.latches, a.from)
	default:
		ancestor := &s.blocks[s.active.Find(a.to)]
		ancestor.waiting, to.enteredFrom = append(ancestor.waiting, a), min(to.enteredFrom, ancestor.number)
	}
	return false
}

func (s *loopSearch) finish(b int32) {
	node := &s.blocks[b]
	for _, a := range node.waiting {
		to := &s.blocks[s.collapsed.Find(a.to)]
		to.sources = append(to.sources, a.from)
	}
	node.onPath, node.waiting, s.active[b] = false, nil, node.parent
	for s.work = append(s.work[:0], node.latches...); len(s.work) > 0; {
		member := s.collapsed.Find(s.work[len(s.work)-1])
		if s.work = s.work[:len(s.work)-1]; member != b {
			s.collapsed[member], s.blocks[member].header = b, b
			s.work = append(s.work, s.blocks[member].sources...)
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
		if f.Innermost[b] = loop.Parent; len(node.latches) > 0 {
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
