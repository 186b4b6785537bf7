package locate

import (
	"sync"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// backMapper maps the observations of a rewritten program to its original.
// Addresses in the original are called old, and those in the rewritten program new.
type backMapper struct {
	*lift.Program
	*origin.Map
	rewritten *elfimage.Image
	promoted  func() map[int]uint64 // see findPromoted
}

func newBackMapper(p *lift.Program, v *variant) backMapper {
	m := backMapper{Program: p, Map: v.origins, rewritten: v.Image}
	m.promoted = sync.OnceValue(m.findPromoted)
	return m
}

// oldAddress returns the old address that a new one stands for. Old code keeps its own.
func (m backMapper) oldAddress(addr uint64) uint64 {
	if span, ok := m.Lookup(addr); ok {
		return span.OldAt(addr)
	}
	if addr >= uint64(m.Spans[0].New) {
		return Elsewhere
	}
	return addr
}

// sampledAddress is like oldAddress, but gives the callee what runs in its frame.
func (m backMapper) sampledAddress(addr uint64) uint64 {
	if old, ok := m.InCallee(addr); ok {
		return old
	}
	if old, ok := m.RestAt(addr); ok {
		return old
	}
	return m.oldAddress(addr)
}

func (m backMapper) isWork(span int) bool { return m.Spans[span].Kind.IsWork() }

func (m backMapper) isVeneer(addr uint64) bool {
	span, ok := m.Lookup(addr)
	return ok && span.Kind == origin.Veneer
}

// pastVeneer returns where a branch to an address ends. The original has no veneer, so the two steps count as one.
func (m backMapper) pastVeneer(addr uint64) uint64 {
	var jump decode.Inst
	if m.isVeneer(addr) && jump.Decode(m.Arch, m.rewritten.From(addr)) {
		return jump.Target(addr)
	}
	return addr
}

func (m backMapper) mapBack(observed *Observations) *Observations {
	old := NewObservations()
	for addr, n := range observed.Samples {
		add(old.Samples, m.sampledAddress(addr), n)
	}
	for state, n := range observed.States { // a copy has the original's flags wherever a branch may read them
		if addr := m.sampledAddress(state.Addr); addr != Elsewhere {
			add(old.States, State{addr, state.Flags}, n)
		}
	}
	for addr, n := range observed.Callers {
		add(old.Callers, m.oldAddress(addr), n)
	}
	for link, n := range observed.Links {
		add(old.Links, Pair{m.oldAddress(link.From), m.sampledAddress(link.To)}, n)
	}
	delete(old.Links, Pair{})
	delete(old.Samples, Elsewhere)
	delete(old.Callers, Elsewhere)
	for branch, n := range observed.Branches {
		if !m.isVeneer(branch.From) {
			m.addBranch(old, Pair{branch.From, m.pastVeneer(branch.To)}, n)
		}
	}
	for run, n := range observed.Runs {
		if !m.isVeneer(run.From) {
			m.addRun(old, run, n)
		}
	}
	delete(old.Branches, Pair{})
	return old
}

// addBranch adds what the original does where the new code takes a branch.
func (m backMapper) addBranch(old *Observations, branch Pair, n uint64) {
	source, target := m.Find(branch.From), m.Find(branch.To)
	from, to := m.oldAddress(branch.From), m.oldAddress(branch.To)
	if source >= 0 && m.addFrameStep(old, source, branch.To, n) {
		return
	}
	switch in := Decode(m.Program, from); {
	case m.isInlined(source):
		m.addInlinedStep(old, branch.From, branch.To, n)
		return
	case m.isInlined(target) && !m.startsCall(branch.To):
		if next, returned := m.nextInCallee(target, branch.To); returned {
			m.addReturn(old, from, target, next, n) // from the rest of the callee
		}
		return
	case source < 0 && target >= 0 && m.isPatch(from, to):
		// The original takes no branch here.
	case source >= 0 && !m.isWork(source):
		m.addInsertedStep(old, from, branch.To, n)
	case in.Flow.IsDirectBranch():
		if !m.addStep(old, from, branch.To, n) {
			add(old.Branches, Pair{from, to}, n)
		}
	default:
		// The copy may lack padding and jumps that the original meets first.
		first := to
		if in.Flow == isa.Call {
			first = in.Target(from)
		} else if f := m.FunctionAt(to); target >= 0 && f != nil {
			first = m.indirectTarget(branch.To, f, in.Flow)
		}
		if !m.addWay(old, first, first, branch.To, n) {
			first = to
		}
		add(old.Branches, Pair{from, first}, n)
	}
	m.addArrival(old, branch.To, n)
}

// isPatch reports whether a jump from old code into a copy is the one that was written over that function's entry.
func (m backMapper) isPatch(from, to uint64) bool {
	const markerLen = 4 // a patch may follow a branch marker, and none is longer than this
	f := m.FunctionAt(to)
	return f != nil && from-f.Addr <= markerLen
}

// indirectTarget guesses where the original goes when an indirect transfer goes to a new address in the copy of f.
func (m backMapper) indirectTarget(addr uint64, f *lift.Function, by isa.Flow) uint64 {
	if before := m.Find(addr - 1); before >= 0 && m.isWork(before) && by != isa.IndirectCall && by != isa.IndirectJump {
		call := m.InstructionAt(m.oldAddress(addr - 1))
		// Inlined code may go on in any function.
		mayReturn := m.FunctionAt(call) == f || m.Spans[before].Context != origin.NoContext
		if IsCall(m.Program, call) && mayReturn {
			return call + uint64(Decode(m.Program, call).Len)
		}
	}
	if by == isa.Return {
		return m.oldAddress(addr)
	}
	return f.Addr
}

// addStep adds the original's path from an old instruction to where the new code goes on, and reports whether there
// is one.
func (m backMapper) addStep(old *Observations, from, next, n uint64) bool {
	in := Decode(m.Program, from)
	if from == m.destination(from, next) {
		return true
	}
	if in.Flow.Continues() && m.addWay(old, from, from+uint64(in.Len), next, n) {
		return true
	}
	if !in.Flow.IsDirectBranch() || !m.addWay(old, in.Target(from), in.Target(from), next, n) {
		return false
	}
	add(old.Branches, Pair{from, in.Target(from)}, n)
	return true
}

// addInsertedStep is addStep for code that runs before the old instruction at from, and may have taken its place.
func (m backMapper) addInsertedStep(old *Observations, from, next, n uint64) {
	switch {
	case m.addWay(old, from, from, next, n), m.addStep(old, from, next, n):
	default:
		add(old.Branches, Pair{from, m.oldAddress(next)}, n)
	}
}

// addJumps adds the runs and jumps from one address to another, and reports whether [JumpsBetween] finds such a path.
// The first run begins at start.
func (m backMapper) addJumps(old *Observations, start, from, to, n uint64) bool {
	jumps, ok := JumpsBetween(m.Program, from, to)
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
func (m backMapper) addRun(old *Observations, run Pair, n uint64) {
	if run.To < uint64(m.Spans[0].New) {
		add(old.Runs, run, n)
		return
	}
	first, last := m.Find(run.From), m.Find(run.To)
	if first < 0 || last < 0 || !m.canRun(run, first, last) {
		return
	}
	for i := first; i <= last; i++ {
		span := m.Extent(i)
		from := max(run.From, uint64(span.New))
		if m.isInlined(i) {
			m.addInlinedRun(old, from, min(run.To, uint64(span.End)), n)
			continue
		}
		end := uint64(span.Old)
		if m.isWork(i) {
			end = m.InstructionAt(m.oldAddress(min(run.To, uint64(span.End)-1)))
			add(old.Runs, Pair{m.oldAddress(from), end}, n)
		}
		if i < last {
			m.addFall(old, i, end, n)
		}
	}
}

// addFall adds the step from a span, whose last instruction stands for the old one at from, into the next span.
func (m backMapper) addFall(old *Observations, span int, from, n uint64) {
	next := uint64(m.Spans[span+1].New)
	switch {
	case m.addFrameStep(old, span, next, n):
	case !m.isWork(span) && m.addWay(old, from, from, next, n):
	default:
		m.addStep(old, from, next, n)
	}
	m.addArrival(old, next, n)
}

// canRun is [CanRun] for new code, whose ends are in the given spans.
func (m backMapper) canRun(run Pair, first, last int) bool {
	for i := first; i <= last; i++ {
		if m.Spans[i].Kind == origin.Gap {
			return false
		}
	}
	return runsThrough(m.Arch, m.rewritten.From(run.From), run.To-run.From)
}
