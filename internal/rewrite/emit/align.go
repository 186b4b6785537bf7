package emit

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

const (
	// window is the unit in which processors cache decoded instructions. A fragment with busy blocks starts on one.
	window = 32
	// Other fragments and the busy targets of jumps are aligned as compilers align them.
	targetAlignment = 16
	maxAlignmentPad = 10
	// A loop's start is worth padding that runs once if the loop goes round this often.
	loopRounds = 8
)

// Heat grades a block by how often it runs, among all of the program's.
type Heat uint8

// The grades.
const (
	Quiet   Heat = iota
	Busy         // worth aligning
	Busiest      // also likely to run from the cache of decoded instructions
)

func (a *assembler) isBusy(block int32) bool { return a.plan.Heat != nil && a.plan.Heat[block] >= Busy }

func (a *assembler) padsBranches(block int32) bool {
	return a.plan.Heat != nil && a.plan.Heat[block] == Busiest
}

// alignBlock starts a busy block on a boundary if it is mostly jumped to, and that takes little padding.
func (a *assembler) alignBlock(block int32, previous label) {
	if !a.isBusy(block) || previous == noLabel || a.stubEdge(previous) >= 0 {
		return
	}
	var fallen uint64
	for edge, end := a.graph.DirectOut(int32(previous)); edge < end; edge++ {
		if a.graph.Edges[edge].To == block {
			fallen += a.count(edge)
		}
	}
	if fallen > 0 && a.inflow[block]/loopRounds < fallen {
		return
	}
	a.items = append(a.items, item{kind: alignment, span: span(origin.Inserted, a.graph.Blocks[block].Addr)})
}

// keepInWindow makes the next items, a branch and what fuses with it, neither cross nor touch the end of a window.
// Processors from Skylake to Comet Lake cannot cache the decoded instructions of a window where one does.
func (a *assembler) keepInWindow(block int32, old uint64, items int32) {
	if a.padsBranches(block) {
		a.items = append(a.items, item{kind: branchPadding, span: span(origin.Inserted, old), start: items})
	}
}

// paddingSize returns the length of the padding item at index, which starts at offset.
func (a *assembler) paddingSize(index int, offset int32) int32 {
	it := &a.items[index]
	if it.kind == alignment {
		if size := -offset & (targetAlignment - 1); size <= maxAlignmentPad {
			return size
		}
		return 0
	}
	end := offset % window
	for _, kept := range a.items[index+1:][:it.start] {
		end += kept.size
	}
	if end < window {
		return 0
	}
	return -offset & (window - 1)
}

// findFlows sums the counts of the edges into and out of each block.
func (a *assembler) findFlows() {
	a.inflow = append(a.inflow[:0], make([]uint64, len(a.graph.Blocks))...)
	a.outflow = append(a.outflow[:0], make([]float64, len(a.graph.Blocks))...)
	for edge, e := range a.graph.Edges {
		if e.To != lift.Outside {
			a.inflow[e.To] += a.count(int32(edge))
		}
		if e.From != lift.Outside {
			a.outflow[e.From] += float64(a.count(int32(edge)))
		}
	}
}

func (a *assembler) hotAlignment() uint64 {
	if a.plan.Heat != nil {
		return window
	}
	return targetAlignment
}
