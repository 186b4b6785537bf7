package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// moveLocation has an attribute of a twin say, at each new address, what the old one says in the same state.
func (in *instance) moveLocation(a *attribute) {
	old := a.list
	switch {
	case a.form == formLocations:
	case in.isDeep && isLocation(a.name) && a.isExpression() && in.usesRegister(a.data, in.isStackPointer):
		// It no longer holds throughout.
		old = &list{}
		for _, code := range in.oldCode {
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
		if a.name == dwarf.AttrFrameBase && in.isDeep {
			item.expression = in.asSum(item.expression)
		}
		moved.items = in.appendMoved(moved.items, in.ownStates, item)
	}
	*a = attribute{name: a.name, form: formLocations, list: moved}
}

func (w *unitWriter) isStackPointer(register uint64) bool {
	return register == uint64(w.arch.CFI.StackPointer)
}

// appendMoved adds the new places of an item. Items keep their order, since the first that applies counts.
func (w *unitWriter) appendMoved(items []listItem, states *origin.Inverse, old listItem) []listItem {
	first := len(items)
	for _, move := range within(w.task, states, old.extent) {
		item := listItem{extent: projectOne(&move, old.extent), expression: old.expression}
		if move.Depth > 0 && w.usesRegister(old.expression, w.isStackPointer) {
			item.depth = move.Depth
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
