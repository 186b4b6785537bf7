package infer_test

import (
	"fmt"
	"log"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/infer"
)

// An if-else in which the samples missed the else arm, and undercounted the join.
func ExampleFlow() {
	g := &cfg.Graph{
		Blocks: []cfg.Block{
			{Count: cfg.Known(100)}, {Count: cfg.Known(30)}, {}, {Count: cfg.Known(90)}, {Count: cfg.Known(100)},
		},
		Edges: []cfg.Edge{{From: 0, To: 1}, {From: 0, To: 2}, {From: 1, To: 3}, {From: 2, To: 3}, {From: 3, To: 4}},
	}
	if err := infer.Flow(g, infer.FlowOptions{}); err != nil {
		log.Fatal(err)
	}
	for _, e := range g.Edges {
		fmt.Printf("%d -> %d: %d\n", e.From, e.To, e.Count.Value)
	}
	// Output:
	// 0 -> 1: 30
	// 0 -> 2: 70
	// 1 -> 3: 30
	// 2 -> 3: 70
	// 3 -> 4: 100
}

// A loop whose header and exit were measured.
func ExamplePropagate() {
	g := &cfg.Graph{
		Blocks: []cfg.Block{{}, {Count: cfg.Known(110)}, {}, {Count: cfg.Known(10)}},
		Edges:  []cfg.Edge{{From: 0, To: 1}, {From: 1, To: 2}, {From: 2, To: 1}, {From: 1, To: 3}},
	}
	if err := infer.Propagate(g, infer.PropagateOptions{}); err != nil {
		log.Fatal(err)
	}
	fmt.Println("entry:", g.Blocks[0].Count.Value, "body:", g.Blocks[2].Count.Value)
	// Output: entry: 10 body: 100
}
