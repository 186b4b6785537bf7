package layout_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/layout"
)

// hotShape returns a graph of about n blocks that all ran: a row of diamonds, a nest of loops or one switch.
func hotShape(r *rand.Rand, shape string, n int) *cfg.Graph {
	g := &cfg.Graph{}
	last := n / 3 * 3
	for b := range last + 1 {
		g.Blocks = append(g.Blocks, cfg.Block{Size: 1 + r.IntN(40), Count: cfg.Known(1000)})
		count := 1 + r.Uint64N(999)
		switch {
		case b == last:
		case shape == "diamonds" && b%3 == 0:
			g.Edges = append(g.Edges,
				edge(b, b+1, count), edge(b, b+2, 1000-count), edge(b+1, b+3, count), edge(b+2, b+3, 1000-count))
		case shape == "loops":
			g.Edges = append(g.Edges, edge(b, b+1, 1000))
			if b > last/2 {
				g.Edges = append(g.Edges, edge(b, last-b, count))
			}
		case shape == "switch" && b > 0:
			g.Edges = append(g.Edges, edge(0, b, count), edge(b, last, count))
		}
	}
	return g
}

func BenchmarkExtTSP(b *testing.B) {
	for _, shape := range []string{"diamonds", "loops", "switch"} {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", shape, n), func(b *testing.B) {
				g := hotShape(rand.New(rand.NewPCG(1, 1)), shape, n)
				for b.Loop() {
					ordered(b, g, layout.BlockOptions{})
				}
			})
		}
	}
}

func BenchmarkCDSort(b *testing.B) {
	g := randomCallGraph(rand.New(rand.NewPCG(1, 1)), 50_000, 500_000)
	for b.Loop() {
		orderedFunctions(b, g, layout.FunctionsCDSort)
	}
}
