package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// A debugger makes up a frame for a function that has left by a tail call, and looks it up by the byte before the
// site's address. It does that only if a single chain of sites explains the stack. So an instance gets exactly one site
// for each tail call, however often it has the jump, and even if inlining has removed that. The byte is the second of
// some instruction, where nothing else is ever looked up, and it gets the state of the old jump's last byte.

func isTailCall(site *entry) bool { return site.isSet(dwarf.AttrCallTailCall, attrOldTailCall) }

// A standIn is a new byte that has the state of an old one.
type standIn struct{ old, now uint64 }

func (in *instance) addTailCall(old *entry) {
	jump := in.callOf(old)
	now, isFound := in.copyOfJump(jump)
	if !isFound && in.context != origin.NoContext {
		now, isFound = in.substituteFor(jump)
	}
	if !isFound {
		return
	}
	site := twinOfTree(in.task, old)
	if site.has(dwarf.AttrCallPC) {
		site.setAddress(dwarf.AttrCallPC, now)
	}
	in.standIns = append(in.standIns, standIn{old: jump, now: now + 1})
	if end := site.find(dwarf.AttrCallReturnPC, dwarf.AttrLowpc); end != nil {
		in.standIns[len(in.standIns)-1].old = in.address(in.task, end) - 1
		site.setAddress(end.name, now+2)
	}
	in.aimCall(site, jump, in.context)
	in.calls = append(in.calls, site)
}

func (in *instance) copyOfJump(jump uint64) (now uint64, isCopied bool) {
	for _, move := range within(in.task, in.ownMoves, extent{jump, jump + 1}) {
		if !move.IsAuxiliary {
			return move.Body + jump - move.OldStart, true
		}
	}
	return 0, false
}

// substituteFor returns an instruction of the instance that may stand for a jump which it lacks: the nearest of the
// jump's line, or else the nearest.
func (in *instance) substituteFor(jump uint64) (now uint64, isFound bool) {
	line := in.oldLineAt(jump)
	best := [2]uint64{2, 0} // whether the line differs, and the distance
	for _, move := range in.ownStates.All() {
		for old := move.OldStart; old+1 < move.OldEnd && in.task.spend(1); old++ {
			rank := [2]uint64{0, max(old, jump) - min(old, jump)}
			if in.oldLineAt(old) != line {
				rank[0] = 1
			}
			if at := move.Project(old); slices.Compare(rank[:], best[:]) < 0 && in.hasSpareByte(old, at) {
				best, now, isFound = rank, at, true
			}
		}
	}
	return now, isFound
}

// hasSpareByte reports whether an instruction with a second byte starts at an old address, and nothing uses that byte.
func (in *instance) hasSpareByte(old, now uint64) bool {
	end, isCall := in.program.ReturnAddress(old)
	isTaken := slices.ContainsFunc(in.standIns, func(s standIn) bool { return s.now == now+1 })
	return in.program.InstructionAt(old+1) == old && (!isCall || end != old+2) && !isTaken
}

// withStandIns returns the instance's states, in which the stand-ins have replaced what those bytes stood for.
func (in *instance) withStandIns() *origin.Inverse {
	if len(in.standIns) == 0 {
		return in.ownStates
	}
	slices.SortFunc(in.standIns, func(a, b standIn) int { return cmp.Compare(a.now, b.now) })
	var states []origin.Move
	for _, rest := range in.ownStates.All() {
		first, _ := slices.BinarySearchFunc(in.standIns, rest.NewStart, func(s standIn, addr uint64) int {
			return cmp.Compare(s.now, addr)
		})
		for _, s := range in.standIns[first:] {
			if s.now >= rest.NewEnd {
				break
			}
			states = append(states, rest.Slice(rest.NewStart, s.now))
			states = append(states, origin.Move{OldStart: s.old, OldEnd: s.old + 1, NewStart: s.now, NewEnd: s.now + 1})
			rest = rest.Slice(s.now+1, rest.NewEnd)
		}
		states = append(states, rest)
	}
	return origin.NewInverse(slices.DeleteFunc(states, func(m origin.Move) bool { return m.NewStart >= m.NewEnd }))
}

// cutsTangle gives a site a target at which gdb gives up its search, if it leads to its own function or lies in a large
// cycle. If a frame is not that of the callee, as in a block that a copy has left to the original, gdb tries every
// order of the tail calls that it can reach. With twenty in a cycle, that never ends. Little is lost, since it shows no
// values on entry for a function on a cycle, and few frames.
func (w *unitWriter) cutsTangle(site *entry, jump, callee uint64) bool {
	const mostInCycle = 6
	parts := w.program.Parts(jump)
	callsItself := len(parts) > 0 && parts[0][0] == callee
	if !callsItself && w.tailCycles()[jump] <= mostInCycle {
		return false
	}
	site.set(attribute{name: dwarf.AttrCallTarget, form: w.expressionForm()})
	return true
}

// takeTailCalls removes from an old function the tail calls that its own copy leaves to it, for that copy to hold.
// gdb heeds only one site at an address.
func (in *instance) takeTailCalls(scope *entry) (sites []*entry) {
	scope.children = slices.DeleteFunc(scope.children, func(child *entry) bool {
		if child.tag == dwarf.TagSubprogram {
			return false
		}
		if !isCallSite(child.tag) || !isTailCall(child) {
			sites = append(sites, in.takeTailCalls(child)...)
			return false
		}
		_, isCopied := in.copyOfJump(in.callOf(child))
		if !isCopied {
			sites = append(sites, forgetOffsets(child))
		}
		return !isCopied
	})
	return sites
}

// forgetOffsets lets a site, which nothing refers to, leave the order of the old entries.
func forgetOffsets(e *entry) *entry {
	e.offset = 0
	for _, child := range e.children {
		forgetOffsets(child)
	}
	return e
}
