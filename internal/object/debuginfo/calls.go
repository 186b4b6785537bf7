package debuginfo

import (
	"debug/dwarf"
	"slices"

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
		case isTailCall(old):
			in.addTailCall(old)
		default:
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
		now := move.Project(end)
		site := twinOfTree(in.task, old)
		site.remove(dwarf.AttrCallPC)
		site.setAddress(returnTo.name, now)
		if callee, isInlined := in.instances[in.returnsTo[now]]; isInlined {
			in.aimInlinedCall(site, callee, now)
		} else {
			in.aimCall(site, in.callOf(old), origin.NoContext)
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

// callOf returns the instruction that an old site is about, or zero.
func (w *unitWriter) callOf(site *entry) uint64 {
	if call := site.find(dwarf.AttrCallPC); call != nil {
		return w.address(w.task, call)
	}
	if returnTo := site.find(dwarf.AttrCallReturnPC, dwarf.AttrLowpc); returnTo != nil {
		return w.program.InstructionAt(w.address(w.task, returnTo) - 1)
	}
	return 0
}

// aimCall has the site of an old instruction lead to the callee's instance in a context, or else to its own copy.
func (w *unitWriter) aimCall(site *entry, call uint64, context origin.ContextID) {
	if target := w.computedTarget(site); target != nil {
		target.data = slices.Concat(w.asSum(target.data), w.arch.CFI.FollowPatch) // a pointer leads to the old entry
		return
	}
	old, isKnown := w.program.Callee(call)
	if !isKnown || isTailCall(site) && w.cutsTangle(site, call, old) {
		return
	}
	if callee, isInlined := w.instances[instanceName{old, context}]; isInlined && context != origin.NoContext {
		w.aimInlinedCall(site, callee, w.returnOf[context])
	} else if callee, isCopied := w.instances[instanceName{old, origin.NoContext}]; isCopied && w.namesCallee(site) {
		w.setTarget(site, callee.start)
	}
}

// computedTarget returns the expression for a call through a pointer, if it still has its value in the callee.
// Clang also names registers that the callee may destroy.
func (w *unitWriter) computedTarget(site *entry) *attribute {
	isLost := func(register uint64) bool { return w.arch.CFI.Preserved>>register&1 == 0 }
	target := site.find(dwarf.AttrCallTarget, attrOldCallTarget)
	if target == nil || !target.isExpression() || len(target.data) == 0 || w.usesRegister(target.data, isLost) {
		return nil
	}
	return target
}

// aimInlinedCall has a site lead to the instance in place of its call.
func (w *unitWriter) aimInlinedCall(site *entry, callee entrance, returnTo uint64) {
	if !w.namesCallee(site) && w.computedTarget(site) == nil {
		return
	}
	// lldb would find the origin by its symbol, and so the own copy. So that goes where lldb no longer reads. It
	// gets an expression, which it evaluates in the frame that the call returns to.
	var last []attribute
	if origin := site.find(dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin); origin != nil {
		last = append(last, *origin)
	}
	site.remove(dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin, dwarf.AttrCallTarget)
	entry := appendBased(nil, uint64(w.arch.CFI.PC), int64(callee.entry-returnTo))
	site.set(attribute{name: attrOldCallTarget, form: w.expressionForm(), data: entry})
	w.setTarget(site, callee.start)
	site.attributes = append(site.attributes, last...)
}

// namesCallee reports whether a site has an origin for which gdb finds an address.
func (w *unitWriter) namesCallee(site *entry) bool {
	const longestChain = 4
	origin := site.find(dwarf.AttrCallOrigin, dwarf.AttrAbstractOrigin)
	for step := 0; origin != nil && step < longestChain; step++ {
		callee, home := w.follow(origin)
		if callee == nil || callee.code != nil || callee.isSet(dwarf.AttrDeclaration) {
			return true // what dwz has moved to its supplementary file is taken for a declaration
		}
		if home != w.unit {
			break
		}
		origin = callee.find(dwarf.AttrAbstractOrigin)
	}
	return false
}

// setTarget tells gdb where the function of the callee's frame starts, by a reference to a label at that address.
// The other ways fail. A reference to the twin would have gdb load that unit, and in turn all others. It evaluates no
// expression when it looks for tail calls. And gdb 13 overruns a buffer if the entry has several ranges.
// lldb reads no attribute after such a target, so it comes last.
func (w *unitWriter) setTarget(site *entry, start uint64) {
	label := &entry{tag: dwarf.TagLabel}
	label.setCode(w.format, []extent{{start, start + 1}})
	site.children = slices.Insert(site.children, 0, label)
	site.set(attribute{name: dwarf.AttrCallTarget, form: formFirstChild})
}
