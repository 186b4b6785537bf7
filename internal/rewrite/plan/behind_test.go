package plan

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/rewrite/emit"
)

func TestOnlyColdBlocksThatLeadToNoHotLoopStayBehind(t *testing.T) {
	t.Parallel()
	// Blocks 0 to 2 ran, and 1 is a loop. Block 3 starts inside the patch, 4 and 5 lead back into the loop,
	// 6 leads to the end, 7 to the entry, and 8 is a loop that never ran.
	plan := emit.Plan{Graph: &lift.Graph{Patch: 0x100, Blocks: make([]lift.Block, 9)}, Hot: []int{0, 1, 2}, Cold: []int{3, 4, 5, 6, 7, 8}}
	for _, e := range []struct {
		from, to    int32
		addr, count uint64
	}{
		{lift.Outside, 0, 0x100, 1}, {0, 1, 0x110, 1}, {0, 3, 0x104, 0}, {1, 1, 0x110, 9}, {1, 2, 0x120, 1}, {1, 4, 0x140, 0}, {1, 6, 0x160, 0},
		{2, 7, 0x170, 0}, {2, 8, 0x180, 0}, {4, 5, 0x150, 0}, {5, 1, 0x110, 0}, {6, 2, 0x120, 0}, {7, 0, 0x100, 0}, {8, 8, 0x180, 0},
	} {
		plan.Graph.Edges = append(plan.Graph.Edges, lift.Edge{From: e.from, To: e.to, Addr: e.addr, Kind: lift.Taken})
		plan.EdgeCounts = append(plan.EdgeCounts, e.count)
	}
	for b := range plan.Graph.Blocks {
		plan.Graph.Blocks[b] = lift.Block{Dispatch: -1, FirstEdge: int32(len(plan.Graph.Edges))}
		if i := slices.IndexFunc(plan.Graph.Edges, func(e lift.Edge) bool { return int(e.From) >= b }); i >= 0 {
			plan.Graph.Blocks[b].FirstEdge = int32(i)
		}
	}
	if leaveBehind(&plan, 8); !slices.Equal(plan.Cold, []int{3, 4, 5}) {
		t.Errorf("the cold blocks that are copied are %v, want 3, 4 and 5", plan.Cold)
	}
	if leaveBehind(&plan, 9); !slices.Equal(plan.Cold, []int{3}) {
		t.Errorf("when the loop is rare, the cold blocks that are copied are %v, want 3", plan.Cold)
	}
}
