package cfg_test

import (
	"fmt"
	"log"
	"os"

	"github.com/temper-opt/temper/cfg"
)

// loop is an entry, a header, a body that goes back to it, and an exit.
func loop() *cfg.Graph {
	return &cfg.Graph{
		Blocks: make([]cfg.Block, 4),
		Edges:  []cfg.Edge{{From: 0, To: 1}, {From: 1, To: 2}, {From: 2, To: 1}, {From: 1, To: 3}},
	}
}

func ExampleGraph_Dominators() {
	g := loop()
	fmt.Println("dominators:", g.Dominators().Parent)
	fmt.Println("post-dominators:", g.PostDominators().Parent)
	// Output:
	// dominators: [-1 0 1 1]
	// post-dominators: [1 3 1 -1]
}

func ExampleGraph_Loops() {
	forest := loop().Loops()
	fmt.Printf("%+v %v\n", forest.Loops, forest.Innermost)
	// Output: [{Header:1 Parent:-1 Depth:1 Irreducible:false}] [-1 0 0 -1]
}

func ExampleGraph_WriteDOT() {
	var g cfg.Graph
	err := g.UnmarshalJSON([]byte(`{
		"name": "f",
		"blocks": [{"size": 12, "count": 100}, {"size": 4}],
		"edges": [{"from": 0, "to": 1, "count": 90}]
	}`))
	if err == nil {
		err = g.WriteDOT(os.Stdout)
	}
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// digraph "f" {
	//   label="f"; labelloc=t;
	//   node [shape=box, style=filled];
	//   b0 [label="0 (12 bytes)\n100", fillcolor="0 0.60 1"];
	//   b1 [label="1 (4 bytes)\n?", fillcolor="0 0.00 1"];
	//   b0 -> b1 [label="90", penwidth=3.7];
	// }
}
