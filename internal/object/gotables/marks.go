package gotables

import (
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/base/reuse"
)

// The runtime finds the caller of inlined code by looking up a mark: a byte of the same function that has the call's
// position. The compiler's marks may be NOPs, which a copy goes without, or lie in another fragment.
// So each inlined call that a fragment uses gets a byte of its own that has that position, or else a new one that
// never runs. Where the next run follows at once, a byte inside an instruction is given the position instead,
// or a NOP where the tables count in whole instructions.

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
	index    int32 // in the new tree
}

type marker struct {
	size, step uint32             // of a mark, and from one to the next in the same code
	calls      []markedCall       // by inline index
	waiting    map[position]int32 // the first of the calls that have no mark yet
	isMark     []bool             // by offset
}

// markInCode finds the inlined calls that the fragment uses, and marks those whose position its code has.
func (d *Describer) markInCode() error {
	marks := &d.marks
	marks.calls = marks.calls[:0]
	clear(marks.waiting)
	for _, row := range d.now[InlineIndex] {
		if err := d.useCall(row.Value); err != nil {
			return err
		}
	}
	marks.takeCode(d.now[File], d.now[Line], d.now[InlineIndex])
	return nil
}

// unmarked returns the calls that still wait for a mark. They have the original's.
func (marks *marker) unmarked() (calls []*markedCall) {
	for i := range marks.calls {
		if call := &marks.calls[i]; call.used && !call.placed {
			calls = append(calls, call)
		}
	}
	return calls
}

// markAfterCode gives the remaining calls new bytes from end on, and returns how many it has added.
func (d *Describer) markAfterCode(end uint32) (trail uint32) {
	d.spans = d.spans[:0]
	for _, call := range d.marks.unmarked() {
		d.addUnreached(end+trail, end+trail+d.marks.size, call.Mark)
		call.Mark = end + trail
		trail += d.marks.size
	}
	d.mapSpans()
	return trail
}

// markInsideInstructions gives the remaining calls bytes that the runtime never looks up for their own instruction.
// It returns how many calls found none.
func (d *Describer) markInsideInstructions(r *run, lead uint32) (missing int) {
	marks := &d.marks
	calls := marks.unmarked()
	if len(calls) == 0 {
		return 0
	}
	marks.isMark = reuse.Zeroed(marks.isMark, int(lead+r.end-r.start))
	for _, call := range marks.calls {
		for i := uint32(0); call.placed && i < marks.size; i++ {
			marks.isMark[call.Mark+i] = true
		}
	}
	for in := range d.instructions(r) {
		at, end := d.module.spareBytes(in)
		at, end = lead+at, lead+end
		for len(calls) > 0 && at+marks.size <= end {
			if slices.Contains(marks.isMark[at:at+marks.size], true) {
				at += marks.step
				continue
			}
			d.lend(at, at+marks.size, calls[0].Mark)
			calls[0].Mark = at
			calls = calls[1:]
			at += marks.size
		}
	}
	return len(calls)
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

// encodeTree returns the fragment's inline tree, which has only the calls that it uses, in their old order.
// It gives the table of inline indexes their new numbers.
func (d *Describer) encodeTree() (tree []byte) {
	calls := d.marks.calls
	for i := range calls {
		call := &calls[i]
		if !call.used {
			continue
		}
		call.index = int32(len(tree) / inlinedCallSize)
		for _, value := range [...]uint32{call.Kind, call.Name, call.Mark, call.FirstLine} {
			tree = binary.LittleEndian.AppendUint32(tree, value)
		}
	}
	for i, row := range d.now[InlineIndex] {
		if row.Value >= 0 {
			d.now[InlineIndex][i].Value = calls[row.Value].index
		}
	}
	return tree
}
