package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/origin"
)

// A call site tells a debugger what the callee's parameters were on entry, and which functions have since left by tail
// calls. The debugger believes it only if the callee that it names starts where the function of the callee's frame
// does. So each site must lead to the instance that runs.

// addCalls gives the instance a site for each place where it makes one of the calls in an old scope.
func (in *instance) addCalls(scope *entry) {
	for _, old := range scope.children {
		switch {
		case old.tag == dwarf.TagSubprogram:
		case !isCallSite(old.tag):
			in.addCalls(old)
		case !isTailCall(old):
			in.addCall(old)
		}
	}
}

func (in *instance) addCall(old *entry) {
	returnTo := old.find(dwarf.AttrCallReturnPC, dwarf.AttrLowpc)
	if returnTo == nil {
		return
	}
	end := in.address(in.task, returnTo)
	for _, move := range within(in.task, in.ownStates, extent{end - 1, end}) {
		if !move.EndsAsOld {
			continue
		}
		site := twinOfTree(in.task, old)
		site.remove(dwarf.AttrCallPC)
		site.setAddress(returnTo.name, move.Project(end))
		call := in.program.InstructionAt(end - 1)
		if move.IsAuxiliary {
			inlined := in.inlinedAt[origin.Context{Call: uint32(call), Parent: in.context}]
			in.aimInlinedCall(site, inlined, move.Project(end))
		} else {
			in.aimCall(site, call)
		}
		in.calls = append(in.calls, site)
	}
}

func twinOfTree(t *task, old *entry) *entry {
	twin := old.twin()
	for _, child := range old.children {
		if t.spend(1 + len(child.attributes)) {
			twin.children = append(twin.children, twinOfTree(t, child))
		}
	}
	return twin
}

func isTailCall(site *entry) bool { return site.isSet(dwarf.AttrCallTailCall, attrOldTailCall) }

// takeTailCalls removes the tail calls from an old function, for its own copy to hold at their old addresses.
// gdb shows a frame that has left only if a single chain of sites explains it, so each must be listed just once.
func takeTailCalls(scope *entry) (sites []*entry) {
	scope.children = slices.DeleteFunc(scope.children, func(child *entry) bool {
		isTaken := isCallSite(child.tag) && isTailCall(child)
		if isTaken {
			sites = append(sites, forgetOffsets(child))
		} else if child.tag != dwarf.TagSubprogram {
			sites = append(sites, takeTailCalls(child)...)
		}
		return isTaken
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

func (w *unitWriter) aimOldCall(site *entry) {
	if call := site.find(dwarf.AttrCallPC); call != nil {
		w.aimCall(site, w.address(w.task, call))
	} else if returnTo := site.find(dwarf.AttrCallReturnPC, dwarf.AttrLowpc); returnTo != nil {
		w.aimCall(site, w.program.InstructionAt(w.address(w.task, returnTo)-1))
	}
}

// aimCall has the site of an old instruction lead to the callee's own copy.
func (w *unitWriter) aimCall(site *entry, call uint64) {
	if target := site.find(dwarf.AttrCallTarget, attrOldCallTarget); target != nil {
		w.followPatch(target)
		return
	}
	callee, isKnown := w.program.Callee(call)
	if _, isCopied := w.copyOf[callee]; !isKnown || !isCopied {
		return
	}
	if olds, isNamed := w.oldStarts(site); isNamed {
		w.addCallees(site, append(olds, callee, w.copyOf[callee]))
	}
}

// followPatch has the target of a call through a pointer follow the jump at an old entry.
func (w *unitWriter) followPatch(target *attribute) {
	// Clang names registers that the callee has destroyed, and reading the code at such an address would fail.
	isLost := func(register uint64) bool { return w.arch.CFI.Preserved>>register&1 == 0 }
	if len(w.patches) > 0 && target.isExpression() && len(target.data) > 0 && !w.usesRegister(target.data, isLost) {
		target.data = slices.Concat(w.asSum(target.data), w.arch.CFI.FollowPatch)
	}
}

// aimInlinedCall has a site lead to the instances in place of its call, and to where those may go on.
func (w *unitWriter) aimInlinedCall(site *entry, callees []inlinedCallee, returnTo uint64) {
	starts, isNamed := w.oldStarts(site)
	if !isNamed && !site.has(dwarf.AttrCallTarget, attrOldCallTarget) || len(callees) == 0 {
		return
	}
	for _, callee := range callees {
		starts = append(starts, callee.start, callee.old)
		if entry, isCopied := w.copyOf[callee.old]; isCopied {
			starts = append(starts, entry)
		}
	}
	// lldb would find the origin by its symbol, and so the own copy. So that goes where lldb no longer reads.
	var last []attribute
	if origin := site.find(dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin); origin != nil {
		last = append(last, *origin)
	}
	site.remove(dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin, dwarf.AttrCallTarget)
	entry := appendBased(nil, uint64(w.arch.CFI.PC), int64(callees[0].entry-returnTo))
	site.set(attribute{name: attrOldCallTarget, form: w.expressionForm(), data: entry})
	w.addCallees(site, starts)
	site.attributes = append(site.attributes, last...)
}

// oldStarts reports whether a site names a callee in which gdb finds addresses, and returns those that are listed.
func (w *unitWriter) oldStarts(site *entry) (starts []uint64, isNamed bool) {
	origin := site.find(dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin)
	if origin == nil {
		return nil, false
	}
	callee, _ := w.follow(origin)
	if callee == nil {
		return nil, true // dwz has moved the declaration to its supplementary file
	}
	for _, code := range callee.code {
		starts = append(starts, code[0])
	}
	return starts, callee.code != nil || w.isDeclaration(callee)
}

func (w *unitWriter) isDeclaration(e *entry) bool {
	if origin := e.find(dwarf.AttrAbstractOrigin); origin != nil {
		abstract, _ := w.follow(origin)
		return abstract == nil || abstract.isSet(dwarf.AttrDeclaration)
	}
	return e.isSet(dwarf.AttrDeclaration)
}

// calleeKey is the bytes of some addresses.
type calleeKey string

// addCallees tells gdb the addresses at which the function of the callee's frame may start, by a label whose ranges
// start there. A reference to a twin would have it load that unit, and in turn all others. It cannot evaluate an
// expression when it looks for tail calls. lldb reads no attribute after such a target, so it comes last.
func (w *unitWriter) addCallees(site *entry, starts []uint64) {
	slices.Sort(starts)
	var key []byte
	var code []extent
	for _, start := range slices.Compact(starts) {
		key = wire.AppendUnsigned(key, start)
		code = append(code, extent{start, start + 1})
	}
	ranges, isKnown := w.calleeLists[calleeKey(key)]
	if !isKnown {
		ranges = rangesAttribute(code)
		w.calleeLists[calleeKey(key)] = ranges
	}
	site.children = slices.Insert(site.children, 0, &entry{tag: dwarf.TagLabel, attributes: []attribute{ranges}})
	site.set(attribute{name: dwarf.AttrCallTarget, form: formFirstChild})
}
