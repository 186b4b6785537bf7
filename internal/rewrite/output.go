package rewrite

import (
	"fmt"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/link"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/layout"
)

// Output is a rewritten program.
type Output struct {
	File []byte
	// Copies describes the copied functions of an optimized program, in the order in which they were given.
	Copies []Copy
	// LeftOut has the functions that ran, and whose copies would save too little for their size.
	LeftOut []*lift.Function
	// SpentBytes is how much of a budget the copies took, by the estimates that [plan.Select] goes by.
	SpentBytes uint64
	Calls      plan.ChangedCalls
	// Counters says where a counting copy keeps its counts.
	Counters *counts.Layout
	Debug    link.DebugInfo
	// LayoutWarnings say where the layout is not the one that was asked for.
	LayoutWarnings []string
}

// Copy describes the copy of one function.
type Copy struct {
	Graph *lift.Graph
	// Counts is nil if the function did not run.
	Counts *attach.Counts
	// Hot and Cold list the blocks that were copied. The others stay in the original.
	Hot, Cold []int
	// KeepsEntry says that calls through a pointer run the original.
	KeepsEntry bool
	// TakenBranches is how often the function's code takes a branch, by the counts: in its copy, or inlined.
	TakenBranches uint64
}

func describeCopies(plans []plan.Plan, copies []*emit.Copy) []Copy {
	described := make([]Copy, len(plans))
	for i, p := range plans {
		described[i] = Copy{
			Graph: p.Own.Graph, Counts: p.Own.Counts,
			Hot: p.OwnBlocksIn(plan.HotArea), Cold: p.OwnBlocksIn(plan.ColdArea),
			KeepsEntry: p.KeepsEntry, TakenBranches: copies[i].TakenBranches,
		}
	}
	addInlinedBranches(described, copies)
	return described
}

// addInlinedBranches counts the branches of inlined code to the function whose code that is.
func addInlinedBranches(described []Copy, copies []*emit.Copy) {
	inlined := map[*lift.Function]uint64{}
	for _, c := range copies {
		for f, taken := range c.InlinedBranches {
			inlined[f] += taken
		}
	}
	for i := range described {
		described[i].TakenBranches += inlined[described[i].Graph.Function]
	}
}

// layoutWarnings says how many functions were too large for the optimal order.
func layoutWarnings(tooLarge int) []string {
	if tooLarge == 0 {
		return nil
	}
	const warning = "ext-tsp stands in for optimal in %d of the functions, which have more than %d hot blocks"
	return []string{fmt.Sprintf(warning, tooLarge, layout.MaxOptimalBlocks)}
}
