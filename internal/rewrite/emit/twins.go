package emit

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// refill is the code by which a twin adds to a counter of the file. It seldom runs, and so stands out of line.
type refill struct {
	detour
	bank    target.Bank
	counter int32
}

// addSelector starts the main thread's copy with the branch that takes other threads to its twin.
//
// If the patch leads past the signing of the return address, the selector follows a signing of its own, and leads past
// that of either copy.
func (a *Assembler) addSelector() {
	if a.schedule.Threads != plan.MainThread || a.area != plan.HotArea {
		return
	}
	entry, signs := a.graph.Edges[0].Addr, a.graph.PatchSkips > 0
	inserted := span(origin.Inserted, entry)
	if signs {
		inserted = a.addSigning()
	}
	isOther := a.target.TestThread(&a.code, a.freeOn(0, a.target.CountRegisters()))
	a.addRuns(inserted, Reference{hook.LimitAt, BankLine})
	a.addBranch(jumpIf(isOther, inserted), plan.NoLabel, Reference{uint32(entry), TwinEntry})
	if signs {
		a.addBranch(jump(inserted), plan.NoLabel, Reference{uint32(entry), MainEntry})
	}
}

func (a *Assembler) findSpare() isa.Regs {
	if a.schedule.Counters == nil || a.schedule.Threads != plan.OtherThreads && a.target.CountRegisters() == 0 {
		return 0
	}
	return a.program.Spare(a.graph)
}

// freeOn returns registers that the code on an edge may change. It stops looking once it has as many as are wanted.
func (a *Assembler) freeOn(edge int32, wanted int) isa.Regs {
	e := &a.graph.Edges[edge]
	if a.program.Arch.HasPages && a.graph.Function.Go == nil && e.To == lift.Outside && e.Kind == lift.Fall {
		return 0 // any code may follow, such as the PLT
	}
	if a.spare.Count() >= wanted {
		return a.spare
	}
	return a.spare | a.program.DeadOn(a.graph, edge)
}

// addCounter counts an edge.
func (a *Assembler) addCounter(edge int32, s origin.Span) {
	index, flagsLive := a.schedule.Counters[edge], a.graph.Edges[edge].FlagsLive
	if a.schedule.Threads != plan.OtherThreads || flagsLive {
		free := a.freeOn(edge, a.target.CountRegisters())
		a.target.Count(&a.code, target.CountSite{FlagsLive: flagsLive, Free: free, InGo: a.inGo()})
		a.addRuns(s, counter(int(index)))
		return
	}
	bank := a.bank(a.schedule.Banks.OffsetOfCounter(index), a.freeOn(edge, max(1, a.target.CountRegisters())))
	isEmpty := a.target.CountInBank(&a.code, bank)
	a.addRuns(s, Reference{0, BankLine})
	a.refills = append(a.refills, refill{a.addDetour(isEmpty, s), bank, index})
}

func (a *Assembler) bank(offset int32, free isa.Regs) target.Bank {
	return target.Bank{
		Stride: a.schedule.Banks.Stride, Offset: offset, Free: free,
		InGo: a.inGo(), IsFixed: !a.program.Image.Movable(),
	}
}

// addRefills adds the refills of the present area.
func (a *Assembler) addRefills() {
	for _, r := range a.refills {
		a.labels[r.start] = a.nextItem()
		a.target.FindBankAgain(&a.code, r.bank)
		a.addRuns(r.span, Reference{0, BankLine})
		a.target.TestCounter(&a.code, r.bank)
		a.addRuns(r.span, counter(int(r.counter)))
		a.target.ReadAdvance(&a.code, r.bank)
		a.addRuns(r.span, Reference{0, BankLine})
		a.target.AddAdvance(&a.code, r.bank)
		a.addRuns(r.span, counter(int(r.counter)))
		a.addBranch(jump(r.span), r.back, Reference{})
	}
	a.refills = a.refills[:0]
}
