package verify

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// This file has the rules for single instructions of an inlined call, and for the transfers into and out of its frame.
// What depends on the whole path through the frame is in stack.go.

// checkInContext shows that an instruction may run in a frame that no call has opened.
func (c *checker) checkInContext(in *newInstruction, piece *function) error {
	wrong := func(detail string) error { return violation(BadFrame, in.addr, detail) }
	isThunk := in.inserted() && in.depth != 0 && in.Operation().Op == isa.PopMem
	switch {
	case in.Flow == isa.Return, in.Flow == isa.IndirectJump, in.Flow == isa.System:
		return wrong("inlined code returns, jumps indirectly or calls the kernel")
	case in.inserted() && in.Flow != isa.Jump && !in.IsNop() && !in.IsBranchMarker() && !isThunk:
		return wrong("it was inserted in inlined code, and does more than it may")
	case in.Flow.IsCall() && c.hasShadowStack:
		return wrong("inlined code makes a call, and the file is marked for shadow stacks")
	case c.startsSpan(in) && c.isGoCode(uint64(c.calls[in.context].Call)) != (piece.goFunc != nil):
		return wrong("only one of the caller and the inlined code is Go")
	}
	return nil
}

// checkCallPart checks an instruction of a span that replaces a call. One in the middle of a sequence is checked from
// the start of that, and no transfer may lead to it.
func (w *copyChecker) checkCallPart(in *newInstruction) error {
	call, ok := w.oldAt(in.old)
	depth := int32(0)
	if in.kind == origin.ClosesFrame {
		depth = w.arch.ReturnAddressSize
	}
	isTailCall := in.kind == origin.TestsTarget && call.Flow == isa.IndirectJump && in.context == origin.NoContext
	if !ok || !call.Flow.IsCall() && !isTailCall || int32(in.depth) != depth {
		return violation(BadFrame, in.addr, "its origin is no call, or has another stack pointer")
	}
	switch in.kind {
	case origin.OpensFrame:
		return w.checkOpening(in, &call)
	case origin.TestsTarget:
		return w.checkTest(in, &call)
	}
	if !w.startsSpan(in) || in.end() != w.spanEnd(in) {
		return violation(BadFrame, in.addr, "its span has more than one instruction")
	}
	if err := w.checkCallEnding(in); err != nil {
		return err
	}
	if _, callsRest := w.restAfter(in); callsRest {
		return nil
	}
	return w.checkSuccessor(in, &call, in.end(), call.end())
}

// checkCallEnding checks the last instruction that stands for a call.
func (c *checker) checkCallEnding(in *newInstruction) error {
	switch in.kind {
	case origin.ClosesFrame:
		// The last byte has other table entries than the first.
		if _, ok := c.rules.ReadClosing(in.Inst); !ok || in.Len < 2 {
			return violation(BadFrame, in.addr, "it does not take the return address off the stack")
		}
	case origin.CallsThunk:
		return c.checkThunk(in)
	case origin.CallsRest:
		if in.Flow == isa.Call {
			return c.checkEntry(in, in.target(), c.oldPlaceOf(in.target()))
		}
		if !in.PCRelative() || in.Operation().Op != isa.CallMem {
			return violation(BadFrame, in.addr, "it does not call the rest of the callee")
		}
	case origin.Promoted:
		if in.Flow != isa.Call { // each test that leads here checks its target
			return violation(BadPromotion, in.addr, "it is no direct call")
		}
	}
	return nil
}

// checkEntry shows that a transfer to an address enters code that is not inlined, and is equivalent to old.
func (c *checker) checkEntry(from *newInstruction, to, old uint64) error {
	c.entered.add(to)
	_, err := c.follow(transfer{kind: BadBranch, from: from.addr, to: to, old: old, mayOmitMarker: true})
	return err
}

// readOpening reads the instructions that push a return address, if in is the first of them.
func (c *checker) readOpening(in *newInstruction) (machine.Opening, bool) {
	opening, ok := c.rules.ReadOpening(c.newFrom(in.addr), in.addr, c.before.Movable())
	return opening, ok && c.sharesClaim(in, opening.End)
}

// sharesClaim reports whether the origin map says the same of all the code from an instruction up to end.
func (c *checker) sharesClaim(in *newInstruction, end uint64) bool {
	spans := c.origins.Spans
	for i := in.span + 1; uint64(spans[i].New) < end; i++ {
		if !sameClaim(spans[i], spans[in.span]) {
			return false
		}
	}
	return true
}

func sameClaim(a, b origin.Span) bool {
	a.New = b.New
	return a == b
}

// checkInSequence takes an instruction that starts no known sequence, and shows that it may be the rest of one.
// A transfer to it would fail anyway, but would blame the function that it comes from.
func (c *checker) checkInSequence(in *newInstruction, kind Kind) error {
	spans := c.origins.Spans
	if c.startsSpan(in) && (in.span == 0 || !sameClaim(spans[in.span-1], spans[in.span])) {
		return violation(kind, in.addr, "it is no start of an inlined or promoted call")
	}
	return nil
}

