package locate

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// wayBack maps what was seen in a rewritten program to its original.
type wayBack struct {
	*lift.Program
	*origin.Map
	code *elfimage.Image // the rewritten one
}

// address returns the old address that a new one stands for. Old code keeps its own.
func (w wayBack) address(addr uint64) uint64 {
	if span, ok := w.Lookup(addr); ok {
		return span.OldAt(addr)
	}
	if addr >= uint64(w.Spans[0].New) {
		return Elsewhere
	}
	return addr
}

func (w wayBack) isWork(span int) bool { return w.Spans[span].Kind.IsWork() }

func (w wayBack) all(seen *Observations) *Observations {
	old := NewObservations()
	for addr, n := range seen.Samples {
		add(old.Samples, w.sampled(addr), n)
	}
	for addr, n := range seen.Callers {
		add(old.Callers, w.address(addr), n)
	}
	delete(old.Samples, Elsewhere)
	delete(old.Callers, Elsewhere)
	for branch, n := range seen.Branches {
		w.addBranch(old, branch, n)
	}
	for run, n := range seen.Runs {
		w.addRun(old, run, n)
	}
	delete(old.Branches, Pair{})
	return old
}

// addBranch adds what the original does where the new code takes a branch.
func (w wayBack) addBranch(old *Observations, branch Pair, n uint64) {
	source, target := w.Find(branch.From), w.Find(branch.To)
	from, to := w.address(branch.From), w.address(branch.To)
	switch in := Decode(w.Program, from); {
	case w.isInlined(source):
		w.addInlinedStep(old, branch.From, branch.To, n)
		return
	case w.isInlined(target) && !w.startsCall(branch.To):
		if next, returned := w.onward(target, branch.To); returned {
			w.addReturn(old, from, target, next, n) // from the rest of the callee
		}
		return
	case source < 0 && target >= 0 && w.isPatch(from, to):
	case source >= 0 && !w.isWork(source), in.Flow.IsDirectBranch():
		if !w.addStep(old, from, to, n) {
			add(old.Branches, Pair{from, to}, n)
		}
	default:
		// The copy may lack padding and jumps that the original meets first.
		first := to
		if in.Flow == isa.Call {
			first = in.Target(from)
		} else if f := w.FunctionAt(to); target >= 0 && f != nil {
			first = w.landing(branch.To, f, in.Flow)
		}
		if !w.addPassage(old, first, first, to, n) {
			first = to
		}
		add(old.Branches, Pair{from, first}, n)
	}
	w.addArrival(old, branch.To, n)
}

// isPatch reports whether a jump from old code into a copy is the one that was written over that function's entry.
func (w wayBack) isPatch(from, to uint64) bool {
	const markerLen = 4 // a patch may follow endbr64
	f := w.FunctionAt(to)
	return f != nil && from-f.Addr <= markerLen
}

// landing guesses where the original comes to when an indirect transfer comes to a new address in the copy of f.
func (w wayBack) landing(addr uint64, f *lift.Function, by isa.Flow) uint64 {
	if before := w.Find(addr - 1); before >= 0 && w.isWork(before) && by != isa.IndirectCall && by != isa.IndirectJump {
		call := w.InstructionAt(w.address(addr - 1))
		if IsCall(w.Program, call) && w.FunctionAt(call) == f {
			return call + uint64(Decode(w.Program, call).Len)
		}
	}
	if by == isa.Return {
		return w.address(addr)
	}
	return f.Addr
}

// addStep adds the original's way from one instruction to the next that has a copy, and reports whether there is one.
func (w wayBack) addStep(old *Observations, from, to, n uint64) bool {
	in := Decode(w.Program, from)
	if from == to || in.Flow.Continues() && w.addPassage(old, from, from+uint64(in.Len), to, n) {
		return true
	}
	if !in.Flow.IsDirectBranch() || !w.addPassage(old, in.Target(from), in.Target(from), to, n) {
		return false
	}
	add(old.Branches, Pair{from, in.Target(from)}, n)
	return true
}

// addPassage adds the runs and jumps of a [Passage], if there is one. The first run begins at start.
func (w wayBack) addPassage(old *Observations, start, from, to, n uint64) bool {
	jumps, ok := Passage(w.Program, from, to)
	for _, jump := range jumps {
		add(old.Runs, Pair{start, jump.From}, n)
		add(old.Branches, jump, n)
		start = jump.To
	}
	if ok && start != to {
		add(old.Runs, Pair{start, to}, n)
	}
	return ok
}

// addRun adds a straight run of new code, which in the original is runs with branches between them.
func (w wayBack) addRun(old *Observations, run Pair, n uint64) {
	if run.To < uint64(w.Spans[0].New) {
		add(old.Runs, run, n)
		return
	}
	first, last := w.Find(run.From), w.Find(run.To)
	if first < 0 || last < 0 || !w.canRun(run, first, last) {
		return
	}
	for i := first; i <= last; i++ {
		span := w.Extent(i)
		from := max(run.From, uint64(span.New))
		if w.isInlined(i) {
			w.addInlinedRun(old, from, min(run.To, uint64(span.End)), n)
			continue
		}
		end := uint64(span.Old)
		if w.isWork(i) {
			end = w.InstructionAt(w.address(min(run.To, uint64(span.End)-1)))
			add(old.Runs, Pair{w.address(from), end}, n)
		}
		if i < last {
			w.addStep(old, end, uint64(w.Spans[i+1].Old), n)
			w.addArrival(old, uint64(span.End), n)
		}
	}
}

// canRun is [CanRun] for new code, whose ends are in the given spans.
func (w wayBack) canRun(run Pair, first, last int) bool {
	for i := first; i <= last; i++ {
		if w.Spans[i].Kind == origin.Gap {
			return false
		}
	}
	return runsThrough(w.Arch, w.code.From(run.From), run.To-run.From)
}
