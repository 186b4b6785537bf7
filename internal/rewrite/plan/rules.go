package plan

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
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

// closeOver returns the blocks that a copy has, given those that are wanted in it. It adds what must not stay behind,
// and drops what no way through the copy reaches, since nothing can be proved about dead code.
// It reports false if the function must be copied whole.
func closeOver(arch *isa.Arch, g *lift.Graph, wanted []bool) (copied []bool, ok bool) {
	kept := slices.Clone(wanted)
	for _, e := range g.Edges {
		// The patch overwrites these bytes of the original, so they cannot run there.
		insidePatch := e.Addr > g.Patch && e.Addr < g.Patch+arch.PatchLen
		if e.To != lift.Outside && (e.Kind == lift.Enter || insidePatch) {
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
	keepsLandingPad := slices.ContainsFunc(g.Edges, func(e lift.Edge) bool { return e.Kind == lift.Land && kept[e.To] })
	if len(g.Dispatches) > 0 && keepsLandingPad {
		return nil, false // the proof of a table's address may go through a call that would stay behind
	}
	return reachedThrough(g, kept), true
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
func reachedThrough(g *lift.Graph, kept []bool) []bool {
	reached := make([]bool, len(g.Blocks))
	var work []int32
	follow := func(edges []lift.Edge) {
		for _, e := range edges {
			if e.To != lift.Outside && kept[e.To] && !reached[e.To] {
				reached[e.To] = true
				work = append(work, e.To)
			}
		}
	}
	follow(g.Edges[:g.Blocks[0].FirstEdge])
	for ; len(work) > 0; work = work[1:] {
		first, end := g.Out(work[0])
		follow(g.Edges[first:end])
	}
	return reached
}

// mayRepeatBlocks reports whether a block may appear twice in a function's copy. A tracer knows one address a probe.
func mayRepeatBlocks(program *lift.Program, f *lift.Function) bool { return !program.HasProbes(f) }

// mayBeInlined reports whether the start of a function may stand in place of a call, and then enter the function's copy
// in its middle. The proof of a jump table holds only for the ways from the entry.
func mayBeInlined(program *lift.Program, g *lift.Graph) bool {
	f := g.Function
	return f.Go == nil && len(g.Tables) == 0 && !program.HasProbes(f) && !program.HasExceptionTable(f)
}

// mayInlineInto reports whether a function's copy may hold another's code. Go's tables could not describe that.
func mayInlineInto(f *lift.Function) bool { return f.Go == nil }

// needsNoFrame reports whether a block only computes, branches or returns, in the registers that a call may change.
// An instruction that can crash needs the frame, since the report must show both the function and its caller.
func needsNoFrame(program *lift.Program, b *lift.Block) bool {
	if b.MayStop || b.Ending == lift.BranchesFixed {
		return false
	}
	for _, in := range program.Instructions(b) {
		if !in.Flow.Direct() && !in.Has(isa.PlainReturn) && !onlyComputes(program.Arch, in) {
			return false
		}
	}
	return true
}

func onlyComputes(arch *isa.Arch, in *decode.Inst) bool {
	if in.Flow != isa.Next || !in.Has(isa.CannotFault) {
		return false
	}
	effects := in.Effects()
	return !effects.Reads.Has(arch.StackPointer) && effects.Writes&^arch.CallerSaved == 0
}
