package infer_test

import (
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
)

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

func atScale(b *testing.B, method infer.Method) {
	for _, profile := range []string{"exact", "lossy", "stale", "sampled"} {
		b.Run(profile, func(b *testing.B) {
			graphtest.AtScale(b, func(b *testing.B, g *cfg.Graph) {
				r := rand.New(rand.NewPCG(2, 2))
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
					if err := infer.Counts(graphtest.Clone(g), infer.Options{Method: method}); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}

func BenchmarkFlow(b *testing.B)      { atScale(b, infer.MethodFlow) }
func BenchmarkPropagate(b *testing.B) { atScale(b, infer.MethodPropagate) }
