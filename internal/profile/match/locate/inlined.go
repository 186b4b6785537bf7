package locate

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
)

// This file maps back the calls that were inlined without a frame, which only older origin maps have.

// maxSkipped ends a walk round a ring of jumps.
const maxSkipped = 64

func (m backMapper) isInlined(span int) bool {
	return span >= 0 && (m.Spans[span].Kind == origin.Inlined || m.Spans[span].Kind == origin.InlinedCold)
}

// startsCall reports whether a new address is the start of an inlined call.
func (m backMapper) startsCall(addr uint64) bool {
	i := m.Find(addr)
	return i >= 0 && m.Spans[i].Kind == origin.Inlined && uint64(m.Spans[i].New) == addr
}

// nextInCallee passes the jumps and padding of the call that is inlined in a span. It returns the old address
// where the callee goes on, or else the new one that follows the call.
func (m backMapper) nextInCallee(span int, addr uint64) (next uint64, returned bool) {
	for range maxSkipped {
		if i := m.Find(addr); !m.isInlined(i) || m.Spans[i].Old != m.Spans[span].Old {
			break
		}
		if old, ok := m.InCallee(addr); ok {
			return old, false
		}
		var in decode.Inst
		in.Decode(m.Arch, m.rewritten.From(addr))
		switch in.Flow {
		case isa.Call:
			return m.oldAddress(in.Target(addr)), false
		case isa.Jump:
			addr = in.Target(addr)
		default:
			addr += uint64(in.Len)
		}
	}
	return addr, true
}

// addArrival adds the original's call, if control comes from outside to the start of an inlined one.
func (m backMapper) addArrival(old *Observations, addr, n uint64) {
	if !m.startsCall(addr) {
		return
	}
	first, returned := m.nextInCallee(m.Find(addr), addr)
	if callee := m.FunctionAt(first); callee != nil && !returned {
		add(old.Branches, Pair{m.oldAddress(addr), callee.Addr}, n)
		m.addJumps(old, callee.Addr, callee.Addr, first, n)
	}
}

// addInlinedStep adds the original's path from a new instruction of an inlined call to the new address that runs next.
// A jump or an exit adds nothing, since the step that led to it has looked past it.
func (m backMapper) addInlinedStep(old *Observations, from, to, n uint64) {
	source, ok := m.InCallee(from)
	if !ok {
		return
	}
	span := m.Find(from)
	next, returned := m.nextInCallee(span, to)
	if !returned {
		m.addStep(old, source, next, n)
		return
	}
	in := Decode(m.Program, source)
	ret, found := m.returnFrom(source + uint64(in.Len))
	if !found && in.Flow == isa.Branch {
		ret, found = m.returnFrom(in.Target(source))
	}
	if found {
		m.addStep(old, source, ret, n)
		m.addReturn(old, ret, span, next, n)
	}
}

// addReturn adds a return from the call that is inlined in a span, after which the new code is at next.
func (m backMapper) addReturn(old *Observations, ret uint64, span int, next, n uint64) {
	call := uint64(m.Spans[span].Old)
	after := call + uint64(Decode(m.Program, call).Len)
	add(old.Branches, Pair{ret, after}, n)
	m.addJumps(old, after, after, m.oldAddress(next), n)
	m.addArrival(old, next, n)
}

// returnFrom finds the return that old code comes to by nothing but jumps and padding.
func (m backMapper) returnFrom(addr uint64) (uint64, bool) {
	_, end := skipJumps(m.Program, addr, Elsewhere)
	return end, Decode(m.Program, end).Flow == isa.Return
}

// addInlinedRun adds the steps of inlined code from the new address start up to end.
func (m backMapper) addInlinedRun(old *Observations, start, end, n uint64) {
	var in decode.Inst
	for addr := start; addr < end && in.Decode(m.Arch, m.rewritten.From(addr)); addr += uint64(in.Len) {
		m.addInlinedStep(old, addr, addr+uint64(in.Len), n)
	}
}
