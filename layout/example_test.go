package layout_test

import (
	"fmt"
	"log"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/layout"
)

// An error path that never ran stands between the entry and the rest.
func ExampleBlocks() {
	g := &cfg.Graph{
		Blocks: []cfg.Block{
			{Size: 16, Count: cfg.Known(100)},
			{Size: 256, Count: cfg.Known(0)},
			{Size: 24, Count: cfg.Known(100)},
		},
		Edges: []cfg.Edge{
			{From: 0, To: 1, Count: cfg.Known(0)},
			{From: 0, To: 2, Count: cfg.Known(100)},
		},
	}
	order, err := layout.Blocks(g, layout.BlockOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("score:", layout.Score(g, []int{0, 1, 2}), "to", layout.Score(g, order))
	hot, cold := layout.Split(g, order)
	fmt.Println("hot:", hot, "cold:", cold)
	// Output:
	// score: 7.5 to 100
	// hot: [0 2] cold: [1]
}

func ExampleFunctions() {
	g := &layout.CallGraph{
		Functions: []layout.Function{{Size: 64, Count: 900}, {Size: 4000}, {Size: 200, Count: 1000}},
		Calls:     []layout.Call{{From: 2, To: 0, Offset: 180, Count: 900}},
	}
	order, err := layout.Functions(g, layout.FunctionOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(order)
	// Output: [2 0 1]
}

// Greed takes the hottest edge, although the two that it rules out are worth more.
func ExampleChains() {
	g := &cfg.Graph{
		Blocks: make([]cfg.Block, 3),
		Edges: []cfg.Edge{
			{From: 0, To: 2, Count: cfg.Known(10)},
			{From: 0, To: 1, Count: cfg.Known(9)},
			{From: 1, To: 2, Count: cfg.Known(9)},
		},
	}
	for _, clustering := range layout.Clusterings() {
		order, err := layout.Blocks(g, layout.BlockOptions{Order: layout.BlocksNormal, Clustering: clustering})
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(clustering, layout.Chains(g, order), layout.FallThrough(g, order))
	}
	// Output:
	// pettis-hansen [[0 2] [1]] 10
	// min-branch [[0 1 2]] 18
}
