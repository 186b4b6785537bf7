package infer_test

import (
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
)

func TestFlowIsValidAfterAnyNumberOfRounds(t *testing.T) {
	stoppedEarly := 0
	for seed := range graphtest.Trials(3000) {
		r := rand.New(rand.NewPCG(seed, 7))
		given := graphtest.Random(r, 24, 40, func() uint64 { return r.Uint64() >> (seed % 3 * 27) })
		opts := infer.FlowOptions{Costs: randomCosts(r)}
		cheapest := inferred(t, given, opts)
		opts.MaxRounds = 1 + r.IntN(3)
		rough := inferred(t, given, opts)
		if fault := flowFault(rough, true); fault != "" {
			t.Fatalf("seed %d: %s in %s", seed, fault, graphtest.Counts(rough))
		}
		if graphtest.Counts(rough) != graphtest.Counts(cheapest) {
			stoppedEarly++
		}
		opts.MaxRounds = 1000
		if graphtest.Counts(inferred(t, given, opts)) != graphtest.Counts(cheapest) {
			t.Fatalf("seed %d: a limit that is not reached changes the result", seed)
		}
	}
	if stoppedEarly == 0 {
		t.Error("the limit never had an effect")
	}
}
