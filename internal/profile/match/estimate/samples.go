package estimate

import (
	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// An exposure is the usual time that something takes, relative to an instruction on registers.
// It says how many samples one execution draws.
const (
	entryExposure       = 16 // of a call, with the cache misses that it brings
	fallThroughExposure = 2
	jumpExposure        = 3
	averageExposure     = 2 // of any instruction
)

func exposure(cost isa.Cost) float64 {
	return [isa.Costs]float64{isa.SimpleCost: 1, isa.MemoryCost: 4, isa.CallCost: 2, isa.SlowCost: 30}[cost]
}

// callChainSamples stands for the samples of a block that has none, but is in a call chain.
const callChainSamples = 0.5

// sampleEvidence sums the samples and the exposure of each block. An interrupt is taken after the instruction that was
// slow, so a block is exposed to the transfer into it, and not to its own last instruction.
func sampleEvidence(p *lift.Program, g *lift.Graph, observed *locate.Observations) evidence {
	ev := evidence{
		observations: make([]fit.Observation, len(g.Blocks)+1),
		onStack:      make([]float64, len(g.Blocks)),
	}
	for _, call := range g.Calls {
		ev.onStack[call.Block] += float64(observed.Callers[call.Addr])
	}
	fallenInto := make([]bool, len(g.Blocks))
	for _, e := range g.Edges {
		if e.To != lift.Outside && e.Kind == lift.Fall && e.Jumps == 0 {
			fallenInto[e.To] = true
		}
	}
	total := 0.0
	for b := range g.Blocks {
		previous := float64(jumpExposure) // of what ran before the next instruction
		if b == 0 {
			previous = entryExposure
		} else if fallenInto[b] {
			previous = fallThroughExposure
		}
		o := &ev.observations[b+1]
		for addr, in := range p.Instructions(&g.Blocks[b]) {
			o.Samples += float64(observed.Samples[addr])
			o.Exposure += previous
			previous = exposure(in.Cost())
		}
		if o.Samples == 0 && ev.onStack[b] > 0 {
			o.Samples = callChainSamples
		}
		o.Shape = 0.5 + 0.3*float64(g.Blocks[b].Instrs) // a long block evens out its slow instructions
		total += o.Samples
	}
	ev.canOrder = total >= minSamplesToOrder
	return ev
}
