package gotables

import (
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// The runtime finds the caller of inlined code by looking up a mark: a byte of the same function that has the call's
// position. The compiler's marks may be NOPs, which a copy goes without, or lie in another fragment.
// So each inlined call that a fragment uses gets a byte of its own that has that position, or else a new one that never runs.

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

// placeMarks gives the fragment's inlined calls their marks. It adds spans from end on for the new bytes, and returns their end.
func (d *Describer) placeMarks(end uint32) (uint32, error) {
	k := &d.marks
	k.calls = k.calls[:0]
	for _, row := range d.now[InlineIndex] {
		if err := d.useCall(row.Value); err != nil {
			return 0, err
		}
	}
	k.takeCode(d.now[File], d.now[Line], d.now[InlineIndex])
	for i := range k.calls {
		if call := &k.calls[i]; call.used && !call.placed {
			delete(k.waiting, call.position)
			d.spans = append(d.spans, origin.Span{New: end, Kind: origin.Inserted, Old: uint32(d.loaded.Entry) + call.Mark})
			call.Mark, end = end, end+d.module.MarkSize()
		}
	}
	return end, nil
}

// useCall makes an inlined call and its callers wait for marks.
func (d *Describer) useCall(index int32) error {
	k, f := &d.marks, d.loaded
	for index >= 0 && (int(index) >= len(k.calls) || !k.calls[index].used) {
		node, ok := d.module.InlinedCall(f, index)
		if size := f.End - f.Entry; !ok || uint64(node.Mark) >= size || uint64(index) >= size+maxUnmarked {
			return d.damaged("an inline tree")
		}
		if missing := int(index) + 1 - len(k.calls); missing > 0 {
			k.calls = append(k.calls, make([]markedCall, missing)...)
		}
		at := position{d.old[File].At(node.Mark), d.old[Line].At(node.Mark), d.old[InlineIndex].At(node.Mark)}
		next, shared := k.waiting[at]
		if !shared {
			next = None
		}
		k.calls[index], k.waiting[at] = markedCall{InlinedCall: node, position: at, used: true, next: next}, index
		index = at.inlined
	}
	return nil
}

// takeCode places marks in the fragment's own code, as early as it can: the runtime reads a table from its start.
func (k *marker) takeCode(files, lines, inlined Rows) {
	for start := uint32(0); len(k.waiting) > 0 && len(files) > 0; {
		at, end := position{files[0].Value, lines[0].Value, inlined[0].Value}, min(files[0].End, lines[0].End, inlined[0].End)
		if index, wanted := k.waiting[at]; wanted {
			for ; index != None && start+k.size <= end; index, start = k.calls[index].next, start+k.step {
				k.calls[index].Mark, k.calls[index].placed = start, true
			}
			if k.waiting[at] = index; index == None {
				delete(k.waiting, at)
			}
		}
		start, files, lines, inlined = end, files.from(end), lines.from(end), inlined.from(end)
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
