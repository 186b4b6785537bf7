package estimate

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/locate"
	"github.com/temper-opt/temper/internal/profile/match/operands"
)

// callChainSamples stands for the samples of a block that has none, but is in a call chain.
const callChainSamples = 0.5

// sampleReader finds the evidence of a recording on one function after another.
type sampleReader struct {
	program *lift.Program
	samples map[uint64]uint64
	callers map[uint64]uint64 // by the start of each call
	flags   map[uint64][]flagCount
}

func newSampleReader(p *lift.Program, observed *locate.Observations) *sampleReader {
	r := &sampleReader{
		program: p,
		samples: observed.Samples,
		callers: make(map[uint64]uint64, len(observed.Callers)),
	}
	if p.Arch.Holds != nil { // or else what was read as the flags is some other register
		r.flags = flagsByAddress(observed.States)
	}
	for addr, n := range observed.Callers {
		call := p.InstructionAt(addr)
		r.callers[call] = profile.Plus(r.callers[call], n)
	}
	return r
}

// evidence leaves the observations of the blocks to [function.observe], since they depend on the estimate.
func (r *sampleReader) evidence(g *lift.Graph) evidence {
	ev := evidence{
		observations: make([]fit.Observation, len(g.Blocks)+1),
		onStack:      make([]float64, len(g.Blocks)),
		steps:        make([][]step, len(g.Blocks)),
		branches:     make([]branchEvidence, len(g.Blocks)),
	}
	for _, call := range g.Calls {
		ev.onStack[call.Block] += float64(r.callers[call.Addr])
	}
	code := operands.NewReader(r.program, r.isAddress)
	code.Start(g)
	for b := range g.Blocks {
		code.Enter(int32(b))
		ev.steps[b], ev.branches[b] = r.readBlock(&g.Blocks[b], code)
		for _, s := range ev.steps[b] {
			ev.samples += float64(s.samples)
		}
		if ev.onStack[b] > 0 && !slices.ContainsFunc(ev.steps[b], func(s step) bool { return s.samples > 0 }) {
			ev.samples += callChainSamples
		}
	}
	ev.canOrder = ev.samples >= minSamplesToOrder
	return ev
}

func (r *sampleReader) readBlock(b *lift.Block, code *operands.Reader) (steps []step, branch branchEvidence) {
	steps = make([]step, 0, b.Instrs)
	followsCall := false
	for addr, in := range r.program.Instructions(b) {
		steps = append(steps, step{exposure: exposureOf(in, followsCall), samples: float32(r.samples[addr])})
		followsCall = in.Flow.IsCall()
		if b.Ending == lift.Branches {
			branch.addSamples(r.program.Arch, b.Cond, r.flags[addr])
			branch.pass(in)
			signature, _ := code.Next(addr, in)
			branch.recent.add(r.program.Arch, in, signature)
		}
	}
	return steps, branch
}

func (r *sampleReader) isAddress(n int64) bool {
	img := r.program.Image
	return !img.Movable() && len(img.From(uint64(n))) > 0
}
