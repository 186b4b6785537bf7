package locate

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
)

// This file maps back inlined calls that keep their frames, and promoted calls. The original calls where the new code
// opens a frame, and returns where it closes one, although no branch record shows either.

// isReturn reports whether a span stands for the return of an inlined call, and is not the start of a way out of it.
func (m backMapper) isReturn(span int) bool {
	return m.Spans[span].Kind == origin.ClosesFrame && m.Spans[span+1].Kind != origin.CallsRest
}

// afterCall returns the old address that the call of a span returns to.
func (m backMapper) afterCall(span int) uint64 {
	call := uint64(m.Spans[span].Old)
	return call + uint64(Decode(m.Program, call).Len)
}

// addWay adds the original's way from an old address, over nothing but jumps and padding, to where the new code goes
// on. It reports whether there is one. The first run begins at start.
func (m backMapper) addWay(old *Observations, start, from, next, n uint64) bool {
	span := m.Find(next)
	if span >= 0 && m.isReturn(span) {
		ret, found := m.returnFrom(from)
		if found {
			m.addJumps(old, start, from, ret, n)
			add(old.Branches, Pair{ret, m.afterCall(span)}, n)
		}
		return found
	}
	return m.addJumps(old, start, from, m.destination(from, next), n)
}

// destination returns the old address that the original comes to from an old one, when the new code comes to next.
// A way out of an inlined call starts with code that stands for that call, and leads to the rest of the callee.
func (m backMapper) destination(from, next uint64) uint64 {
	span := m.Find(next)
	switch {
	case span >= 0 && m.Spans[span].Kind == origin.CallsThunk:
		return m.sampledAddress(next)
	case span < 0 || m.Spans[span].Kind != origin.ClosesFrame:
		return m.oldAddress(next)
	case m.isReturn(span):
		return Elsewhere
	}
	rest := uint64(m.Spans[span+1].New)
	if call := m.decodeNew(rest); call.Flow == isa.Call {
		return m.oldAddress(call.Target(rest))
	}
	// The call goes through the slot of a PLT entry, which is where the original's jumps end.
	if _, end := skipJumps(m.Program, from, Elsewhere); Decode(m.Program, end).Flow == isa.IndirectJump {
		return end
	}
	return Elsewhere
}

func (m backMapper) decodeNew(addr uint64) (in decode.Inst) {
	in.Decode(m.Arch, m.rewritten.From(addr))
	return in
}

// addFrameStep adds what the original does when control goes from a span to a new address. It reports false, and adds
// nothing, if that is an ordinary step.
func (m backMapper) addFrameStep(old *Observations, span int, next, n uint64) bool {
	site := uint64(m.Spans[span].Old)
	switch m.Spans[span].Kind {
	case origin.OpensFrame:
		m.addTransfer(old, site, m.calleeOf(span), next, n)
	case origin.ClosesFrame:
		if m.isReturn(span) {
			m.addWay(old, m.afterCall(span), m.afterCall(span), next, n)
		}
	case origin.CallsRest, origin.CallsThunk: // the step that led here has looked past it
	case origin.TestsTarget:
		isTailCall := m.oldAddress(next) != site
		if isTailCall {
			m.addTransfer(old, site, m.entryOf(next), next, n)
		}
	default:
		return false
	}
	return true
}

// addTransfer adds a call or a tail call, after which the new code is at next.
func (m backMapper) addTransfer(old *Observations, site, callee, next, n uint64) {
	add(old.Branches, Pair{site, callee}, n)
	m.addWay(old, callee, callee, next, n)
}

// entryOf returns the old entry of the function that a new address belongs to, or Elsewhere.
func (m backMapper) entryOf(addr uint64) uint64 {
	if f := m.FunctionAt(m.oldAddress(addr)); f != nil {
		return f.Addr
	}
	return Elsewhere
}

// calleeOf returns the function whose frame a span opens. The code that follows does not always tell, since nothing
// may be left of a callee that only returns or jumps.
func (m backMapper) calleeOf(span int) uint64 {
	site := uint64(m.Spans[span].Old)
	in := Decode(m.Program, site)
	if in.Flow == isa.Call {
		return in.Target(site)
	}
	if callee, isPromoted := m.promoted()[span]; isPromoted {
		return callee
	}
	return m.entryOf(uint64(m.Spans[span+1].New))
}
