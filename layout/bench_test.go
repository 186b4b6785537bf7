package layout_test

import (
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
	"github.com/temper-opt/temper/layout"
)

func BenchmarkBlocks(b *testing.B) {
	for _, opts := range []layout.BlockOptions{
		{Order: layout.BlocksExtTSP},
		{Order: layout.BlocksCache},
		{Order: layout.BlocksBranchPredictor, Clustering: layout.ClusteringMinBranch},
	} {
		b.Run(string(opts.Order), func(b *testing.B) {
			graphtest.AtScale(b, func(b *testing.B, g *cfg.Graph) {
				for b.Loop() {
					ordered(b, g, opts)
				}
			})
		})
	}
}

func BenchmarkFunctions(b *testing.B) {
	g := randomCallGraph(rand.New(rand.NewPCG(1, 1)), 50_000, 500_000)
	for _, name := range layout.FunctionOrders() {
		b.Run(string(name), func(b *testing.B) {
			for b.Loop() {
				orderedFunctions(b, g, name)
			}
		})
	}
}
