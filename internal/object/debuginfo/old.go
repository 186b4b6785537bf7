package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// updateOldTree is updateOld for a function and all that it holds. Local functions get their twins.
func (w *unitWriter) updateOldTree(e *entry) {
	children := make([]*entry, 0, len(e.children))
	for _, child := range e.children {
		if child.isFunction() {
			children = append(children, w.withTwins(child)...)
		} else {
			w.updateOldTree(child)
			children = append(children, child)
		}
	}
	e.children = children
	if isCallSite(e.tag) {
		w.aimCall(e, w.callOf(e), origin.NoContext)
	} else {
		w.updateOld(e)
	}
}

// updateOld keeps an entry's addresses out of the jumps at old entries, and lets types follow the copies.
func (w *unitWriter) updateOld(e *entry) {
	w.extendLocations(e)
	w.keepOutOfPatch(e, dwarf.AttrEntrypc)
	if e.code == nil {
		w.keepOutOfPatch(e, dwarf.AttrLowpc)
		return
	}
	// A function may be shorter than its jump.
	if e.isFunction() {
		return
	}
	outside := func(old extent) extent { return extent{w.outsidePatch(old[0]), w.outsidePatch(old[1])} }
	if slices.ContainsFunc(e.code, func(old extent) bool { return outside(old) != old }) {
		code := make([]extent, len(e.code))
		for i, old := range e.code {
			code[i] = outside(old)
		}
		e.setCode(w.format, code)
	}
}

func (w *unitWriter) keepOutOfPatch(e *entry, name dwarf.Attr) {
	a := e.find(name)
	if a == nil || a.form != formAddr && !a.form.isAddressIndex() {
		return
	}
	if addr := w.address(w.task, a); w.outsidePatch(addr) != addr {
		e.setAddress(name, w.outsidePatch(addr))
	}
}
