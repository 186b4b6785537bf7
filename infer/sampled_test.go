package infer_test

import (
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
)

func withInstrs(g *cfg.Graph, instrs ...int) *cfg.Graph {
	for b := range g.Blocks {
		g.Blocks[b].Instrs = instrs[b%len(instrs)]
	}
	return g
}

func TestAutoTrustsLongBlocksMore(t *testing.T) {
	given := withInstrs(graphtest.Parse(t, "100 0 100 0 0", "0>1 1>2 2>3 3>4"), 40, 1, 40, 1, 1)
	g := inferred(t, given, infer.FlowOptions{})
	if n := g.Blocks[4].Count.Value; n < 80 || n > 100 {
		t.Errorf("got %s", graphtest.Counts(g))
	}
}

func TestAutoKeepsCountsThatAgree(t *testing.T) {
	g := inferred(t, withInstrs(graphtest.Parse(t, "100 30 70 100", "0>1 0>2 1>3 2>3"), 5), infer.FlowOptions{})
	if g.Edges[0].Count.Value != 30 || g.Edges[1].Count.Value != 70 {
		t.Errorf("got %s", graphtest.Counts(g))
	}
}

func TestAutoGivesAFlowOnAnyGraph(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	for range graphtest.Trials(3000) {
		given := graphtest.Random(r, 12, 20, func() uint64 { return r.Uint64() >> r.IntN(65) })
		given = withInstrs(given, 1+r.IntN(9), 1+r.IntN(30))
		for e := range given.Edges {
			given.Edges[e].Count = cfg.Count{}
		}
		if g := inferred(t, given, infer.FlowOptions{}); flowFault(g, true) != "" {
			t.Fatalf("%s gives %s: %s", graphtest.Counts(given), graphtest.Counts(g), flowFault(g, true))
		}
	}
}
