package plan

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/layout"
)

func known(values ...uint64) (counts []cfg.Count) {
	for _, v := range values {
		counts = append(counts, cfg.Known(v))
	}
	return counts
}

// fork is an entry with three ways to one exit.
func fork() *lift.Graph {
	g := &lift.Graph{Function: &lift.Function{}, Blocks: slices.Repeat([]lift.Block{{Size: 8}}, 5)}
	for _, e := range [][2]int32{{lift.Outside, 0}, {0, 1}, {0, 2}, {0, 3}, {1, 4}, {2, 4}, {3, 4}} {
		g.Edges = append(g.Edges, lift.Edge{From: e[0], To: e[1]})
	}
	for b, first := range []int32{1, 4, 5, 6, 7} {
		g.Blocks[b].FirstEdge = first
	}
	return g
}

func TestZeroThatIsNotExactNeedsEvidenceToBeCold(t *testing.T) {
	for _, c := range []struct {
		runs  uint64
		zeros freq.ZeroCount
		cold  []int
	}{{99, freq.Conservative, []int{2}}, {100, freq.Conservative, []int{1, 2}}, {99, freq.Optimistic, []int{1, 2}}} {
		n := c.runs
		counts := &attach.Counts{Blocks: known(n, 0, 0, n, n), Edges: known(n, 0, 0, n, 0, 0, n), Unseen: []bool{1: true, 4: false}}
		plan, _, err := Blocks(fork(), counts, layout.BlockOptions{}, c.zeros)
		if err != nil || !slices.Equal(plan.Cold, c.cold) || len(plan.Hot)+len(plan.Cold) != 5 {
			t.Errorf("%s, after %d runs: hot %v, cold %v, %v", c.zeros, n, plan.Hot, plan.Cold, err)
		}
	}
}

func TestLostIncrementsAreRestoredAndZerosKept(t *testing.T) {
	g, counts := fork(), &attach.Counts{Blocks: known(90, 0, 1, 99, 100), Edges: known(90, 0, 1, 99, 0, 1, 99)}
	if err := Infer(g, counts, infer.Options{}); err != nil {
		t.Fatal(err)
	}
	if want := known(100, 0, 1, 99, 100); !slices.Equal(counts.Blocks, want) {
		t.Errorf("the blocks are %v, want %v", counts.Blocks, want)
	}
	plan, _, err := Blocks(g, counts, layout.BlockOptions{}, freq.Conservative)
	if err != nil || !slices.Equal(plan.Hot, []int{0, 3, 4, 2}) || !slices.Equal(plan.Cold, []int{1}) {
		t.Errorf("hot %v, cold %v, %v", plan.Hot, plan.Cold, err)
	}
}
