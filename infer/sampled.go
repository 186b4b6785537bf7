package infer

import (
	"math"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/base/portable"
)

// isSampled reports whether g has what samples give: no counts on its edges, and the lengths of its blocks.
func isSampled(g *cfg.Graph) bool {
	return !slices.ContainsFunc(g.Edges, func(e cfg.Edge) bool { return e.Count.Value > 0 }) &&
		slices.ContainsFunc(g.Blocks, func(b cfg.Block) bool { return b.Instrs > 0 || b.Size > 0 })
}

func (f counts) keepsBlocks(g *cfg.Graph) bool {
	for i, b := range g.Blocks {
		if b.Count.Known && b.Count.Value != f.block[i] {
			return false
		}
	}
	return true
}

func instructions(b *cfg.Block) float64 {
	const usualLength = 4
	if b.Instrs > 0 {
		return float64(b.Instrs)
	}
	return max(1, float64(b.Size)/usualLength)
}

// estimate sets f to the likeliest flow, unless the graph is beyond that method.
func (s *topology) estimate(f counts, opts *FlowOptions) {
	chain := fit.New(len(s.Blocks), s.edgePriors())
	if chain == nil {
		return
	}
	chain.Fit(s.observations())

	// The least change that makes whole numbers of it.
	rounded := *s
	rounded.Graph = &cfg.Graph{Blocks: slices.Clone(s.Blocks), Edges: slices.Clone(s.Edges)}
	round := func(count *cfg.Count, unlikely bool, estimate float64) {
		if !unlikely {
			*count = cfg.Known(portable.Uint64(min(math.Round(estimate), 0x1.8p63)))
		}
	}
	for b := range rounded.Blocks {
		round(&rounded.Blocks[b].Count, s.Blocks[b].Unlikely, chain.Block(b))
	}
	for e := range rounded.Edges {
		round(&rounded.Edges[e].Count, s.Edges[e].Unlikely, chain.Edge(e))
	}
	costs := StaleCosts()
	costs.ZeroBlockUp = costs.BlockUp
	rounded.repair(f, &costs, opts)
}

// observations turns counts back into samples. The least that any block drew is taken for one.
func (s *topology) observations() []fit.Observation {
	const onArrival, onEntry = 1, 8 // the time of the branch or call that leads to a block, in instructions
	unit := math.Inf(1)
	var sampled, exposed float64
	observed := make([]fit.Observation, len(s.Blocks)+1)
	for i := range s.Blocks {
		if b := &s.Blocks[i]; b.Count.Known {
			count, n := float64(b.Count.Value), instructions(b)
			o := fit.Observation{Samples: float64(count * n), Exposure: n + onArrival, Shape: 0.5 + float64(0.15*n)}
			if i == 0 {
				o.Exposure += onEntry
			}
			observed[i+1] = o
			sampled += o.Samples
			exposed += float64(count * o.Exposure)
			if count > 0 {
				unit = min(unit, o.Samples)
			}
		}
	}
	for i := range observed {
		observed[i].Samples /= unit
		observed[i].Exposure *= sampled / exposed / unit // keeps the scale of the counts
	}
	return observed
}

// edgePriors returns the edges with their priors, and then edges for the exits and the entry.
func (s *topology) edgePriors() []fit.Edge {
	// In samples. They are far below 1, since most branches always go the same way.
	const jump, fallThrough, never = 0.05, 0.2, 1e-6
	edges := make([]fit.Edge, 0, len(s.Edges)+2)
	for _, e := range s.Edges {
		prior := jump
		if e.Unlikely || s.Blocks[e.To].Unlikely || e.Count.Known {
			prior = never
		} else if e.To == e.From+1 {
			prior = fallThrough
		}
		// Samples in a join say nothing of the way there, but an arm with none probably did not run.
		if len(s.in.Of(e.To)) == 1 {
			prior /= 2
		}
		edges = append(edges, fit.Edge{From: int32(e.From), To: int32(e.To), Prior: prior})
	}
	for b, exit := range s.exit {
		if exit {
			edges = append(edges, fit.Edge{From: int32(b), To: fit.Outside, Prior: jump})
		}
	}
	return append(edges, fit.Edge{From: fit.Outside, To: 0, Prior: 1})
}
