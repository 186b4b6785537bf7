package emit

import (
	"github.com/temper-opt/temper/internal/isa"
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
	target.Sample
}

// addCountdown precedes an instruction whose targets are sampled with the branch to its sampler.
func (a *Assembler) addCountdown(b *body, at uint32) {
	addr := b.Addr + uint64(at)
	site, isSampled := a.schedule.SampledSites[addr]
	if !isSampled {
		return
	}
	sample := a.sampleAt(addr, site.Number)
	if sample.InGo && sample.Free.Count() < a.target.CountRegisters() {
		return // its stack has no room to save them
	}
	a.flush(b, at)
	inserted := span(origin.Inserted, addr)
	var isDue isa.Cond
	if banks := a.schedule.Banks; a.schedule.Threads == plan.OtherThreads {
		isDue = a.target.CountDownInBank(&a.code, a.bank(banks.OffsetOfSite(site.Number), sample.Free))
		a.addRuns(inserted, Reference{0, BankLine})
	} else {
		isDue = a.target.CountDown(&a.code, sample.Free)
		a.addRuns(inserted, counter(int(site.Countdown)))
	}
	a.samplers = append(a.samplers, sampler{a.addDetour(isDue, inserted), sample})
}

func (a *Assembler) sampleAt(addr uint64, site uint32) target.Sample {
	table := a.schedule.TargetTable
	s := target.Sample{
		Site: site, TableBits: table.Bits, Limit: table.Limit,
		InGo: a.inGo(), InTwin: a.schedule.Threads == plan.OtherThreads,
	}
	s.Call.Decode(a.program.Arch, a.program.Image.From(addr))
	s.Free = a.spare &^ s.Call.Operation().Src.Set() // Go's temporary is spare only between blocks
	return s
}

// addSamplers adds the samplers of the present area.
func (a *Assembler) addSamplers() {
	for _, s := range a.samplers {
		a.labels[s.start] = a.nextItem()
		a.target.LoadTarget(&a.code, s.Sample)
		a.addRuns(s.span, oldAddress(s.Call.Target(uint64(s.span.Old))))
		a.target.RemoveLoadBias(&a.code, s.Sample)
		a.addRuns(s.span, oldAddress(0))
		a.target.Vote(&a.code, s.Sample)
		a.addRuns(s.span, counter(a.schedule.TargetTable.First))
		a.addBranch(jump(s.span), s.back, Reference{})
	}
	a.samplers = a.samplers[:0]
}
