package debuginfo

import (
	"debug/dwarf"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// A part is what one unit adds to the new sections.
type part struct {
	old                     *unit // the skeleton, if the unit was split
	info, locations, ranges buffer
	abbreviations           []byte
	strings                 [][]byte
	offsets                 offsetMap
	// twins has the new offsets of the entries that repeat an old one, if an index needs them.
	twins map[uint64][]uint64
	// copies is the new code of the unit.
	copies []extent
	// at and size are the unit's place in its new section.
	at, size uint64
}

// A unitWriter writes a unit anew, with the copies of its code.
type unitWriter struct {
	*source
	*unit
	*part
	task        *task
	abbreviator abbreviator
	values      buffer // of one entry
	// variables has the new offsets of those in the twin that is being written, by their old ones.
	variables map[uint64]uint64
	// hasStackBase says that the frame base of the present function is the stack pointer.
	hasStackBase bool
	// oldRows ascends, and is read when it is first needed.
	oldRows  []row
	noRanges attribute
}

// rewriteUnit returns the new form of a unit.
func (s *source) rewriteUnit(old *unit) (*part, error) {
	w := &unitWriter{
		source: s, unit: old, part: &part{old: old, twins: map[uint64][]uint64{}}, task: &task{limit: &s.work},
		abbreviator: abbreviator{codes: map[string]uint64{}},
		noRanges:    rangesAttribute(nil),
	}
	if old.joined != nil {
		w.unit = old.joined
	}
	w.writeHeader()
	root := w.newRoot()
	siblingAt := w.open(root)
	if root.hasChildren {
		w.copySiblings(w.readerAt(w.task, w.childrenAt), 0)
	}
	w.close(root.hasChildren, siblingAt)
	w.finish()
	return w.part, w.task.finish()
}

func (w *unitWriter) writeHeader() {
	const unused = 0
	out := &w.info
	out.bytes = append(make([]byte, 0, len(w.bytes)+len(w.bytes)/8), emptyLength(w.offsetSize)...)
	out.bytes = wire.AppendFixed(out.bytes, w.version, 2)
	kind := w.joinedKind()
	if w.version >= 5 {
		out.bytes = append(out.bytes, kind, addressSize)
		out.addLink(toAbbreviations, unused, w.offsetSize)
	} else {
		out.addLink(toAbbreviations, unused, w.offsetSize)
		out.bytes = append(out.bytes, addressSize)
	}
	if kind != compileUnit && kind != partialUnit {
		out.bytes = wire.AppendFixed(out.bytes, w.id, 8)
	}
	if w.isType() {
		out.addLink(toOwnEntry, w.typeOffset, w.offsetSize)
	}
}

// newRoot returns the root with the unit's copies among its code.
func (w *unitWriter) newRoot() *entry {
	root := w.root.twin()
	root.isTwin, root.hasChildren = false, w.root.hasChildren
	root.remove(dwarf.AttrLoclistsBase, dwarf.AttrRnglistsBase) // the new lists need no indexes
	if lines := root.find(dwarf.AttrStmtList); lines != nil {
		lines.value = w.lineOffsets.moved(lines.value)
	}
	w.copies = project(w.task, w.inverse, w.root.code)
	if len(w.copies) > 0 {
		root.remove(dwarf.AttrHighpc)
		root.setAddress(dwarf.AttrLowpc, 0)
		root.set(rangesAttribute(slices.Concat(w.root.code, w.copies)))
	}
	return root
}

// copySiblings writes the entries up to the end of their parent. Only one function is in memory at a time.
func (w *unitWriter) copySiblings(r *entryReader, depth int) {
	if depth > maxDepth {
		w.task.fail(errTooDeep())
	}
	for e := (&entry{}); r.next(e); {
		if e.isFunction() {
			r.readChildren(e, depth)
			for _, function := range w.withTwins(e) {
				w.writeMember(function)
			}
			continue
		}
		w.updateOld(e)
		siblingAt := w.open(e)
		if e.hasChildren {
			w.copySiblings(r, depth+1)
		}
		w.close(e.hasChildren, siblingAt)
	}
}

// finish settles the references within the unit.
func (w *unitWriter) finish() {
	w.abbreviations = w.abbreviator.finish()
	finishSized(w.info.bytes)
	for _, lists := range []*buffer{&w.locations, &w.ranges} {
		if w.version >= 5 && len(lists.bytes) > 0 {
			finishSized(lists.bytes)
		}
	}
	for _, b := range []*buffer{&w.info, &w.locations} {
		for i := range b.links {
			w.settleOwn(b, &b.links[i])
		}
		b.links = slices.Clone(slices.DeleteFunc(b.links, func(l link) bool { return l.kind == settled }))
	}
}

func (w *unitWriter) settleOwn(b *buffer, l *link) {
	switch l.kind {
	case toOwnEntry, toVariable, toType:
		b.settle(l, w.offsets.moved(l.value))
	case toAnyEntry, toAnyVariable:
		if w.isSplit && w.isInUnit(l.value) {
			l.kind, l.value = toNewEntry, w.offsets.moved(l.value-w.start)
		}
	}
}

func (u *unit) isInUnit(offset uint64) bool { return offset-u.start < uint64(len(u.bytes)) }
