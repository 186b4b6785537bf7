package verify

import (
	"cmp"
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// framePlace is a new instruction of an inlined frame, and what one path to it has done.
type framePlace struct {
	addr uint64
	machine.Stack
	usedRedZone bool // the path has named memory below the stack pointer
	afterCall   bool // its last work was a call or a trap, which may never come back
}

// frameWalk follows the stack along every path through one inlined frame after another.
type frameWalk struct {
	*scratchSearch
	returns *reachability[uint64]

	context origin.ContextID
	inGo    bool
	seen    map[framePlace]bool
	visits  map[uint64]int
	work    []framePlace
}

// checkInlinedFrames shows that each inlined frame is left with the stack as the way out expects it, that nothing in
// it touches the return address, and that the registers which open and close it are free.
func (c *checker) checkInlinedFrames(ctx context.Context) error {
	openings := c.newFlow.openings
	slices.SortFunc(openings, func(a, b frameOpening) int { return cmp.Compare(a.addr, b.addr) })
	for _, opening := range slices.Compact(openings) {
		in, _ := c.newAt(opening.addr, 0)
		call := &c.calls[c.calleeContext(&in)]
		call.openings = append(call.openings, opening)
		c.report.Inlined++
	}
	w := frameWalk{scratchSearch: c.newScratchSearch(), returns: newReachability(c.runToReturn)}
	for id, call := range c.calls {
		if err := ctx.Err(); err != nil {
			return err
		}
		c.blame(w.checkContext(origin.ContextID(id)), call.outermost)
	}
	return nil
}

// checkContext walks the frames of one context, from all that opens them.
func (w *frameWalk) checkContext(id origin.ContextID) error {
	const maxVisits = 32 // with different stacks; a loop that pushes has no end of them
	w.context, w.inGo = id, w.isGoCode(uint64(w.calls[id].Call))
	w.seen, w.visits, w.work = map[framePlace]bool{}, map[uint64]int{}, w.work[:0]
	for _, entry := range w.calls[id].openings {
		first, _ := w.newAt(entry.addr, 0)
		opening, _ := w.readOpening(&first)
		if opening.Scratch != isa.NoReg && !w.isFreeAtCall(&first, entry.callee, opening.Scratch) {
			return violation(BadFrame, entry.addr, "it changes a register that may be read later")
		}
		w.visit(framePlace{}, opening.End)
	}
	for i := 0; i < len(w.work); i++ {
		at := w.work[i]
		w.visits[at.addr]++
		if w.visits[at.addr] > maxVisits {
			return violation(BadFrame, at.addr, "the stack has too many states here")
		}
		if err := w.step(at); err != nil {
			return err
		}
	}
	return nil
}

func (w *frameWalk) visit(at framePlace, addr uint64) {
	at.addr = addr
	if !w.seen[at] {
		w.seen[at] = true
		w.work = append(w.work, at)
	}
}

func (w *frameWalk) step(at framePlace) error {
	in, isNew := w.newAt(at.addr, 0)
	switch {
	case isNew && endsInlinedCall(in.kind):
		return w.checkEnding(&in, at)
	case !isNew || in.context != w.context:
		return w.checkPlainWayOut(at)
	case in.kind == origin.OpensFrame:
		if !w.passInnerCall(&at, &in) {
			return violation(BadFrame, in.addr, "it stands for a call that reads the return address")
		}
		for _, span := range w.calls[w.calleeContext(&in)].endings {
			w.visit(at, uint64(w.origins.Spans[span+1].New))
		}
		return nil
	}
	use, ok := w.rules.MoveStack(&at.Stack, in.Inst)
	switch {
	case !ok:
		return violation(BadFrame, in.addr, "the stack pointer cannot be followed past it")
	case use == machine.NamesSlot:
		return violation(BadFrame, in.addr, "it is inlined, and names the return address's slot or register")
	case use == machine.NamesRedZone && (!w.inGo || !in.Has(isa.OnlyFormsAddress)): // as Go's stack check does
		at.usedRedZone = true
	}
	if in.Flow != isa.Jump && !in.IsNop() {
		at.afterCall = in.Flow.IsCall() || in.Flow == isa.Trap
	}
	if in.Flow.IsDirectBranch() {
		w.visit(at, in.target())
	}
	if in.Flow != isa.Jump {
		w.visit(at, in.end())
	}
	return nil
}

// passInnerCall takes a path past a call that is itself inlined. It reports false if that reads the return address.
func (w *frameWalk) passInnerCall(at *framePlace, opening *newInstruction) bool {
	at.afterCall = true
	call, _ := w.oldAt(opening.old)
	use, ok := w.rules.MoveStack(&at.Stack, call.Inst)
	return ok && use != machine.NamesSlot
}

// checkEnding shows that an instruction which closes the frame, or calls a thunk, finds the slot where it expects it.
func (w *frameWalk) checkEnding(in *newInstruction, at framePlace) error {
	wrong := func(detail string) error { return violation(BadFrame, in.addr, detail) }
	rest, callsRest := w.restAfter(in)
	if at.usedRedZone && (callsRest || in.kind == origin.CallsThunk) {
		return wrong("it leaves inlined code that may have data below the stack pointer")
	}
	if in.kind == origin.CallsThunk {
		move, _ := w.thunkOf(in)
		if depth, _ := w.rules.ReadThunk(move.Inst); depth != at.Depth {
			return wrong("its thunk does not write to the return address's slot")
		}
		return nil
	}
	if at.Depth != 0 {
		return wrong("the stack pointer is not at the return address's slot")
	}
	if !at.HasPlainLink() {
		return wrong("the link register does not hold the unsigned return address")
	}
	scratch, _ := w.rules.ReadClosing(in.Inst)
	switch {
	case scratch == isa.NoReg:
	case callsRest && !w.isFreeAtRest(&rest, scratch), !callsRest && !w.isFreeAfterCall(in, scratch):
		return wrong("it changes a register that may be read later")
	}
	return nil
}

// checkPlainWayOut checks a jump out of the frame, after which a return would find an address that no call pushed.
// That is only slow, unless a shadow stack checks it. Go code and a link register leave no room for a thunk.
func (w *frameWalk) checkPlainWayOut(at framePlace) error {
	switch {
	case w.hasShadowStack:
		return violation(BadFrame, at.addr, "inlined code jumps here, and the file is marked for shadow stacks")
	case !w.inGo && w.arch.Link == isa.NoReg && !at.afterCall && w.returns.of(w.oldPlaceOf(at.addr)) != 0:
		return violation(BadFrame, at.addr, "inlined code jumps here, and would return with no call")
	}
	return nil
}

// runToReturn gives a fact to an old instruction that may return. A path ends at a call, which may never come back.
func (c *checker) runToReturn(addr uint64, next []uint64) (facts, []uint64) {
	const mayReturn facts = 1
	in, ok := c.oldAt(addr)
	switch {
	case !ok, in.Flow == isa.Return, in.Flow == isa.IndirectJump:
		return mayReturn, next
	case in.Flow.IsCall(), in.Flow == isa.Trap:
		return 0, next
	case in.Flow.Direct():
		next = append(next, in.target())
	}
	if in.Flow.Continues() {
		next = append(next, in.end())
	}
	return 0, next
}

// isFreeByConvention reports whether the call that in stands for destroys a register, whatever its callee does.
func (w *frameWalk) isFreeByConvention(in *newInstruction, reg isa.Reg) bool {
	if w.inGo {
		return reg == w.arch.GoScratch
	}
	call, _ := w.oldAt(in.old)
	if jump, isStub := w.stubBehind(&call); isStub {
		_, isFixed := w.destination(&jump)
		return !isFixed && w.destroys(&jump, reg)
	}
	return call.Flow == isa.IndirectCall && w.destroys(&call, reg)
}

func (w *frameWalk) isFreeAtCall(in *newInstruction, callee uint64, reg isa.Reg) bool {
	return w.isFreeByConvention(in, reg) || !w.inGo && w.isDeadIn(w.context, callee, reg)
}

func (w *frameWalk) isFreeAfterCall(in *newInstruction, reg isa.Reg) bool {
	call, _ := w.oldAt(in.old)
	return w.isFreeByConvention(in, reg) || !w.inGo && w.isDeadIn(in.context, call.end(), reg)
}

func (w *frameWalk) isFreeAtRest(rest *newInstruction, reg isa.Reg) bool {
	if rest.Flow == isa.Call {
		return w.isDeadIn(w.context, w.oldPlaceOf(rest.target()), reg)
	}
	return reg == w.callScratch(w.inGo)
}
