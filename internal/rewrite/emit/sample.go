package emit

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// detour is a way through code that stands out of line, and back.
type detour struct {
	span        origin.Span
	start, back plan.Label
}

// addDetour adds the branch that starts a detour.
func (a *Assembler) addDetour(cond isa.Cond, s origin.Span) detour {
	d := detour{span: s, start: a.reserveLabel(), back: a.reserveLabel()}
	a.addBranch(jumpIf(cond, s), d.start, Reference{})
	a.labels[d.back] = a.nextItem()
	return d
}

// reserveLabel returns a label besides those of the schedule.
func (a *Assembler) reserveLabel() plan.Label {
	a.labels = append(a.labels, 0)
	return plan.Label(len(a.labels) - 1)
}

func counter(index int) Reference { return Reference{uint32(index), Counter} }

func (a *Assembler) inGo() bool { return a.graph.Function.Go != nil }

// sampler is the code that records the target of an indirect call. It seldom runs, and so stands out of line.
type sampler struct {
	detour
	site uint32 // its number
}

// addCountdown precedes an instruction whose targets are sampled with the branch to its sampler.
func (a *Assembler) addCountdown(b *body, at uint32) {
	addr := b.Addr + uint64(at)
	site, isSampled := a.schedule.SampledSites[addr]
	if !isSampled {
		return
	}
	a.flush(b, at)
	inserted := span(origin.Inserted, addr)
	var isDue isa.Cond
	if banks := a.schedule.Banks; a.schedule.Threads == plan.OtherThreads {
		isDue = a.target.CountDownInBank(&a.code, a.bank(banks.OffsetOfSite(site.Number), a.spare.Lowest()))
		a.addRuns(inserted, Reference{0, BankLine})
	} else {
		isDue = a.target.CountDown(&a.code)
		a.addRuns(inserted, counter(int(site.Countdown)))
	}
	a.samplers = append(a.samplers, sampler{a.addDetour(isDue, inserted), site.Number})
}

// addSamplers adds the samplers of the present area.
func (a *Assembler) addSamplers() {
	table := a.schedule.TargetTable
	for _, s := range a.samplers {
		addr := uint64(s.span.Old)
		var call decode.Inst
		call.Decode(a.program.Arch, a.program.Image.From(addr))
		a.labels[s.start] = a.nextItem()

		a.target.LoadTarget(&a.code, call, a.inGo())
		a.addRuns(s.span, oldAddress(call.Target(addr)))
		a.target.RemoveLoadBias(&a.code)
		a.addRuns(s.span, oldAddress(0))
		a.target.Vote(&a.code, target.Vote{
			Site: s.site, TableBits: table.Bits, Limit: table.Limit,
			InGo: a.inGo(), InTwin: a.schedule.Threads == plan.OtherThreads,
		})
		a.addRuns(s.span, counter(table.First))
		a.addBranch(jump(s.span), s.back, Reference{})
	}
	a.samplers = a.samplers[:0]
}
