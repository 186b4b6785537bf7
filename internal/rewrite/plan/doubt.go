package plan

import (
	"slices"

	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/emit"
)

// evidentCount is how often a branch must have gone another way before a way that was never seen is, with 95%
// confidence, below the share at which an edge is cold.
const evidentCount = uint64(3 / freq.DefaultThreshold)

// keepDoubtfulHot moves to the end of the hot part the blocks whose zero is neither exact nor backed by enough evidence.
func keepDoubtfulHot(plan *emit.Plan, counts *attach.Counts) {
	g := plan.Graph
	if !slices.Contains(counts.Unseen, true) {
		return
	}
	kept := make([]bool, len(g.Blocks))
	work := slices.DeleteFunc(slices.Clone(plan.Hot), func(b int) bool { return counts.Blocks[b].Value >= evidentCount })
	for ; len(work) > 0; work = work[1:] {
		for edge, end := g.Out(int32(work[0])); edge < end; edge++ {
			if to := g.Edges[edge].To; to != lift.Outside && to != 0 && !kept[to] && counts.Unseen[to] && counts.Blocks[to].Value == 0 {
				kept[to], work = true, append(work, int(to))
			}
		}
	}
	for _, b := range plan.Cold {
		if kept[b] {
			plan.Hot = append(plan.Hot, b)
		}
	}
	plan.Cold = slices.DeleteFunc(plan.Cold, func(b int) bool { return kept[b] })
}