// checkOpening shows that an inlined call pushes a return address which does what the call's own would, and goes on
// to the callee.
func (w *copyChecker) checkOpening(in *newInstruction, call *instruction) error {
	opening, ok := w.readOpening(in)
	if !ok {
		return w.checkInSequence(in, BadFrame)
	}
	closing, ok := w.origins.Lookup(opening.ReturnAddress - 1)
	sameCall := ok && uint64(closing.Old) == in.old && closing.Context == in.context
	if !sameCall || closing.Kind != origin.ClosesFrame || uint64(closing.End) != opening.ReturnAddress {
		return violation(BadFrame, in.addr, "it pushes an address where its frame is not closed")
	}
	if err := w.checkSuccessor(in, call, opening.ReturnAddress, call.end()); err != nil {
		return err
	}
	callee, known := w.fixedCallee(call)
	if !known {
		return nil // each test that leads here checks the callee
	}
	return w.checkInlinedEntry(in, opening, callee)
}

// frameOpening is the first instruction of an inlined call, and the old address that the call goes to.
type frameOpening struct{ addr, callee uint64 }

func (w *copyChecker) checkInlinedEntry(in *newInstruction, opening machine.Opening, callee uint64) error {
	w.found.openings = append(w.found.openings, frameOpening{in.addr, callee})
	t := transfer{kind: BadBranch, from: in.addr, to: opening.End, old: callee, near: in.span}
	t.context, t.mayOmitMarker = w.calleeContext(in), true
	_, err := w.follow(t)
	return err
}

// restAfter returns the call of the rest of a callee, if in closes a frame and that call follows.
func (c *checker) restAfter(in *newInstruction) (rest newInstruction, ok bool) {
	if in.kind != origin.ClosesFrame || c.origins.Spans[in.span+1].Kind != origin.CallsRest {
		return rest, false
	}
	rest, ok = c.newAt(c.spanEnd(in), in.span)
	return rest, ok && rest.old == in.old && rest.context == in.context
}

// thunkOf returns the first instruction of the thunk that belongs to a CallsThunk span.
func (c *checker) thunkOf(call *newInstruction) (newInstruction, bool) {
	return c.newAt(uint64(origin.ThunkOf(c.origins.Spans, int(call.span)).New), call.span)
}

// checkThunk shows that a call leads to a thunk which moves its return address elsewhere on the stack, and goes on at
// its own origin. That the place is the frame's slot is shown later.
func (c *checker) checkThunk(call *newInstruction) error {
	move, ok := c.thunkOf(call)
	if !ok || call.Flow != isa.Call || call.target() != move.addr || c.isGoCode(call.old) {
		return violation(BadFrame, call.addr, "it does not call its thunk")
	}
	_, moves := c.rules.ReadThunk(move.Inst)
	jump, ok := c.newAt(move.end(), move.span)
	inFrame := move.context == c.calleeContext(call) && jump.context == move.context && jump.old == move.old
	hasDepths := int32(move.depth) == c.arch.ReturnAddressSize && jump.depth == 0
	if !moves || !ok || jump.Flow != isa.Jump || !jump.inserted() || !inFrame || !hasDepths {
		return violation(BadFrame, move.addr, "it is no thunk of its call")
	}
	return c.checkEntry(&jump, jump.target(), move.old)
}

// arriveAtEnding shows that a transfer may leave its frame by an instruction: the original returns there, or the
// instruction hands the frame over to code that is equivalent.
func (c *checker) arriveAtEnding(in *newInstruction, t *transfer) error {
	if in.kind == origin.CallsRest || c.calleeContext(in) != t.context {
		return t.wrong("it leads to the end of another inlined call")
	}
	if in.kind == origin.CallsThunk {
		if thunk := origin.ThunkOf(c.origins.Spans, int(in.span)); !c.leadsToSameWork(uint64(thunk.Old), t) {
			return t.wrong("it leads to the thunk of another instruction")
		}
		return nil
	}
	old, decodes := c.oldAt(c.skipMarker(t.old))
	rest, callsRest := c.restAfter(in)
	callee, known := c.destination(&rest.instruction)
	switch {
	case !callsRest:
		if !decodes || !old.Has(isa.PlainReturn) {
			return t.wrong("it closes the frame where the original does not return")
		}
	case known:
		if !c.leadsToSameWork(c.oldPlaceOf(callee), t) {
			return t.wrong("it leads to a call of another part of the callee")
		}
	case !decodes || old.Operation().Op != isa.JumpMem || !old.PCRelative() || old.target() != rest.target():
		return t.wrong("it leads to a call through another slot than the original's")
	}
	return nil
}

// arriveAtCall shows that a transfer comes to the start of what stands for a call.
func (c *checker) arriveAtCall(in *newInstruction, t *transfer) error {
	call, _ := c.oldAt(in.old)
	starts := false
	switch in.kind {
	case origin.OpensFrame:
		_, known := c.fixedCallee(&call)
		_, opens := c.readOpening(in)
		starts = known && opens
	case origin.TestsTarget:
		_, starts = c.readTest(in, &call)
	}
	if !starts {
		return t.wrong("it leads to no start of an inlined or promoted call")
	}
	return nil
}
