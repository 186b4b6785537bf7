package estimate

import (
	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
)

// An exposure is the usual time that something takes, which says how many samples one execution draws.
//
// An interrupt is taken when the instruction that the processor waits for is done, so the sample names the one after
// it. The wait for a branch or a cache line is a wait for the first instruction that follows. So the samples of a
// transfer fall on the second instruction of its target.
//
// The values were fitted to the samples and exact counts of LLVM, GCC, SQLite and Go's compiler, on AMD's Zen 3.
const (
	branchExposure       = 0.3
	simpleExposure       = 0.5
	stackExposure        = 1.3
	callExposure         = 2
	memoryExposure       = 3
	indirectCallExposure = 5
	slowExposure         = 30
	averageExposure      = 2 // of any instruction, with its share of the transfers

	fallThroughExposure = 0.5
	returnExposure      = 2
	takenExposure       = 3.5
	jumpExposure        = 5
	surpriseExposure    = 4  // added for an edge that is next to never taken, and in proportion for the others
	entryExposure       = 12 // with the cache misses that a call brings
)

// A step is an instruction with the time that it takes, and with the samples that name it.
type step struct{ exposure, samples float32 }

func exposureOf(in *decode.Inst, followsCall bool) float32 {
	if followsCall {
		return returnExposure + exposureOf(in, false)
	}
	_, namesMemory := in.Memory()
	switch cost := in.Cost(); {
	case in.Flow.IsConditional():
		return branchExposure
	case in.Flow == isa.IndirectCall:
		return indirectCallExposure
	case cost == isa.CallCost:
		return callExposure
	case cost == isa.SlowCost:
		return slowExposure
	case cost == isa.MemoryCost:
		return memoryExposure
	case namesMemory && !in.Has(isa.OnlyFormsAddress):
		return stackExposure
	}
	return simpleExposure
}

// arrivalExposure returns that of an edge, which is taken with some probability.
func (f *function) arrivalExposure(e *lift.Edge, probability float64) float64 {
	if e.From == lift.Outside {
		return entryExposure
	}
	switch ending := f.graph.Blocks[e.From].Ending; {
	case ending == lift.Falls && e.Jumps == 0:
		return 0
	case ending == lift.Falls, ending == lift.Jumps:
		return jumpExposure
	case e.Kind == lift.Fall && e.Jumps == 0:
		return fallThroughExposure + float64(surpriseExposure*(1-probability))
	}
	return takenExposure + float64(surpriseExposure*(1-probability))
}

// meanOverInEdges returns for each block the mean of some value of the edges into it, weighted by their counts.
func (f *function) meanOverInEdges(value func(e *lift.Edge, probability float64) float64) []float64 {
	const leastCount = 1e-200 // gives a mean to a block that the estimate never reaches
	g := f.graph
	means, counts := make([]float64, len(g.Blocks)), make([]float64, len(g.Blocks))
	for i := range g.Edges {
		e := &g.Edges[i]
		if e.To == lift.Outside {
			continue
		}
		count, probability := leastCount, 0.5
		if f.chain != nil {
			count += f.chain.Edge(i)
			probability = f.chain.Edge(i) / (f.chain.Block(int(e.From)) + tiny)
		}
		means[e.To] += float64(count * value(e, probability))
		counts[e.To] += count
	}
	for b := range means {
		means[b] /= counts[b] + tiny
	}
	return means
}

// observe returns the observations of a function's samples. How the chain enters each block decides its exposure.
//
// Any instruction may be far slower than usual, as a load that misses the caches is. So if the chain has been fitted,
// an instruction counts for less the more samples it is expected to draw, and a few slow ones do not decide a block.
func (f *function) observe(isFitted bool) []fit.Observation {
	const (
		instrShape = 0.5 // see fit.Observation.Shape
		maxExcess  = 4   // how many times its expected samples an instruction can claim
	)
	g := f.graph
	arrivals := f.meanOverInEdges(f.arrivalExposure)
	before := f.meanOverInEdges(func(e *lift.Edge, _ float64) float64 { return f.lastExposure(e.From, arrivals) })
	observations := make([]fit.Observation, len(g.Blocks)+1)
	for b := range g.Blocks {
		o := &observations[b+1]
		o.Shape = 1 + float64(0.3*float64(g.Blocks[b].Instrs)) // a long block evens out its slow instructions
		exposure := before[b]
		for i, s := range f.steps[b] {
			samples, weight := float64(s.samples), 1.0
			if isFitted {
				expected := float64(exposure * f.chain.Block(b))
				samples, weight = min(samples, maxExcess*(1+expected)), instrShape/(instrShape+expected)
			}
			o.Samples += float64(weight * samples)
			o.Exposure += float64(weight * exposure)
			exposure = float64(s.exposure)
			if i == 0 {
				exposure += arrivals[b]
			}
		}
		if o.Samples == 0 && f.onStack[b] > 0 {
			o.Samples = callChainSamples
		}
	}
	return observations
}

// lastExposure returns that of the last instruction of a block or of a caller, whose samples fall in the next block.
func (f *function) lastExposure(block int32, arrivals []float64) float64 {
	if block == lift.Outside {
		return callExposure
	}
	switch steps := f.steps[block]; len(steps) {
	case 0: // a table
		return 1
	case 1:
		return float64(steps[0].exposure) + arrivals[block]
	default:
		return float64(steps[len(steps)-1].exposure)
	}
}
