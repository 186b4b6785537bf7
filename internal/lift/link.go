package lift

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// Where a call leaves its return address in a register, a function may save it in its frame, sign it, and load it
// again. This file follows it, for the walk over the stack.

// linkState says where the return address is. Its zero value holds at a function's entry, and is the only one on an
// architecture whose calls push.
type linkState struct {
	isReplaced bool // the link register holds something else, on some way here
	isGone     bool // it does so on every way
	isSigned   bool
	slot       int32 // the depth at which it is saved, or zero
}

// isAsCalled reports whether a return would go to the caller.
func (l linkState) isAsCalled() bool { return !l.isReplaced && !l.isSigned }

// meet returns what holds where two ways join. It reports false if the frame's tables could not describe both.
func (l linkState) meet(other linkState) (_ linkState, ok bool) {
	l.isReplaced = l.isReplaced || other.isReplaced
	l.isGone = l.isGone && other.isGone
	if l.slot != other.slot {
		l.slot = 0
	}
	return l, l.isSigned == other.isSigned
}

// followLink notes what an instruction does with the return address, before it has moved the stack pointer.
func (w *stackWalk) followLink(in *decode.Inst, own *BlockStack) (ok bool) {
	link, state := w.Arch.Link, &w.link
	switch {
	case in.Has(isa.SignsLink), in.Has(isa.AuthenticatesLink):
		state.isSigned = !state.isSigned
		return !state.isReplaced && state.isSigned == in.Has(isa.SignsLink)
	case in.Flow == isa.Return:
		return true
	case in.Flow.IsCall():
		own.NeedsCall = own.NeedsCall || in.Operation().Src == link && !state.isGone
		// Go's morestack comes back with the register that its caller had.
		state.isReplaced = w.graph.Function.Go == nil || w.depth > 0
		state.isGone = state.isReplaced
		return true
	case w.savesOrLoadsLink(in, own):
		return true
	}
	effects := in.Effects()
	own.NeedsCall = own.NeedsCall || effects.Reads.Has(link) && !state.isGone
	if effects.Writes.Has(link) {
		state.isReplaced, state.isGone = true, true
	}
	return true
}

// savesOrLoadsLink follows an access to the frame, and reports whether it moves the return address to or from its slot.
func (w *stackWalk) savesOrLoadsLink(in *decode.Inst, own *BlockStack) bool {
	a, isAccess := in.Access()
	base := w.depthOf(a.Mem.Base)
	if !isAccess || base == notInFrame || a.Mem.Index != isa.NoReg {
		return false
	}
	state, size, moves := &w.link, int32(a.Size), false
	for i, r := range a.Regs[:a.Count] {
		depth := base - a.Mem.Disp - int32(i)*size
		isLink := r == w.Arch.Link && size == pointerSize && depth > 0
		switch {
		case isLink && a.IsStore && !state.isReplaced && (state.slot == 0 || state.slot == depth):
			state.slot, moves = depth, true
		case isLink && !a.IsStore && state.slot == depth:
			state.isReplaced, state.isGone, moves = false, false, true
		case state.slot != 0 && depth-size < state.slot && depth > state.slot-pointerSize:
			own.NeedsCall = true
		}
	}
	return moves
}
