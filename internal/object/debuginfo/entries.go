package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"strings"

	"github.com/temper-opt/temper/internal/base/wire"
)

const addressSize = 8

// A unitEncoder turns one tree into the bytes of a unit.
type unitEncoder struct {
	*writer
	version    uint64
	lines      uint64 // the offset of its line program
	bytes      []byte
	offsets    map[*node]int
	references []reference
}

// A reference is the place of an offset that is known only once the whole unit is written.
type reference struct {
	at     int
	target *node
}

// encodeUnit returns a unit whose line program is at an offset.
func (w *writer) encodeUnit(root *node, version, lines uint64) []byte {
	e := &unitEncoder{writer: w, version: version, lines: lines, offsets: map[*node]int{}}
	e.addHeader()
	e.addNode(root)
	for _, r := range e.references {
		binary.LittleEndian.PutUint32(e.bytes[r.at:], uint32(e.offsets[r.target]))
	}
	binary.LittleEndian.PutUint32(e.bytes, uint32(len(e.bytes)-4))
	return e.bytes
}

func (e *unitEncoder) addHeader() {
	const compileUnit = 1
	abbreviations := uint64(len(e.old[abbreviationSection]))
	e.bytes = wire.AppendFixed(make([]byte, 4), e.version, 2)
	if e.version >= 5 {
		e.bytes = wire.AppendFixed(append(e.bytes, compileUnit, addressSize), abbreviations, 4)
	} else {
		e.bytes = append(wire.AppendFixed(e.bytes, abbreviations, 4), addressSize)
	}
}

// entry is a new one, as its abbreviation and its values.
type entry struct {
	forms, values []byte
	references    []reference // from the start of the values
}

func (e *entry) add(attr dwarf.Attr, kind form, value []byte) {
	e.forms = wire.AppendUnsigned(wire.AppendUnsigned(e.forms, uint64(attr)), uint64(kind))
	e.values = append(e.values, value...)
}

func (e *entry) addFixed(attr dwarf.Attr, kind form, value uint64, size int) {
	e.add(attr, kind, wire.AppendFixed(nil, value, size))
}

func (e *unitEncoder) addNode(n *node) {
	var out entry
	for _, f := range n.fields {
		e.addField(&out, f)
	}
	e.addAddresses(&out, n)
	e.offsets[n] = len(e.bytes)
	e.bytes = wire.AppendUnsigned(e.bytes, e.abbreviationOf(n, out.forms))
	for _, r := range out.references {
		e.references = append(e.references, reference{len(e.bytes) + r.at, r.target})
	}
	e.bytes = append(e.bytes, out.values...)
	for _, child := range n.children {
		e.addNode(child)
	}
	if len(n.children) > 0 {
		e.bytes = append(e.bytes, 0)
	}
}

// addField leaves out a value that only the old unit gives a meaning to, such as an expression or a list's offset.
func (e *unitEncoder) addField(out *entry, f dwarf.Field) {
	switch value := f.Val.(type) {
	case *node:
		out.references = append(out.references, reference{len(out.values), value})
		out.addFixed(f.Attr, formRef4, 0, 4)
	case string:
		if offset, shared := e.stringOffsets[value]; shared {
			out.addFixed(f.Attr, formStringOffset, uint64(offset), 4)
		} else {
			out.add(f.Attr, formString, append([]byte(value), 0))
		}
	case bool:
		if value {
			out.add(f.Attr, formFlagPresent, nil)
		} else {
			out.add(f.Attr, formFlag, []byte{0})
		}
	case int64:
		out.addNumber(f, value)
	}
}

func (e *entry) addNumber(f dwarf.Field, value int64) {
	switch {
	// What dwz moved to a supplementary file is not at hand, and whoever reads the old unit has that file.
	case f.Class == dwarf.ClassReferenceAlt:
		e.addFixed(f.Attr, formRefSupplementary, uint64(value), 4)
	case f.Class == dwarf.ClassStringAlt:
		e.addFixed(f.Attr, formStringSupplementary, uint64(value), 4)
	case f.Class == dwarf.ClassConstant && value < 0:
		e.add(f.Attr, formSigned, wire.AppendSigned(nil, value))
	case f.Class == dwarf.ClassConstant:
		e.add(f.Attr, formUnsigned, wire.AppendUnsigned(nil, uint64(value)))
	}
}

func (e *unitEncoder) addAddresses(out *entry, n *node) {
	switch {
	case n.tag == dwarf.TagCompileUnit:
		out.addFixed(dwarf.AttrStmtList, formSectionOffset, e.lines, 4)
		out.addFixed(dwarf.AttrLowpc, formAddr, 0, addressSize)
		out.addFixed(dwarf.AttrRanges, formSectionOffset, e.addRanges(e.version, n.extents), 4)
	case len(n.extents) == 1:
		out.addFixed(dwarf.AttrLowpc, formAddr, n.extents[0][0], addressSize)
		out.addFixed(dwarf.AttrHighpc, formData4, n.extents[0][1]-n.extents[0][0], 4)
	case len(n.extents) > 1:
		out.addFixed(dwarf.AttrRanges, formSectionOffset, e.addRanges(e.version, n.extents), 4)
	}
}

// abbreviationOf returns a code in the one table that the new units share.
func (w *writer) abbreviationOf(n *node, forms []byte) uint64 {
	hasChildren := byte(min(len(n.children), 1))
	abbreviation := append(append(wire.AppendUnsigned(nil, uint64(n.tag)), hasChildren), forms...)
	code, known := w.abbreviations[string(abbreviation)]
	if !known {
		code = uint64(len(w.abbreviations) + 1)
		w.abbreviations[string(abbreviation)] = code
		w.table = append(append(wire.AppendUnsigned(w.table, code), abbreviation...), 0, 0)
	}
	return code
}

// indexStrings returns the offsets of the strings that are worth sharing. Long C++ names would otherwise be most of
// a new unit.
func indexStrings(section []byte) map[string]uint32 {
	const shortest = 8
	offsets := map[string]uint32{}
	at := 0
	for text := range strings.SplitSeq(string(section), "\x00") {
		if len(text) >= shortest && at+len(text) < len(section) {
			offsets[text] = uint32(at)
		}
		at += len(text) + 1
	}
	return offsets
}
