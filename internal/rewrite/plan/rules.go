package plan

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

// This file has the rules that a correct program depends on. The heuristics in the other files choose within them.

// inOnePiece returns the plan of a function whose copy must have all its blocks under one exception table, and must
// take every call.
func inOnePiece(p Plan) Plan {
	p.Hot = slices.Concat(p.Hot, p.Cold)
	p.Cold = nil
	p.KeepsEntry = false
	return p
}

// withExclusivesTogether returns an order in which the blocks of each exclusive sequence follow each other as in the
// original, at the place of the first that the plan names. A processor promises progress only to a short such loop.
func withExclusivesTogether(p *Plan) (hot, cold []int) {
	g := p.Graph
	if !slices.ContainsFunc(g.Edges, func(e lift.Edge) bool { return e.InExclusive }) {
		return p.Hot, p.Cold
	}
	sequences := groups.NewSets(len(g.Blocks))
	for _, e := range g.Edges {
		if e.InExclusive {
			sequences[sequences.Find(e.To)] = sequences.Find(e.From)
		}
	}
	members := groups.By(len(g.Blocks), len(g.Blocks), func(b int) int { return int(sequences.Find(int32(b))) })
	isPlaced := make([]bool, len(g.Blocks))
	gather := func(order []int) (gathered []int) {
		for _, block := range order {
			for _, member := range members.Of(int(sequences.Find(int32(block)))) {
				if !isPlaced[member] {
					isPlaced[member] = true
					gathered = append(gathered, int(member))
				}
			}
		}
		return gathered
	}
	hot = gather(p.Hot)
	return hot, gather(p.Cold)
}

// closeOver returns the blocks that a copy has, given those that are wanted in it. It adds what must not stay behind,
// and drops what no way through the copy reaches, since nothing can be proved about dead code.
// It reports false if the function must be copied whole.
func closeOver(arch *isa.Arch, p *Plan, wanted []bool) (copied []bool, ok bool) {
	g, kept := p.Graph, slices.Clone(wanted)
	for _, e := range g.Edges {
		if e.To == lift.Outside {
			continue
		}
		// The indirect call after a failed test may be the function's first instruction, which leads back to the test.
		followsTest := e.From != lift.Outside && p.Role(e.From).Kind == TestsTarget
		// A patch after a marker leads to the copy's entry, which would come back to it for ever.
		isPatched := isUnderPatch(arch, g, e.Addr) || g.Patch > g.Function.Addr && e.Addr == g.Patch
		if e.Kind == lift.Enter || isPatched || p.hasNoOriginal(e.To) || followsTest {
			kept[e.To] = true
		}
	}
	for _, block := range p.InnerEntries {
		kept[block] = kept[block] || isUnderPatch(arch, g, g.Blocks[block].Addr)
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
	keepsLandingPad := slices.ContainsFunc(g.Edges, func(e lift.Edge) bool { return e.Kind == lift.Land && kept[e.To] })
	if len(g.Dispatches) > 0 && keepsLandingPad {
		return nil, false // the proof of a table's address may go through a call that would stay behind
	}
	return reachedThrough(p, kept), true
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

// reachedThrough marks the kept blocks that can be reached from outside by kept blocks alone.
func reachedThrough(p *Plan, kept []bool) []bool {
	g := p.Graph
	reached := make([]bool, len(g.Blocks))
	var work []int32
	reach := func(block int32) {
		if block != lift.Outside && kept[block] && !reached[block] {
			reached[block] = true
			work = append(work, block)
		}
	}
	follow := func(edges []lift.Edge) {
		for _, e := range edges {
			reach(e.To)
		}
	}
	follow(g.Edges[:g.Blocks[0].FirstEdge])
	for _, block := range p.InnerEntries {
		reach(block)
	}
	for ; len(work) > 0; work = work[1:] {
		first, end := g.Out(work[0])
		follow(g.Edges[first:end])
	}
	return reached
}

// mayRepeatBlocks reports whether a block may appear twice in a function's copy. A tracer knows one address a probe.
func mayRepeatBlocks(program *lift.Program, f *lift.Function) bool { return !program.HasProbes(f) }

// mayRepeat reports whether a block may appear twice. A debugger that finishes an inlined call waits for it at its one
// return address, to which the exits lead too.
func (p *Plan) mayRepeat(block int32) bool {
	role := p.Role(block)
	b := &p.Graph.Blocks[block]
	return b.Ending != lift.BranchesFixed && !b.InExclusive && role.Kind != ClosesFrame && !role.isExit()
}

// mayPadBefore reports whether padding before a block can have the block's origin. That is not so for the parts of
// an inlined or promoted call. Nor may it lengthen an exclusive sequence.
func (p *Plan) mayPadBefore(block int32) bool {
	return p.Role(block).Kind == Code && !p.Graph.Blocks[block].InExclusive
}

// isUnderPatch reports whether the patch overwrites the original's instruction at addr, so that it cannot run there.
func isUnderPatch(arch *isa.Arch, g *lift.Graph, addr uint64) bool {
	return addr > g.Patch && addr < g.Patch+arch.PatchLen
}

// hasNoOriginal reports whether control cannot go to the original in place of a block.
func (p *Plan) hasNoOriginal(block int32) bool {
	role := p.Role(block)
	return role.Kind != Code || role.Context != origin.NoContext
}
