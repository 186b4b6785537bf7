package emit

import (
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// sampler is the code that records the target of an indirect call. It seldom runs, and so stands out of line.
type sampler struct {
	addr        uint64 // of the old call
	site        plan.SampledSite
	start, back plan.Label
}

// addCountdown precedes an instruction whose targets are sampled with the branch to its sampler.
func (a *Assembler) addCountdown(b *body, at uint32) {
	addr := b.Addr + uint64(at)
	site, isSampled := a.schedule.SampledSites[addr]
	if !isSampled {
		return
	}
	a.flush(b, at)
	s, inserted := sampler{addr, site, a.reserveLabel(), a.reserveLabel()}, span(origin.Inserted, addr)
	isDue := a.target.CountDown(&a.code)
	a.addRuns(inserted, Reference{uint32(site.Countdown), Counter})
	a.addBranch(jumpIf(isDue, inserted), s.start, Reference{})
	a.labels[s.back] = a.nextItem()
	a.samplers = append(a.samplers, s)
}

// reserveLabel returns a label besides those of the schedule.
func (a *Assembler) reserveLabel() plan.Label {
	a.labels = append(a.labels, 0)
	return plan.Label(len(a.labels) - 1)
}

// addSamplers adds the samplers of the present area.
func (a *Assembler) addSamplers() {
	for _, s := range a.samplers {
		var call decode.Inst
		call.Decode(a.program.Arch, a.program.Image.From(s.addr))
		inserted, inGo := span(origin.Inserted, s.addr), a.graph.Function.Go != nil
		table := a.schedule.TargetTable
		a.labels[s.start] = a.nextItem()

		a.target.LoadTarget(&a.code, call, inGo)
		a.addRuns(inserted, oldAddress(call.Target(s.addr)))
		a.target.RemoveLoadBias(&a.code)
		a.addRuns(inserted, oldAddress(0))
		vote := target.Vote{Site: s.site.Number, TableBits: table.Bits, Limit: table.Limit, InGo: inGo}
		a.target.Vote(&a.code, vote)
		a.addRuns(inserted, Reference{uint32(table.First), Counter})
		a.addBranch(jump(inserted), s.back, Reference{})
	}
	a.samplers = a.samplers[:0]
}
