package arrange

import (
	"slices"

	"github.com/temper-opt/temper/internal/emit"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/x86"
)

// leaveBehind drops from a plan the cold blocks that lead to no loop that ran. If one runs after all, the call ends
// in the original, which costs a short stretch of old code. That pays in Go, where a copy's tables are as large as its code.
func leaveBehind(plan *emit.Plan) {
	g := plan.Graph
	if slices.ContainsFunc(g.Dispatches, func(d lift.Dispatch) bool { return d.Load.Op != x86.JumpMem || d.SpendsIndex() }) {
		return // a register then differs from the original's, and only within the copy is it shown not to be read
	}
	into := make([][]int32, len(g.Blocks)) // edges
	for i, e := range g.Edges {
		if e.From != lift.Outside && e.To > 0 { // the entry is a way back to the copy
			into[e.To] = append(into[e.To], int32(i))
		}
	}
	kept := leadToHotLoops(plan, into)
	for _, b := range plan.Hot {
		kept[b] = true
	}
	for _, e := range g.Edges {
		if insidePatch := e.Addr > g.Patch && e.Addr < g.Patch+x86.LongJumpLen; e.To != lift.Outside && (e.From == lift.Outside || insidePatch) {
			kept[e.To] = true
		}
	}
	for _, e := range g.Edges {
		if e.Kind == lift.ToTable && kept[e.From] {
			kept[e.To] = true
		}
	}
	plan.Cold = slices.DeleteFunc(plan.Cold, func(b int) bool { return !kept[b] })
}

// leadToHotLoops marks the blocks from which some path leads to a cycle of edges that ran.
func leadToHotLoops(plan *emit.Plan, into [][]int32) []bool {
	edges := plan.Graph.Edges
	ways := make([]int, len(into)) // the edges that ran, from each block to those not yet peeled off
	for _, list := range into {
		for _, e := range list {
			if plan.EdgeCounts[e] > 0 {
				ways[edges[e].From]++
			}
		}
	}
	var work []int32
	walkBack := func(seeds func(block int) bool, visit func(edge int32) bool) {
		for b := range into {
			if seeds(b) {
				work = append(work, int32(b))
			}
		}
		for ; len(work) > 0; work = work[1:] {
			for _, e := range into[work[0]] {
				if visit(e) {
					work = append(work, edges[e].From)
				}
			}
		}
	}
	walkBack(func(b int) bool { return ways[b] == 0 }, func(e int32) bool {
		if plan.EdgeCounts[e] == 0 {
			return false
		}
		ways[edges[e].From]--
		return ways[edges[e].From] == 0
	})
	leads := make([]bool, len(into))
	walkBack(func(b int) bool { leads[b] = ways[b] > 0; return leads[b] }, func(e int32) (isNew bool) {
		isNew, leads[edges[e].From] = !leads[edges[e].From], true
		return isNew
	})
	return leads
}
