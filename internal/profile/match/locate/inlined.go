package locate

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
)

// maxIdleSteps ends a walk round a ring of jumps.
const maxIdleSteps = 64

func (w wayBack) isInlined(span int) bool {
	return span >= 0 && (w.Spans[span].Kind == origin.Inlined || w.Spans[span].Kind == origin.InlinedCold)
}

// startsCall reports whether a new address is the start of an inlined call.
func (w wayBack) startsCall(addr uint64) bool {
	i := w.Find(addr)
	return i >= 0 && w.Spans[i].Kind == origin.Inlined && uint64(w.Spans[i].New) == addr
}

// sampled is like address, but gives inlined code to the callee.
func (w wayBack) sampled(addr uint64) uint64 {
	if old, ok := w.InCallee(addr); ok {
		return old
	}
	return w.address(addr)
}

// onward passes the jumps and padding of the call that is inlined in a span. It returns the old address where the
// callee goes on, or else the new one that follows the call.
func (w wayBack) onward(span int, addr uint64) (next uint64, returned bool) {
	for range maxIdleSteps {
		if i := w.Find(addr); !w.isInlined(i) || w.Spans[i].Old != w.Spans[span].Old {
			break
		}
		if old, ok := w.InCallee(addr); ok {
			return old, false
		}
		var in isa.Inst
		switch in.Decode(w.Arch, w.code.From(addr)); in.Flow {
		case isa.Call:
			return w.address(in.Target(addr)), false
		case isa.Jump:
			addr = in.Target(addr)
		default:
			addr += uint64(in.Len)
		}
	}
	return addr, true
}

// addArrival adds the original's call, if control comes from outside to the start of an inlined one.
func (w wayBack) addArrival(old *Observations, addr, n uint64) {
	if !w.startsCall(addr) {
		return
	}
	first, returned := w.onward(w.Find(addr), addr)
	if callee := w.FunctionAt(first); callee != nil && !returned {
		add(old.Branches, Pair{w.address(addr), callee.Addr}, n)
		if !w.addPassage(old, callee.Addr, callee.Addr, first, n) {
			add(old.Runs, Pair{callee.Addr, first}, n) // past endbr64
		}
	}
}

// addInlinedStep adds the original's way from a new instruction of an inlined call to the new address that runs next.
// A jump or an exit adds nothing, since the step that led to it has looked past it.
func (w wayBack) addInlinedStep(old *Observations, from, to, n uint64) {
	source, ok := w.InCallee(from)
	if !ok {
		return
	}
	span := w.Find(from)
	next, returned := w.onward(span, to)
	if !returned {
		w.addStep(old, source, next, n)
		return
	}
	in := Decode(w.Program, source)
	ret, found := w.returnFrom(source + uint64(in.Len))
	if !found && in.Flow == isa.Branch {
		ret, found = w.returnFrom(in.Target(source))
	}
	if found {
		w.addStep(old, source, ret, n)
		w.addReturn(old, ret, span, next, n)
	}
}

// addReturn adds a return from the call that is inlined in a span, after which the new code is at next.
func (w wayBack) addReturn(old *Observations, ret uint64, span int, next, n uint64) {
	call := uint64(w.Spans[span].Old)
	after := call + uint64(Decode(w.Program, call).Len)
	add(old.Branches, Pair{ret, after}, n)
	w.addPassage(old, after, after, w.address(next), n)
	w.addArrival(old, next, n)
}

// returnFrom finds the return that old code comes to by nothing but jumps and padding.
func (w wayBack) returnFrom(addr uint64) (uint64, bool) {
	_, end := passIdle(w.Program, addr, Elsewhere)
	return end, Decode(w.Program, end).Flow == isa.Return
}

// addInlinedRun adds the steps of inlined code from the new address start up to end.
func (w wayBack) addInlinedRun(old *Observations, start, end, n uint64) {
	var in isa.Inst
	for addr := start; addr < end && in.Decode(w.Arch, w.code.From(addr)); addr += uint64(in.Len) {
		w.addInlinedStep(old, addr, addr+uint64(in.Len), n)
	}
}
