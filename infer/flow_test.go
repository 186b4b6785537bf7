package infer_test

import (
	"testing"

	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
)

func TestFlow(t *testing.T) {
	const diamond = "0>1 0>2 1>3 2>3"
	sample := infer.FlowOptions{Costs: infer.SampleCosts()}
	stale := infer.FlowOptions{Costs: infer.StaleCosts(), NoRebalance: true}
	for _, c := range []struct {
		name, blocks, edges string
		opts                infer.FlowOptions
		want                string
	}{
		{name: "nothing ran", blocks: "0 ? 0 ?", edges: diamond, want: "[0 0 0 0] [0 0 0 0]"},
		{name: "one block", blocks: "7", want: "[7] []"},
		{name: "unknown arm", blocks: "100 30 ? 100", edges: diamond, want: "[100 30 70 100] [30 70 30 70]"},
		{name: "arms share a rise", blocks: "100 10 30 100", edges: diamond, want: "[100 40 60 100] [40 60 40 60]"},
		{name: "arms share a fall", blocks: "100 90 70 100", edges: diamond, want: "[100 60 40 100] [60 40 60 40]"},
		{
			name: "an arm falls no lower than zero", blocks: "20 5 95 20", edges: diamond,
			want: "[20 0 20 20] [0 20 0 20]",
		},
		{
			name: "sharing alone splits a switch", blocks: "90 ? ? ? 90", edges: "0>1 0>2 0>3 1>4 2>4 3>4",
			opts: infer.FlowOptions{NoRebalance: true}, want: "[90 30 30 30 90] [30 30 30 30 30 30]",
		},
		{
			name: "no sharing", blocks: "100 ? ? 100", edges: diamond,
			opts: infer.FlowOptions{NoEvenSharing: true, NoRebalance: true}, want: "[100 100 0 100] [100 0 100 0]",
		},
		{
			name: "fall-throughs are cheaper", blocks: "100 ? ? 100", edges: "0>1 1>2 1>3 2>3",
			opts: stale, want: "[100 100 100 100] [100 100 0 100]",
		},
		{
			name: "rebalancing overrides cost", blocks: "100 ? ? 100", edges: "0>1 1>2 1>3 2>3",
			opts: infer.FlowOptions{Costs: infer.StaleCosts()}, want: "[100 100 50 100] [100 50 50 50]",
		},
		{
			name: "even at each branch", blocks: "80 ? ? ? 80", edges: "0>1 0>3 1>2 1>3 2>4 3>4",
			want: "[80 40 20 60 80] [40 40 20 20 20 60]",
		},
		{name: "unknown exits", blocks: "10 ? ?", edges: "0>1 0>2", want: "[10 5 5] [5 5]"},
		{name: "parallel edges", blocks: "10 10", edges: "0>1 0>1", want: "[10 10] [5 5]"},
		{name: "unlikely block", blocks: "10 ?! ? 10", edges: diamond, want: "[10 0 10 10] [0 10 0 10]"},
		{name: "unlikely edge", blocks: "10 ? ? 10", edges: "0>1! 0>2 1>3 2>3", want: "[10 0 10 10] [0 10 0 10]"},
		{name: "landing pad of a return", blocks: "10x ?", edges: "0>1!", want: "[10 0] [0]"},
		{name: "measured exceptions", blocks: "10x ?", edges: "0>1=3!", want: "[10 3] [3]"},
		{name: "self-loop", blocks: "1 50 1", edges: "0>1 1>1 1>2", want: "[1 50 1] [1 49 1]"},
		{name: "no invented loop", blocks: "9 ? ? 9", edges: "0>1 1>2 2>1 2>3", want: "[9 9 9 9] [9 9 0 9]"},
		{name: "entry with a predecessor", blocks: "50 45 5", edges: "0>1 1>0 0>2", want: "[50 45 5] [45 45 5]"},
		{name: "unreachable blocks", blocks: "5 5 9 9", edges: "0>1 2>3=9 3>2=9 3>1", want: "[5 5 0 0] [5 0 0 0]"},
		{name: "known entry is at least 1", blocks: "0 3", edges: "0>1", want: "[1 1] [1]"},
		{name: "island", blocks: "? 50 ?", edges: "0>1=0 1>1=50 1>2=0", want: "[1 51 1] [1 50 1]"},
		{
			name: "island left alone", blocks: "? 50 ?", edges: "0>1=0 1>1=50 1>2=0",
			opts: infer.FlowOptions{NoJoinIslands: true}, want: "[0 50 0] [0 50 0]",
		},
		{
			name: "island avoids unlikely jumps", blocks: "9 0 50 9", edges: "0>2=0! 0>1=0 1>2=0 2>2=50 2>3=0 0>3=9",
			want: "[10 1 51 10] [0 1 1 50 1 9]",
		},
		{
			name: "island is reached along the hotter arm", blocks: "9 2 7 9 50 9",
			edges: "0>1=2 0>2=7 1>3=2 2>3=7 3>4=0 4>4=50 4>5=0 3>5=9", want: "[10 2 8 10 51 10] [2 8 2 8 1 50 1 9]",
		},
		{name: "endless loop", blocks: "1 500 500", edges: "0>1 1>2 2>1", want: "[1 500 500] [1 500 499]"},
		{name: "endless loop beside an exit", blocks: "4 3 500", edges: "0>1 0>2 2>2", want: "[4 3 500] [3 1 499]"},
		{name: "cold endless loop", blocks: "4 ? ?", edges: "0>1 0>2 2>2", want: "[4 4 0] [4 0 0]"},
		{
			name: "free edges change only when they must", blocks: "10 ? ? 10", edges: "0>1=9 0>2=1 1>3 2>3",
			opts: sample, want: "[10 9 1 10] [9 1 9 1]",
		},
		{
			name: "huge counts stay exact", blocks: "9223372036854775806 ? ? ?", edges: diamond,
			want: "[9223372036854775806 4611686018427387903 4611686018427387903 9223372036854775806] " +
				"[4611686018427387903 4611686018427387903 4611686018427387903 4611686018427387903]",
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			g := graphtest.Parse(t, c.blocks, c.edges)
			if err := infer.Flow(g, c.opts); err != nil {
				t.Fatal(err)
			}
			if got := graphtest.Counts(g); got != c.want {
				t.Errorf("got  %s\nwant %s", got, c.want)
			}
		})
	}
}

func TestFlowRefusesBadInput(t *testing.T) {
	for _, c := range []struct {
		edges string
		costs infer.Costs
		want  string
	}{
		{"0>2", infer.Costs{}, "edges[0].to is block 2, which does not exist"},
		{"0>1", infer.Costs{JumpUp: -1}, "cost JumpUp is -1, and must be between 0 and 2^30"},
		{"0>1", infer.Costs{EntryDown: 1<<30 + 1}, "cost EntryDown is 1073741825, and must be between 0 and 2^30"},
	} {
		g := graphtest.Parse(t, "5 ?", c.edges)
		if err := infer.Flow(g, infer.FlowOptions{Costs: c.costs}); err == nil || err.Error() != c.want {
			t.Errorf("got %v, want %s", err, c.want)
		}
		if g.Blocks[1].Count.Known {
			t.Errorf("%s: the graph was changed", c.want)
		}
	}
}
