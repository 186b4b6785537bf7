package gotables

import (
	"encoding/binary"
	"slices"
)

// The runtime finds the caller of inlined code by looking up a mark: a byte of the same function that has the call's
// position. The compiler's marks may be NOPs, which a copy goes without, or lie in another fragment.
// So each inlined call that a fragment uses gets a byte of its own that has that position, or else a new one that
// never runs.

// MarkSize returns how many bytes a mark takes. runtime.Callers reports the byte after a mark, so that must have the
// same position.
func (m *Module) MarkSize() uint32 { return max(2, m.quantum()) }

// maxUnmarked is how many more inlined calls than bytes a function may have. The compiler gives each a byte.
const maxUnmarked = 256

type position struct{ file, line, inlined int32 }

type markedCall struct {
	InlinedCall
	position position
	used     bool
	placed   bool
	next     int32 // another that waits for the same position, or None
}

type marker struct {
	size, step uint32             // of a mark, and from one to the next in the same code
	calls      []markedCall       // by inline index
	waiting    map[position]int32 // the first of the calls that have no mark yet
}

// placeMarks gives the fragment's inlined calls their marks.
// It adds spans from end on for the new bytes, and returns their end.
func (d *Describer) placeMarks(end uint32) (uint32, error) {
	marks := &d.marks
	marks.calls = marks.calls[:0]
	for _, row := range d.now[InlineIndex] {
		if err := d.useCall(row.Value); err != nil {
			return 0, err
		}
	}
	marks.takeCode(d.now[File], d.now[Line], d.now[InlineIndex])
	for i := range marks.calls {
		if call := &marks.calls[i]; call.used && !call.placed {
			delete(marks.waiting, call.position)
			d.addUnreached(end, end+marks.size, call.Mark)
			call.Mark = end
			end += marks.size
		}
	}
	return end, nil
}

// useCall makes an inlined call and its callers wait for marks.
func (d *Describer) useCall(index int32) error {
	marks, f := &d.marks, d.loaded
	for index >= 0 && (int(index) >= len(marks.calls) || !marks.calls[index].used) {
		node, ok := d.module.InlinedCall(f, index)
		if size := f.End - f.Entry; !ok || uint64(node.Mark) >= size || uint64(index) >= size+maxUnmarked {
			return d.damaged("an inline tree")
		}
		if missing := int(index) + 1 - len(marks.calls); missing > 0 {
			marks.calls = append(marks.calls, make([]markedCall, missing)...)
		}
		at := position{d.old[File].At(node.Mark), d.old[Line].At(node.Mark), d.old[InlineIndex].At(node.Mark)}
		next, shared := marks.waiting[at]
		if !shared {
			next = None
		}
		marks.calls[index] = markedCall{InlinedCall: node, position: at, used: true, next: next}
		marks.waiting[at] = index
		index = at.inlined
	}
	return nil
}

// takeCode places marks in the fragment's own code, as early as it can: the runtime reads a table from its start.
func (marks *marker) takeCode(files, lines, inlined Rows) {
	for start := uint32(0); len(marks.waiting) > 0 && len(files) > 0; {
		at := position{files[0].Value, lines[0].Value, inlined[0].Value}
		end := min(files[0].End, lines[0].End, inlined[0].End)
		marks.takeRun(at, start, end)
		start = end
		files = files.from(end)
		lines = lines.from(end)
		inlined = inlined.from(end)
	}
}

// takeRun gives the code from start up to end, which all has one position, to the calls that wait for that.
func (marks *marker) takeRun(at position, start, end uint32) {
	index, wanted := marks.waiting[at]
	if !wanted {
		return
	}
	for mark := start; index != None && mark+marks.size <= end; mark += marks.step {
		call := &marks.calls[index]
		call.Mark, call.placed = mark, true
		index = call.next
	}
	if index == None {
		delete(marks.waiting, at)
	} else {
		marks.waiting[at] = index
	}
}

// from returns the rows without the first, if that ends at offset.
func (r Rows) from(offset uint32) Rows {
	if r[0].End == offset {
		return r[1:]
	}
	return r
}

// encodeTree returns the fragment's inline tree, in which the calls keep their indexes.
func (d *Describer) encodeTree() []byte {
	tree := slices.Grow([]byte(nil), len(d.marks.calls)*inlinedCallSize)
	for i, call := range d.marks.calls {
		if !call.used { // tools that list inlined functions read these too
			call.InlinedCall, _ = d.module.InlinedCall(d.loaded, int32(i))
			call.Mark = 0
		}
		for _, value := range [...]uint32{call.Kind, call.Name, call.Mark, call.FirstLine} {
			tree = binary.LittleEndian.AppendUint32(tree, value)
		}
	}
	return tree
}
