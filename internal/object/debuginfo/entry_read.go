package debuginfo

import (
	"debug/dwarf"
	"errors"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// An entryReader reads a unit's entries in order. debug/dwarf does not tell forms, which it takes to write them again.
type entryReader struct {
	*unit
	task  *task
	bytes wire.Reader
}

func (u *unit) readerAt(t *task, offset uint64) *entryReader {
	return &entryReader{unit: u, task: t, bytes: readerAt(u.bytes, offset)}
}

// next reads an entry into e, whose attributes it reuses. It reports false at the end of a run of siblings.
func (r *entryReader) next(e *entry) bool {
	if !r.readRaw(e) {
		return false
	}
	r.resolve(e)
	return r.task.err == nil
}

// readChildren gives the entry that was read last all those below it.
func (r *entryReader) readChildren(parent *entry, depth int) {
	if depth > maxDepth {
		r.task.fail(errTooDeep())
	}
	for parent.hasChildren {
		child := &entry{}
		if !r.next(child) {
			return
		}
		r.readChildren(child, depth+1)
		parent.children = append(parent.children, child)
	}
}

func errTooDeep() error { return errors.New("its entries nest too deeply") }

// readRaw leaves indexes and offsets as they are.
func (r *entryReader) readRaw(e *entry) bool {
	if r.bytes.Left() == 0 {
		return false // some producers leave out the last ends
	}
	offset := uint64(r.bytes.At)
	code := r.bytes.Unsigned()
	if code == 0 {
		return false
	}
	shape := r.table[code]
	if shape == nil {
		r.task.fail(fmt.Errorf("the entry at %#x has no abbreviation", r.start+offset))
		return false
	}
	attributes := slices.Grow(e.attributes[:0], len(shape.fields))[:len(shape.fields)]
	*e = entry{tag: shape.tag, hasChildren: shape.hasChildren, offset: offset, attributes: attributes}
	for i, f := range shape.fields {
		attributes[i] = attribute{name: f.name, form: f.form, value: f.implicit}
		if f.form == formIndirect {
			attributes[i].form = form(uint32(r.bytes.Unsigned()))
		}
		r.readValue(&r.bytes, &attributes[i])
	}
	if r.bytes.Failed() {
		r.task.fail(fmt.Errorf("the entry at %#x is cut short, or has an unknown form", r.start+offset))
	}
	return r.task.spend(1 + len(attributes))
}

// resolve reads what an entry refers to in the sections that are written anew, or that stay behind in another file.
func (r *entryReader) resolve(e *entry) {
	hasViews, hasCode := false, false
	for i := range e.attributes {
		a := &e.attributes[i]
		switch {
		case a.name == dwarf.AttrRanges, a.name == dwarf.AttrStartScope && r.isListPointer(a):
			a.list, a.form = r.readRanges(r.task, a), formRanges
		case a.form >= formRef1 && a.form <= formRefUnsigned:
			a.form = formRef4
		case isLocation(a.name) && r.isListPointer(a):
			a.list, a.form = r.readLocations(r.task, a), formLocations
		case a.form == formOldAddrIndex:
			a.value, a.form = r.address(r.task, a), formAddr
		case r.isSplit && (a.form.isStringIndex() || a.form == formStringOffset):
			a.data, a.form = r.text(r.task, a), formNewString
		}
		hasViews = hasViews || a.name == attrLocationViews
		hasCode = hasCode || a.name == dwarf.AttrRanges || a.name == dwarf.AttrHighpc
	}
	if hasViews {
		e.remove(attrLocationViews) // they are numbered by the old list, and no debugger reads them
	}
	if hasCode {
		e.code = r.codeOf(e)
	}
}

func (u *unit) isListPointer(a *attribute) bool {
	if u.version < 4 && (a.name == dwarf.AttrDataMemberLoc || a.name == dwarf.AttrStartScope) {
		return false // a number, although it has the form of an offset
	}
	return a.form == u.offsetForm() || a.form == formLocationsIndex || a.form == formRangesIndex
}

func (r *entryReader) codeOf(e *entry) []extent {
	if ranges := e.find(dwarf.AttrRanges); ranges != nil {
		code := make([]extent, len(ranges.list.items))
		for i := range code {
			code[i] = ranges.list.items[i].extent
		}
		return code
	}
	low, high := e.find(dwarf.AttrLowpc), e.find(dwarf.AttrHighpc)
	if low == nil {
		return nil
	}
	start, end := r.address(r.task, low), r.address(r.task, high)
	if high.form != formAddr && !high.form.isAddressIndex() {
		end += start
	}
	if isDiscarded(start) {
		return []extent{}
	}
	return []extent{{start, end}}
}
