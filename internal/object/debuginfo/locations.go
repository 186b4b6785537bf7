package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// moveLocations has a twin say, at each new address, what the old entry says in the same state.
// scope is the old code in which it is visible.
func (in *instance) moveLocations(twin *entry, scope []extent) {
	for i := range twin.attributes {
		in.moveLocation(&twin.attributes[i], scope)
	}
	// lldb would leave out a variable that has an empty list, and not show it as optimized out.
	if a := twin.find(dwarf.AttrLocation); a != nil && a.form == formLocations && a.list.isEmpty() {
		twin.remove(dwarf.AttrLocation)
	}
}

func (in *instance) moveLocation(a *attribute, scope []extent) {
	old := a.list
	switch {
	case a.form == formLocations:
	case in.isDeep && a.name == dwarf.AttrLocation && a.isExpression() && in.usesStack(a.data):
		// It no longer holds throughout.
		old = &list{}
		for _, code := range scope {
			old.items = append(old.items, listItem{extent: code, expression: a.data})
		}
	default:
		return
	}
	moved := &list{fallback: old.fallback}
	for _, item := range old.items {
		// gdb finds a parameter's value on entry by its location there, for which it also heeds an empty range.
		isEmpty, oldEntry := item.extent[0] == item.extent[1], in.oldCode[0][0]
		holdsAtEntry := item.extent[0] == oldEntry || item.extent[0] < oldEntry && item.extent[1] > oldEntry
		if holdsAtEntry && in.isEntered && (isEmpty || in.isLate()) {
			atEntry := listItem{extent: extent{in.gdbEntry, in.gdbEntry}, expression: item.expression}
			moved.items = append(moved.items, atEntry)
		}
		moved.items = in.appendMoved(moved.items, in.ownStates, item)
	}
	*a = attribute{name: a.name, form: formLocations, list: moved}
}

func (w *unitWriter) isStackPointer(register uint64) bool {
	return register == uint64(w.arch.CFI.StackPointer)
}

// isBasedOnStack reports whether a function's frame base is the stack pointer. lldb reads no list for that, so it is
// the variables that make up for a stack which is deeper than the original's.
func (w *unitWriter) isBasedOnStack(function *entry) bool {
	base := function.find(dwarf.AttrFrameBase)
	return base != nil && base.isExpression() && w.usesRegister(base.data, w.isStackPointer)
}

// usesStack reports whether an expression of the present function depends on the stack pointer.
func (w *unitWriter) usesStack(expression []byte) bool {
	for op := range w.operations(expression) {
		if op.code == opFrameBased && w.hasStackBase {
			return true
		}
	}
	return w.usesRegister(expression, w.isStackPointer)
}

// appendMoved adds the new places of an item. Items keep their order, since the first that applies counts.
func (w *unitWriter) appendMoved(items []listItem, states *origin.Inverse, old listItem) []listItem {
	first := len(items)
	for _, move := range within(w.task, states, old.extent) {
		item := listItem{extent: projectOne(&move, old.extent), expression: old.expression}
		if move.Depth > 0 && w.usesStack(old.expression) {
			item.depth = depth{stack: move.Depth}
			if w.hasStackBase {
				item.depth.frameBase = move.Depth
			}
		}
		items = append(items, item)
	}
	added := items[first:]
	slices.SortFunc(added, func(a, b listItem) int { return cmp.Compare(a.extent[0], b.extent[0]) })
	joined := added[:min(len(added), 1)]
	for _, item := range added[len(joined):] {
		if last := &joined[len(joined)-1]; item.extent[0] <= last.extent[1] && item.depth == last.depth {
			last.extent[1] = max(last.extent[1], item.extent[1])
		} else {
			joined = append(joined, item)
		}
	}
	return items[:first+len(joined)]
}

// extendLocations has an old entry's lists cover all copies too. That is for what types refer to, such as the length
// of an array, since the twins share the old types.
func (w *unitWriter) extendLocations(e *entry) {
	if len(w.copies) == 0 || e.tag == dwarf.TagSubprogram || e.tag == dwarf.TagFormalParameter {
		return
	}
	for _, a := range e.attributes {
		if a.form != formLocations || e.tag == dwarf.TagVariable && !w.isArtificial(e) {
			continue
		}
		for _, item := range a.list.items {
			a.list.items = w.appendMoved(a.list.items, w.states, item)
		}
	}
}

func (w *unitWriter) isArtificial(variable *entry) bool {
	if origin := variable.find(dwarf.AttrAbstractOrigin); origin != nil {
		abstract, _ := w.follow(origin)
		return abstract != nil && abstract.isSet(dwarf.AttrArtificial)
	}
	return variable.isSet(dwarf.AttrArtificial)
}
