package infer_test

import (
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
)

func TestPropagate(t *testing.T) {
	const diamond, loop = "0>1 0>2 1>3 2>3", "0>1 1>2 2>1 2>3"
	none := infer.PropagateOptions{Propagation: infer.PropagationNone}
	basic := infer.PropagateOptions{Propagation: infer.PropagationBasic}
	twice := infer.PropagateOptions{Propagation: infer.PropagationBasic, MaxIterations: 2}
	for _, c := range []struct {
		name, blocks, edges string
		opts                infer.PropagateOptions
		wantBlocks, want    string
	}{
		{"none", "100 30 ? ?", diamond, none, "100 30 ? ?", diamond},
		{"one unknown edge", "100 30 ? ?", diamond, basic, "100 30 70 100", "0>1=30 0>2=70 1>3=30 2>3=70"},
		{"many successors", "100 10 20 ?", "0>1 0>2 0>3", basic, "100 10 20 70", "0>1=10 0>2=20 0>3=70"},
		{"nothing follows", "100 ? ? ?", diamond, basic, "100 ? ? ?", diamond},
		{"a zero is known", "0 ? ? ?", diamond, basic, "0 0 0 0", "0>1=0 0>2=0 1>3=0 2>3=0"},
		{"no count is negative", "10 30 ? ?", diamond, basic, "10 30 0 30", "0>1=30 0>2=0 1>3=30 2>3=0"},
		{"self-loop", "5 50 ?", "0>1 1>1 1>2", basic, "5 50 5", "0>1=5 1>1=45 1>2=5"},
		{"the entry is also entered", "? 7x", "0>1 1>0=3", basic, "7 7x", "0>1=7 1>0=3"},
		{"an exit is also left", "9x ?", "0>1", basic, "9x ?", "0>1"},
		{"a sum saturates", "? ?", "0>1=0x8000000000000000 0>1=0x8000000000000000", basic,
			"0xffffffffffffffff 0xffffffffffffffff", "0>1=0x8000000000000000 0>1=0x8000000000000000"},
		{"iteration limit", "? ? ? 4", "0>1 1>2 2>3", twice, "? ? 4 4", "0>1 1>2=4 2>3=4"},
		{"equally often", "100 ? ? ?", diamond, infer.PropagateOptions{}, "100 ? ? 100", diamond},
		{"the highest of a class", "100 ? ? 120", diamond, infer.PropagateOptions{}, "120 ? ? 120", diamond},
		{"not across a loop", "10 ? ? ?", loop, infer.PropagateOptions{}, "10 ? ? 10", "0>1=10 1>2 2>1 2>3=10"},
		{"in an endless loop", "? 80 ? ? ?", "0>1 1>2 1>3 2>4 3>4 4>1", infer.PropagateOptions{},
			"0 80 ? ? 80", "0>1=0 1>2 1>3 2>4 3>4 4>1=80"},
	} {
		g := graphtest.Parse(t, c.blocks, c.edges)
		err := infer.Propagate(g, c.opts)
		got, _ := g.MarshalJSON()
		want, _ := graphtest.Parse(t, c.wantBlocks, c.want).MarshalJSON()
		if err != nil || string(got) != string(want) {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, want)
		}
	}
}

func TestBasicPropagationFindsOnlyTrueCounts(t *testing.T) {
	found := 0
	for seed := range graphtest.Trials(2000) {
		r := rand.New(rand.NewPCG(seed, 9))
		truth := inferred(t, graphtest.Random(r, 12, 20, func() uint64 { return r.Uint64N(100) }), infer.FlowOptions{})
		g := graphtest.Clone(truth)
		var hidden, wanted []*cfg.Count
		for i := range g.Blocks {
			g.Blocks[i].Exit = g.Blocks[i].Exit || graphtest.InEndlessLoop(truth, i)
			if r.IntN(2) == 0 {
				hidden = append(hidden, &g.Blocks[i].Count)
				wanted = append(wanted, &truth.Blocks[i].Count)
			}
		}
		for i := range g.Edges {
			if r.IntN(2) == 0 {
				hidden = append(hidden, &g.Edges[i].Count)
				wanted = append(wanted, &truth.Edges[i].Count)
			}
		}
		for _, c := range hidden {
			*c = cfg.Count{}
		}
		if err := infer.Propagate(g, infer.PropagateOptions{Propagation: infer.PropagationBasic}); err != nil {
			t.Fatal(err)
		}
		for i, c := range hidden {
			if c.Known && *c != *wanted[i] {
				t.Fatalf("seed %d: got %s, want %s", seed, graphtest.Counts(g), graphtest.Counts(truth))
			} else if c.Value > 0 {
				found++
			}
		}
	}
	if found < int(graphtest.Trials(2000)) {
		t.Errorf("only %d positive counts were found", found)
	}
}
