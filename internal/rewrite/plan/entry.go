package plan

import (
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/emit"
)

// isBrief reports whether a call through a pointer is better off in the original than with a jump to the copy:
// the function calls nothing, takes less than one branch there, and runs little beyond the cache line of its entry.
func isBrief(plan *emit.Plan, counts *attach.Counts) bool {
	const briefBytes = 64
	g, taken := plan.Graph, uint64(0)
	for _, b := range plan.Hot {
		if block := &g.Blocks[b]; block.MayStop || block.Addr+uint64(block.Len)-g.Function.Addr > briefBytes {
			return false
		}
	}
	for i, e := range g.Edges {
		if e.To >= 0 {
			taken += plan.EdgeCounts[i] * uint64(e.Jumps)
		}
	}
	return taken <= counts.Blocks[0].Value
}
