package infer

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/graphtest"
)

// optimalityFault checks the proof that a flow is the cheapest: it is conserved, and no change has a negative reduced
// cost.
func optimalityFault(net *network) string {
	balance := make([]big.Int, net.nodes)
	for i := range net.arcs {
		a := &net.arcs[i]
		amount, slope := new(big.Int).SetUint64(a.flow), net.potential[a.to]-net.potential[a.from]
		balance[a.from].Sub(&balance[a.from], amount)
		balance[a.to].Add(&balance[a.to], amount)
		up, roomUp := a.raising()
		down, roomDown := a.lowering()
		if a.flow < a.lowerBound || a.flow > maxFlow || roomUp > 0 && up < slope || roomDown > 0 && down < -slope {
			return "an arc has the wrong flow for its potentials"
		}
	}
	for i := range balance {
		if balance[i].Sign() != 0 {
			return "the flow is not conserved"
		}
	}
	return ""
}

func TestStructuredSolverProvesItsAnswer(t *testing.T) {
	solved := uint64(0)
	for seed := range graphtest.Trials(20000) {
		r := rand.New(rand.NewPCG(seed, 8))
		value := []func() uint64{
			func() uint64 { return r.Uint64N(3) },
			func() uint64 { return r.Uint64N(1000) },
			func() uint64 { return math.MaxUint64 >> r.IntN(3) },
		}[seed%3]
		g := graphtest.Random(r, 12, 15, value)
		if seed%50 == 0 {
			g = graphtest.ExactFlow(r, []string{"diamonds", "loops", "switch"}[r.IntN(3)], 300)
			for i := range g.Blocks {
				g.Blocks[i].Count.Value = value()
			}
		}
		s, costs := newTopology(g), []Costs{SampleCosts(), StaleCosts()}[r.IntN(2)]
		if !s.ran() {
			continue
		}
		net := newNetwork(s, &costs)
		net.potential = make([]int64, net.nodes)
		if !net.solveStructured() {
			if seed%50 == 0 {
				t.Fatalf("seed %d: a structured graph is not taken apart", seed)
			}
			continue
		}
		solved++
		if fault := optimalityFault(net); fault != "" {
			text, _ := g.MarshalJSON()
			t.Fatalf("seed %d: %s in %.2000s", seed, fault, text)
		}
	}
	if solved < graphtest.Trials(5000) {
		t.Errorf("only %d graphs were series-parallel", solved)
	}
}
