package estimate

import (
	"context"
	"maps"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// PerInstruction is [Counts] for other methods of inference: each block has its samples per instruction, and no edge
// has a count.
func PerInstruction(
	ctx context.Context, cache *lift.GraphCache, observed *locate.Observations,
) ([]profile.Function, error) {
	sampled := sampledFunctions(cache.Program, &locate.Observations{Samples: observed.Samples})
	graphs, err := cache.Get(ctx, sampled)
	records := make([]profile.Function, len(graphs))
	for i, g := range graphs {
		attach.Describe(&records[i], cache.Program, g, perInstruction(cache.Program, g, observed))
	}
	return records, err
}

func perInstruction(p *lift.Program, g *lift.Graph, observed *locate.Observations) *attach.Counts {
	c := attach.NewCounts(g)
	for b := range g.Blocks {
		samples := 0.0
		for addr := range p.Instructions(&g.Blocks[b]) {
			samples += float64(observed.Samples[addr])
		}
		if instrs := g.Blocks[b].Instrs; instrs > 0 {
			c.Blocks[b] = cfg.Known(uint64(min(samples*PerSample/float64(instrs), 0x1p63)))
		}
	}
	return c
}

// Skipped returns a record of one block for each sampled function that has no graph, so that shares of the whole are
// right.
func Skipped(p *lift.Program, observed *locate.Observations) []profile.Function {
	samples := map[uint64]uint64{}
	for addr, n := range observed.Samples {
		if f := p.FunctionAt(addr); f != nil && f.Skip != lift.Eligible {
			samples[f.Addr] = profile.Plus(samples[f.Addr], n)
		}
	}
	var records []profile.Function
	for _, addr := range slices.Sorted(maps.Keys(samples)) {
		const instrs = 16 // of a small function
		count := cfg.Known(profile.Whole(float64(samples[addr]) * PerSample / averageExposure / instrs))
		records = append(records, profile.Function{
			Addr:   addr,
			Name:   p.Symbol(addr),
			Basis:  profile.Guessed,
			Blocks: []profile.Block{{Addr: addr, Size: 1, Instrs: instrs, Count: count}},
			Edges:  []profile.Edge{{From: profile.Outside, Target: addr, Count: count}},
		})
	}
	return records
}
