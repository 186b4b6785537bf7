package plan

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/rewrite/emit"
)

// ColdBlocks says where the blocks that never ran are.
type ColdBlocks string

// The places of cold blocks.
const (
	ColdAuto  ColdBlocks = "auto"
	ColdCopy  ColdBlocks = "copy"
	ColdLeave ColdBlocks = "leave"
)

// muchCold is the size from which cold code is worth leaving behind.
const muchCold = 1 << 20

func coldBytes(plans []emit.Plan) (size uint64) {
	for _, plan := range plans {
		for _, b := range plan.Cold {
			size += uint64(plan.Graph.Blocks[b].Size)
		}
	}
	return size
}

// leaveBehind drops from a plan the cold blocks that lead to no loop that went round more than rare times.
// If one runs after all, the call ends in the original, which costs a short stretch of old code.
func leaveBehind(plan *emit.Plan, rare uint64) {
	g := plan.Graph
	into := make([][]int32, len(g.Blocks)) // edges
	for i, e := range g.Edges {
		if e.From != lift.Outside && e.To > 0 { // the entry is a way back to the copy
			into[e.To] = append(into[e.To], int32(i))
		}
	}
	kept := make([]bool, len(g.Blocks))
	if plan.EdgeCounts != nil {
		kept = leadToHotLoops(plan, into, rare)
	}
	for _, b := range plan.Hot {
		kept[b] = true
	}
	for _, e := range g.Edges {
		if insidePatch := e.Addr > g.Patch && e.Addr < g.Patch+amd64.LongJumpLen; e.To != lift.Outside && (e.Kind == lift.Enter || insidePatch) {
			kept[e.To] = true
		}
	}
	for b, block := range g.Blocks {
		if kept[b] && block.Dispatch >= 0 {
			// From a table's load to its jump, a register holds a private entry, which the original must not see.
			for on := int32(b); on != lift.Outside; on = straightOn(g, on) {
				kept[on] = true
			}
		}
	}
	for _, e := range g.Edges {
		if e.Kind == lift.ToTable && kept[e.From] {
			kept[e.To] = true
		}
	}
	if len(g.Dispatches) > 0 && slices.ContainsFunc(g.Edges, func(e lift.Edge) bool { return e.Kind == lift.Land && kept[e.To] }) {
		return // the proof of a table's address may go through a call that would stay behind
	}
	reached := reachedThrough(g, kept)
	left := func(b int) bool { return !reached[b] }
	plan.Hot, plan.Cold = slices.DeleteFunc(plan.Hot, left), slices.DeleteFunc(plan.Cold, left)
}

// reachedThrough marks the kept blocks that can be reached from outside by kept blocks alone.
func reachedThrough(g *lift.Graph, kept []bool) []bool {
	reached := make([]bool, len(g.Blocks))
	var work []int32
	follow := func(edges []lift.Edge) {
		for _, e := range edges {
			if e.To != lift.Outside && kept[e.To] && !reached[e.To] {
				reached[e.To], work = true, append(work, e.To)
			}
		}
	}
	for follow(g.Edges[:g.Blocks[0].FirstEdge]); len(work) > 0; work = work[1:] {
		first, end := g.Out(work[0])
		follow(g.Edges[first:end])
	}
	return reached
}

// straightOn returns the next block on the way to an indirect jump, or lift.Outside after that.
func straightOn(g *lift.Graph, block int32) int32 {
	first, end := g.DirectOut(block)
	for _, e := range g.Edges[first:end] {
		if e.Kind == lift.Fall || e.Kind == lift.Taken {
			return e.To
		}
	}
	return lift.Outside
}

// leadToHotLoops marks the blocks from which some path leads to a cycle of edges that each ran more than rare times.
func leadToHotLoops(plan *emit.Plan, into [][]int32, rare uint64) []bool {
	edges := plan.Graph.Edges
	ways := make([]int, len(into)) // such edges, from each block to those not yet peeled off
	for _, list := range into {
		for _, e := range list {
			if plan.EdgeCounts[e] > rare {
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
		if plan.EdgeCounts[e] <= rare {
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
