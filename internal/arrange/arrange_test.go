package arrange

import (
	"slices"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/attach"
	"github.com/temper-opt/temper/internal/lift"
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
	return g
}

func TestLostIncrementsAreRestoredAndZerosKept(t *testing.T) {
	g, counts := fork(), &attach.Counts{Blocks: known(90, 0, 1, 99, 100), Edges: known(90, 0, 1, 99, 0, 1, 99)}
	if err := Infer(g, counts); err != nil {
		t.Fatal(err)
	}
	if want := known(100, 0, 1, 99, 100); !slices.Equal(counts.Blocks, want) {
		t.Errorf("the blocks are %v, want %v", counts.Blocks, want)
	}
	plan, err := Blocks(g, counts, layout.BlockOptions{})
	if err != nil || !slices.Equal(plan.Hot, []int{0, 3, 4, 2}) || !slices.Equal(plan.Cold, []int{1}) {
		t.Errorf("hot %v, cold %v, %v", plan.Hot, plan.Cold, err)
	}
}
