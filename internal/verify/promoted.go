package verify

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// promotion is a test of an indirect call's target.
type promotion struct {
	addr    uint64
	call    origin.Context // the old call or jump, and the context that it is in
	scratch isa.Reg
}

// readTest reads the comparison of a call's operand with one address, if in is its first instruction.
func (c *checker) readTest(in *newInstruction, call *instruction) (machine.TargetTest, bool) {
	reader := *call
	if jump, isStub := c.stubBehind(call); isStub {
		reader = jump
	}
	test, ok := c.rules.ReadTargetTest(c.newFrom(in.addr), in.addr, reader.Inst, reader.addr, c.before.Movable())
	if ok && reader.Flow == isa.Call {
		slot, isStub := c.slotBehind(call.target())
		ok = isStub && slot == test.Slot
	}
	return test, ok && c.sharesClaim(in, test.End)
}

// slotBehind returns the slot through which the old code at addr jumps, if that is all that it does.
func (c *checker) slotBehind(addr uint64) (slot uint64, ok bool) {
	entry, ok := c.arch.Idioms.ReadLinkageEntry(c.before.From(addr), addr)
	return entry.Slot, ok && entry.OnlyJumps
}

// fixedCallee returns the function that a call always goes to. The loader decides that for a call of a PLT entry.
func (c *checker) fixedCallee(call *instruction) (callee uint64, ok bool) {
	if jump, isStub := c.stubBehind(call); isStub {
		return c.destination(&jump)
	}
	if _, isStub := c.slotBehind(call.target()); isStub && call.Flow == isa.Call {
		return 0, false
	}
	return c.destination(call)
}

// checkTest shows that a promoted call goes to the address that its operand equals, and is otherwise made as before.
func (w *copyChecker) checkTest(in *newInstruction, call *instruction) error {
	test, ok := w.readTest(in, call)
	if !ok {
		return w.checkInSequence(in, BadPromotion)
	}
	site := origin.Context{Call: uint32(in.old), Parent: in.context}
	w.found.promotions = append(w.found.promotions, promotion{in.addr, site, test.Scratch})
	if err := w.checkUnequalWay(in, call, test); err != nil {
		return err
	}
	callee := w.oldPlaceOf(test.Address)
	if err := w.checkEntry(in, test.Address, callee); err != nil {
		return err
	}
	return w.checkEqualWay(in, call, test.Equal, callee)
}

// checkUnequalWay shows that a failed test leads, after a few more at most, to the call itself.
func (c *checker) checkUnequalWay(in *newInstruction, call *instruction, test machine.TargetTest) error {
	const maxTests = 16
	for range maxTests {
		t := transfer{kind: BadPromotion, from: in.addr, to: test.Unequal, old: in.old, near: in.span}
		t.context, t.mayOmitMarker = in.context, in.context != origin.NoContext
		arrival, err := c.follow(t)
		next, isNew := c.newAt(arrival, in.span)
		if err != nil || !isNew || next.kind != origin.TestsTarget || next.context != in.context {
			return err
		}
		test, _ = c.readTest(&next, call) // a transfer arrives only where this succeeds
	}
	return violation(BadPromotion, in.addr, "its tests do not end at the call")
}

// checkEqualWay shows that the code at addr does what the call does when its target is callee.
func (w *copyChecker) checkEqualWay(test *newInstruction, call *instruction, addr, callee uint64) error {
	const maxSteps = 64 // of jumps and padding
	for range maxSteps {
		in, ok := w.newAt(addr, test.span)
		ofCall := ok && in.old == test.old && in.context == test.context && in.depth == 0
		switch {
		case ofCall && in.kind == origin.Inserted && in.Flow == isa.Jump:
			addr = in.target()
			continue
		case ofCall && in.kind == origin.Inserted && in.IsNop():
			addr = in.end()
			continue
		case call.Flow == isa.IndirectJump:
			return w.checkEntry(test, addr, callee)
		case ofCall && in.kind == origin.Promoted:
			return w.checkEntry(&in, in.target(), callee)
		case ofCall && in.kind == origin.OpensFrame:
			if opening, opens := w.readOpening(&in); opens {
				return w.checkInlinedEntry(&in, opening, callee)
			}
		}
		break
	}
	return violation(BadPromotion, test.addr, "an equal target does not lead to a direct or inlined call")
}

