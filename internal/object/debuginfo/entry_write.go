package debuginfo

import (
	"debug/dwarf"
	"math"

	"github.com/temper-opt/temper/internal/base/wire"
)

// writeTree writes an entry that holds its children.
func (w *unitWriter) writeTree(e *entry) {
	e.hasChildren = len(e.children) > 0
	siblingAt := w.open(e)
	for _, child := range e.children {
		w.writeMember(child)
	}
	w.close(e.hasChildren, siblingAt)
}

// writeMember is writeTree, but has the twin of a function refer to its own variables.
func (w *unitWriter) writeMember(e *entry) {
	if !e.isTwin || !e.isFunction() {
		w.writeTree(e)
		return
	}
	outer := w.variables
	w.variables = map[uint64]uint64{}
	inInfo, inLocations := len(w.info.links), len(w.locations.links)
	w.writeTree(e)
	w.linkToTwins(&w.info, inInfo)
	w.linkToTwins(&w.locations, inLocations)
	w.variables = outer
}

func (w *unitWriter) linkToTwins(b *buffer, first int) {
	for i := first; i < len(b.links); i++ {
		l := &b.links[i]
		if now, ok := w.variables[l.value]; ok && l.kind == toVariable {
			b.settle(l, now)
		}
		if now, ok := w.variables[l.value-w.start]; ok && l.kind == toAnyVariable {
			l.kind, l.value = toNewEntry, now
		}
	}
}

// open writes an entry without its children. It returns where the offset of the next sibling goes, or zero.
func (w *unitWriter) open(e *entry) (siblingAt int) {
	w.notePlace(e)
	w.abbreviator.begin(e.tag, e.hasChildren)
	values := &w.values
	values.bytes, values.links = values.bytes[:0], values.links[:0]
	siblingAt, childAt := -1, -1
	for _, a := range e.attributes {
		switch {
		case a.name == dwarf.AttrSibling && !e.hasChildren:
			continue
		case a.name == dwarf.AttrSibling:
			siblingAt = len(values.bytes)
			a = attribute{name: a.name, form: formRef4}
			values.bytes = w.appendValue(values.bytes, &a)
		case a.form == formFirstChild:
			childAt = len(values.bytes)
			a.form = formRef4
			values.bytes = w.appendValue(values.bytes, &a)
		default:
			w.writeValue(&a)
		}
		w.abbreviator.add(&a)
	}
	w.info.bytes = wire.AppendUnsigned(w.info.bytes, w.abbreviator.code())
	start := len(w.info.bytes)
	w.info.add(*values)
	w.task.spend(len(values.bytes) / 4)
	if childAt >= 0 {
		putFixed(w.info.bytes[start+childAt:], uint64(len(w.info.bytes)), 4)
	}
	if siblingAt < 0 {
		return 0
	}
	return start + siblingAt
}

// close follows the children of an entry.
func (w *unitWriter) close(hasChildren bool, siblingAt int) {
	if hasChildren {
		w.info.bytes = append(w.info.bytes, 0)
	}
	if siblingAt > 0 {
		putFixed(w.info.bytes[siblingAt:], uint64(len(w.info.bytes)), 4)
	}
}

func (w *unitWriter) notePlace(e *entry) {
	now := uint64(len(w.info.bytes))
	e.writtenAt = now
	switch {
	case e.offset == 0:
	case !e.isTwin:
		w.offsets.add(e.offset, now)
	default:
		if e.tag == dwarf.TagVariable || e.tag == dwarf.TagFormalParameter {
			w.variables[e.offset] = now
		}
		if w.hasNameIndex {
			w.twins[e.offset] = append(w.twins[e.offset], now)
		}
	}
}

// writeValue adds to the values of the entry, and leaves the attribute with the form that it was written in.
func (w *unitWriter) writeValue(a *attribute) {
	switch {
	case a.target != nil:
		w.values.bytes = wire.AppendFixed(w.values.bytes, a.target.writtenAt, 4)
	case a.name == dwarf.AttrObjectPointer && a.form == formRef4:
		w.values.addLink(toVariable, a.value, 4)
	case a.form == formRef4:
		w.values.addLink(toOwnEntry, a.value, 4)
	case a.form == formRefAddr:
		w.values.addLink(toAnyEntry, a.value, w.referenceSize())
	case a.form == formLocations:
		a.form = w.offsetForm()
		w.values.addLink(toLocations, w.writeList(a.list, true), w.offsetSize)
	case a.form == formRanges:
		a.form = w.offsetForm()
		w.values.addLink(toRanges, w.writeList(a.list, false), w.offsetSize)
	case a.form == formNewString:
		a.form = formStringOffset
		w.values.addLink(toString, uint64(len(w.strings)), w.offsetSize)
		w.strings = append(w.strings, a.data)
	case a.isExpression():
		w.writeExpression(a)
	default:
		w.values.bytes = w.appendValue(w.values.bytes, a)
	}
}

func (w *unitWriter) writeExpression(a *attribute) {
	expression := w.recode(a.data, depth{})
	size := uint64(len(expression.bytes))
	if a.form == formBlock1 && size <= math.MaxUint8 {
		w.values.bytes = append(w.values.bytes, byte(size))
	} else {
		w.values.bytes = wire.AppendUnsigned(w.values.bytes, size)
		if a.form != formExpression {
			a.form = formBlock
		}
	}
	w.values.add(expression)
}
