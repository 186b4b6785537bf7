package emit

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
)

// label names a piece of the copy: a block by its index, or after the blocks, an edge's stub by the edge's.
// A stub is the code that runs on an edge: a counter, or what restores registers after a jump table.
type label int32

const noLabel label = -1

func (a *assembler) stubLabel(edge int32) label { return label(len(a.graph.Blocks)) + label(edge) }

// stubEdge returns the edge of a stub, or a negative number for a block.
func (a *assembler) stubEdge(l label) int32 { return int32(l) - int32(len(a.graph.Blocks)) }

// destination returns the piece that an edge leads to first, or noLabel if it leaves the copy.
func (a *assembler) destination(edge int32) label {
	if a.stubs[edge] != noStub {
		return a.stubLabel(edge)
	}
	return a.target(edge)
}

// target returns the block that an edge ends in, or noLabel if that is not in the copy.
func (a *assembler) target(edge int32) label {
	if to := a.graph.Edges[edge].To; to != lift.Outside && a.copied[to] {
		return label(to)
	}
	return noLabel
}

type stubPlace uint8

const (
	noStub stubPlace = iota
	unplaced
	afterSource
	beforeTarget
	outOfLine
)

// orderPieces puts the stubs among the blocks, where each costs the fewest jumps.
func (a *assembler) orderPieces() {
	g := a.graph
	a.copied = append(a.copied[:0], make([]bool, len(g.Blocks))...)
	for _, blocks := range [areas][]int{a.plan.Hot, a.plan.Cold} {
		for _, block := range blocks {
			a.copied[block] = true
		}
	}
	waiting := a.findStubs()
	for area, blocks := range [areas][]int{a.plan.Hot, a.plan.Cold} {
		pieces := a.pieces[area][:0]
		place := func(edge int32, where stubPlace) {
			if a.stubs[edge] == unplaced {
				a.stubs[edge], pieces = where, append(pieces, a.stubLabel(edge))
			}
		}
		for _, index := range blocks {
			block := int32(index)
			if g.Blocks[block].Ending == lift.Selects {
				continue
			}
			if waiting != nil && waiting[block] >= 0 && !a.runsInto(pieces, block, waiting[block]) {
				place(waiting[block], beforeTarget)
			}
			pieces = append(pieces, label(block))
			// A loop's stub goes before the stub of the way out, so that an iteration takes one branch, not two.
			first, end := g.Out(block)
			for edge := end - 1; edge >= first; edge-- {
				if a.followsSource(edge) {
					place(edge, afterSource)
				}
			}
		}
		a.pieces[area] = pieces
	}
	a.placeRemainingStubs()
}

// findStubs marks the edges that need a stub, and returns for each block the one that most deserves
// to stand before it, or -1. It returns nil if there are none.
func (a *assembler) findStubs() (waiting []int32) {
	g := a.graph
	a.stubs = slices.Grow(a.stubs[:0], len(g.Edges))[:len(g.Edges)]
	clear(a.stubs)
	for edge, index := range a.plan.Counters {
		if index != NoCounter {
			a.stubs[edge] = unplaced
		}
	}
	for _, t := range g.Tables {
		for edge := range t.Restores {
			if a.copied[g.Edges[edge].From] {
				a.stubs[edge] = unplaced
			}
		}
	}
	for edge := range int32(len(g.Edges)) {
		to := a.target(edge)
		if a.stubs[edge] == noStub || to == noLabel || a.followsSource(edge) {
			continue
		}
		if waiting == nil {
			waiting = slices.Repeat([]int32{-1}, len(g.Blocks))
		}
		if waiting[to] < 0 || a.count(edge) > a.count(waiting[to]) {
			waiting[to] = edge
		}
	}
	return waiting
}

func (a *assembler) followsSource(edge int32) bool {
	e := &a.graph.Edges[edge]
	return e.Kind == lift.Fall || e.Kind == lift.Taken && (a.graph.Blocks[e.From].Ending == lift.Jumps || e.To != lift.Outside && e.To <= e.From)
}

// runsInto reports whether the last of the pieces would run straight into a block, more often than the rival edge enters it.
func (a *assembler) runsInto(pieces []label, block, rival int32) bool {
	if len(pieces) == 0 {
		return false
	}
	last := pieces[len(pieces)-1]
	first := a.stubEdge(last)
	end := first + 1
	if first < 0 {
		first, end = a.graph.Out(int32(last))
	}
	for edge := first; edge < end; edge++ {
		if a.graph.Edges[edge].To == block && edge != rival && a.count(edge) >= a.count(rival) {
			return true
		}
	}
	return false
}

func (a *assembler) placeRemainingStubs() {
	for edge, where := range a.stubs {
		if where == unplaced {
			area := hot
			if a.plan.EdgeCounts != nil && a.plan.EdgeCounts[edge] == 0 && !a.graph.Function.OnePiece {
				area = cold
			}
			a.stubs[edge], a.pieces[area] = outOfLine, append(a.pieces[area], a.stubLabel(int32(edge)))
		}
	}
}