// checkPromotions shows that nothing reads the flags or the register that the tests change.
func (c *checker) checkPromotions(ctx context.Context) error {
	s := c.newScratchSearch()
	sites := map[origin.Context]bool{}
	for _, p := range c.newFlow.promotions {
		if err := ctx.Err(); err != nil {
			return err
		}
		sites[p.call] = true
		c.blame(s.checkPromotion(p), c.ownerOf(uint64(p.call.Call), p.call.Parent))
	}
	c.report.Promoted = len(sites)
	return nil
}

func (s *scratchSearch) checkPromotion(p promotion) error {
	wrong := func(detail string) error { return violation(BadPromotion, p.addr, detail) }
	call, _ := s.oldAt(uint64(p.call.Call))
	f := s.oldFunctionAt(call.addr)
	switch {
	case f == nil || call.Flow == isa.IndirectJump && !s.mayBeTailCall(f, &call):
		return wrong("its jump is no tail call")
	case call.Flow != isa.Call && s.mayCallDescriptor(&call):
		return wrong("it may call the function of a TLS descriptor, which keeps all registers")
	case s.flagsLive(call.addr, call.addr):
		return wrong("it changes flags that are read later")
	case p.scratch == isa.NoReg:
		return nil
	case p.scratch != s.callScratch(f.goFunc != nil) || s.mayPassValue(f, &call, p.scratch):
		return wrong("it changes a register that may be read later")
	}
	return nil
}

// mayBeTailCall rules out a jump that has a frame, and one that alone can lead to its function's labels.
func (s *scratchSearch) mayBeTailCall(f *function, jump *instruction) bool {
	labels, ok := s.labelsOf(f, jump.addr)
	return ok && s.hasEmptyFrame(f, jump.addr) && (len(labels) == 0 || jump.PCRelative() || f.summary.jumpsTwice)
}

// hasEmptyFrame reports whether a function has only its return address on the stack at addr.
func (c *checker) hasEmptyFrame(f *function, addr uint64) bool {
	if f.goFunc != nil {
		return c.oldGo.Rows(f.goFunc, gotables.FrameSize, nil).At(uint32(addr-f.start)) == 0
	}
	cfa := c.frameAt(f, addr).cfa
	return cfa.Expression == 0 && cfa.Register == c.arch.CFI.StackPointer && cfa.Offset == c.arch.ReturnAddressSize
}

// mayPassValue reports whether there is a sign that an indirect call or jump carries a value in a register, although
// the ABI has none there.
func (s *scratchSearch) mayPassValue(f *function, call *instruction, reg isa.Reg) bool {
	if call.Flow == isa.IndirectJump {
		labels, _ := s.labelsOf(f, call.addr)
		isRead := func(label uint64) bool { return s.isReadInFunction(f, label, reg) }
		if slices.ContainsFunc(labels, isRead) {
			return true
		}
	}
	if f.goFunc != nil {
		return false
	}
	return s.isSetBefore(f, call.addr, reg) || call.Flow.IsCall() && s.isReadInFunction(f, call.end(), reg)
}

// isSetBefore reports whether the straight code before addr sets a register and does not read it.
func (c *checker) isSetBefore(f *function, addr uint64, reg isa.Reg) bool {
	for {
		in, ok := c.instructionBefore(f, addr)
		if !ok || in.Flow != isa.Next {
			return false
		}
		if effects := in.Effects(); (effects.Reads | effects.Writes).Has(reg) {
			return effects.Replaces.Has(reg)
		}
		addr = in.addr
	}
}
