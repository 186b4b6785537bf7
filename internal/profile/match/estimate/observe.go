package estimate

import (
	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// Exposures are usual times, against that of an instruction on registers.
const (
	onEntry       = 16 // a call's, with the cache misses that it brings
	onFallThrough = 2
	onJump        = 3
	usualExposure = 2 // of any instruction, on average
)

func exposure(w isa.Cost) float64 {
	return [isa.Costs]float64{isa.SimpleCost: 1, isa.MemoryCost: 4, isa.CallCost: 2, isa.SlowCost: 30}[w]
}

// ranSamples stands for the samples of a block that has none, but is in a call chain.
const ranSamples = 0.5

// observe sums the samples and the exposure of each block. An interrupt is taken after the instruction that was slow,
// so a block is exposed to the way into it, and not to its own last instruction.
func observe(p *lift.Program, g *lift.Graph, seen *locate.Observations) evidence {
	ev, samples := evidence{own: make([]fit.Observation, len(g.Blocks)+1), onStack: make([]float64, len(g.Blocks))}, 0.0
	for _, call := range g.Calls {
		ev.onStack[call.Block] += float64(seen.Callers[call.Addr])
	}
	fallenInto := make([]bool, len(g.Blocks))
	for _, e := range g.Edges {
		if e.To != lift.Outside && e.Kind == lift.Fall && e.Jumps == 0 {
			fallenInto[e.To] = true
		}
	}
	for b := range g.Blocks {
		o, before := &ev.own[b+1], float64(onJump)
		if b == 0 {
			before = onEntry
		} else if fallenInto[b] {
			before = onFallThrough
		}
		for addr, in := range p.Instructions(&g.Blocks[b]) {
			o.Samples, o.Exposure, before = o.Samples+float64(seen.Samples[addr]), o.Exposure+before, exposure(in.Cost())
		}
		if o.Samples == 0 && ev.onStack[b] > 0 {
			o.Samples = ranSamples
		}
		o.Steadiness = 0.5 + 0.3*float64(g.Blocks[b].Instrs) // a long block evens out its slow instructions
		samples += o.Samples
	}
	ev.orders = samples >= enoughToOrder
	return ev
}
