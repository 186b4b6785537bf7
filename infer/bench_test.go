package infer_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/infer"
)

// exactFlow returns a conserved graph of about n blocks: a row of diamonds, a nest of loops or one switch.
func exactFlow(r *rand.Rand, shape string, n int) *cfg.Graph {
	const calls = 100_000
	g := &cfg.Graph{Blocks: make([]cfg.Block, n/3*3+1)}
	last := len(g.Blocks) - 1
	link := func(from, to int, count uint64) {
		g.Edges = append(g.Edges, cfg.Edge{From: from, To: to, Count: cfg.Known(count)})
		g.Blocks[to].Count = cfg.Known(g.Blocks[to].Count.Value + count)
	}
	g.Blocks[0].Count = cfg.Known(calls)
	switch shape {
	case "diamonds":
		for b := 0; b < last; b += 3 {
			taken := r.Uint64N(calls)
			link(b, b+1, taken)
			link(b, b+2, calls-taken)
			link(b+1, b+3, taken)
			link(b+2, b+3, calls-taken)
		}
	case "loops":
		again := make([]uint64, len(g.Blocks))
		for b := range last {
			link(b, b+1, g.Blocks[b].Count.Value-again[b])
			if head := b + 1; head < last-head {
				again[last-head] = r.Uint64N(calls)
				link(last-head, head, again[last-head])
			}
		}
	case "switch":
		for b := 1; b < last; b++ {
			count := r.Uint64N(calls)
			link(0, b, count)
			link(b, last, count)
		}
		g.Blocks[0].Count = g.Blocks[last].Count
	}
	return g
}

// blur damages a count as a kind of profile would.
func blur(r *rand.Rand, profile string, c cfg.Count) cfg.Count {
	switch {
	case profile == "lossy" && r.IntN(20) == 0:
		return cfg.Known(c.Value - r.Uint64N(c.Value/100+1))
	case profile == "stale" && r.IntN(10) < 3:
		return cfg.Count{}
	case profile == "stale" || profile == "sampled":
		return cfg.Known(c.Value - c.Value/10 + r.Uint64N(c.Value/5+1))
	}
	return c
}

func BenchmarkFlow(b *testing.B) {
	for _, shape := range []string{"diamonds", "loops", "switch"} {
		for _, profile := range []string{"exact", "lossy", "stale", "sampled"} {
			for _, n := range []int{10_000, 100_000} {
				b.Run(fmt.Sprintf("%s/%s/%d", shape, profile, n), func(b *testing.B) {
					r := rand.New(rand.NewPCG(1, 1))
					g := exactFlow(r, shape, n)
					for i := range g.Blocks {
						g.Blocks[i].Count = blur(r, profile, g.Blocks[i].Count)
					}
					for i := range g.Edges {
						g.Edges[i].Count = blur(r, profile, g.Edges[i].Count)
						if profile == "sampled" {
							g.Edges[i].Count = cfg.Count{}
						}
					}
					for b.Loop() {
						if err := infer.Flow(clone(g), infer.FlowOptions{}); err != nil {
							b.Fatal(err)
						}
					}
				})
			}
		}
	}
}
