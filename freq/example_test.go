package freq_test

import (
	"fmt"
	"log"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
)

// search is a loop that goes round about 100 times, and once in a while fails.
func search() *cfg.Graph {
	return &cfg.Graph{
		Blocks: make([]cfg.Block, 4),
		Edges: []cfg.Edge{
			{From: 0, To: 1, Count: cfg.Known(100)},
			{From: 1, To: 1, Count: cfg.Known(9900)},
			{From: 1, To: 2, Count: cfg.Known(98)},
			{From: 1, To: 3, Count: cfg.Known(2)},
		},
	}
}

func ExampleFrequencies() {
	frequencies, err := freq.Frequencies(search())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", frequencies)
	// Output: [1.00 100.00 0.98 0.02]
}

// Both ways out are rare beside the way round, but one is the loop's main exit.
func ExampleCold() {
	cold, err := freq.Cold(search(), freq.ColdOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(cold)
	// Output: [false false false true]
}
