package debuginfo

import (
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/temper-opt/temper/internal/wire"
)

// A writer adds to the sections, whose old contents keep their offsets.
type writer struct {
	sections      map[string][]byte // those that change
	old           map[string][]byte
	abbreviations map[string]uint64
	table         []byte
	info          []byte
	// lists holds the new range lists of DWARF 5, which get one header.
	lists []byte
}

const rangeListHeaderSize = 12

func newWriter(old map[string][]byte) *writer {
	return &writer{sections: map[string][]byte{}, old: old, abbreviations: map[string]uint64{}}
}

func (w *writer) section(name string) []byte {
	if _, own := w.sections[name]; !own {
		w.sections[name] = slices.Clone(w.old[name])
	}
	return w.sections[name]
}

// extend appends to a section, and returns the offset of what it added.
func (w *writer) extend(name string, data []byte) uint64 {
	old := w.section(name)
	w.sections[name] = append(old, data...)
	return uint64(len(old))
}

func (w *writer) overwrite(name string, at, value uint64, size int) error {
	section := w.section(name)
	if at > uint64(len(section)) || copy(section[at:], wire.AppendFixed(nil, value, size)) < size {
		return errors.New("an index lies outside " + name)
	}
	return nil
}

// addRanges returns the offset of a new list of absolute extents.
func (w *writer) addRanges(version uint64, extents []extent) uint64 {
	if version < 5 {
		list := wire.AppendFixed(wire.AppendFixed(nil, ^uint64(0), 8), 0, 8) // sets the base to zero
		for _, e := range extents {
			list = wire.AppendFixed(wire.AppendFixed(list, e[0], 8), e[1], 8)
		}
		return w.extend(rangeSection, append(list, make([]byte, 16)...))
	}
	const startAndLength = 7
	offset := uint64(len(w.old[rangeListSection]) + rangeListHeaderSize + len(w.lists))
	for _, e := range extents {
		w.lists = wire.AppendUnsigned(wire.AppendFixed(append(w.lists, startAndLength), e[0], 8), e[1]-e[0])
	}
	w.lists = append(w.lists, 0)
	return offset
}

// mend keeps an old unit's addresses out of the patches.
func (w *writer) mend(u *unit) (err error) {
	for _, m := range u.mends {
		if m.extents != nil {
			err = errors.Join(err, w.overwrite(m.section, m.at, w.addRanges(u.version, m.extents)-m.base, 4))
		} else {
			err = errors.Join(err, w.overwrite(m.section, m.at, m.addr, 8))
		}
	}
	if u.mendedLines == nil {
		return err
	}
	// Type units and macros may still need the old header's files.
	body := w.section(lineSection)[u.lines.offset+uint64(len(u.lines.header)) : u.lines.end]
	for i := range body {
		body[i] = lineNegateStmt
	}
	return errors.Join(err, w.overwrite(infoSection, u.linesAt, w.extend(lineSection, u.mendedLines), 4))
}

// entry is a new one, as its abbreviation and its values.
type entry struct{ forms, values []byte }

func (e *entry) add(attr dwarf.Attr, kind form, value []byte) {
	e.forms, e.values = wire.AppendUnsigned(wire.AppendUnsigned(e.forms, uint64(attr)), uint64(kind)), append(e.values, value...)
}

func (e *entry) addOffset(attr dwarf.Attr, offset uint64) {
	e.add(attr, formSectionOffset, wire.AppendFixed(nil, offset, 4))
}

// inherit repeats attributes of an old entry. A reference still leads into the old unit.
func (e *entry) inherit(old *dwarf.Entry, attrs ...dwarf.Attr) {
	for _, attr := range attrs {
		switch value := old.Val(attr).(type) {
		case string:
			e.add(attr, formString, append([]byte(value), 0))
		case bool:
			if value {
				e.add(attr, formFlag, []byte{1})
			}
		case dwarf.Offset:
			e.add(attr, formRefAddr, wire.AppendFixed(nil, uint64(value), 4))
		case int64:
			if old.AttrField(attr).Class == dwarf.ClassConstant {
				e.add(attr, formUnsigned, wire.AppendUnsigned(nil, uint64(value)))
			}
		}
	}
}

// open writes an entry that has children, which close ends.
func (w *writer) open(tag dwarf.Tag, e entry) {
	abbreviation := append(append(wire.AppendUnsigned(nil, uint64(tag)), 1), e.forms...)
	code, known := w.abbreviations[string(abbreviation)]
	if !known {
		code = uint64(len(w.abbreviations) + 1)
		w.abbreviations[string(abbreviation)] = code
		w.table = append(append(wire.AppendUnsigned(w.table, code), abbreviation...), 0, 0)
	}
	w.info = append(wire.AppendUnsigned(w.info, code), e.values...)
}

func (w *writer) close() { w.info = append(w.info, 0) }

// addUnit writes a unit that describes an old one's copies.
func (w *writer) addUnit(u *unit) {
	const compileUnit, addressSize = 1, 8
	start, version := len(w.info), max(u.version, 4)
	w.info = wire.AppendFixed(wire.AppendFixed(w.info, 0, 4), version, 2)
	if abbreviations := uint64(len(w.old[abbreviationSection])); version >= 5 {
		w.info = wire.AppendFixed(append(w.info, compileUnit, addressSize), abbreviations, 4)
	} else {
		w.info = append(wire.AppendFixed(w.info, abbreviations, 4), addressSize)
	}
	var root entry
	root.inherit(u.root, dwarf.AttrProducer, dwarf.AttrLanguage, dwarf.AttrName, dwarf.AttrCompDir)
	root.addOffset(dwarf.AttrStmtList, w.extend(lineSection, u.newLines))
	root.add(dwarf.AttrLowpc, formAddr, make([]byte, addressSize))
	root.addOffset(dwarf.AttrRanges, w.addRanges(version, u.extents))
	w.open(dwarf.TagCompileUnit, root)
	for _, f := range u.functions {
		w.addFunction(f, version)
	}
	w.declareInlined(u.functions, map[dwarf.Offset]bool{})
	w.close()
	binary.LittleEndian.PutUint32(w.info[start:], uint32(len(w.info)-start-4))
	if w.old[addressRangeSection] != nil {
		w.addAddressRanges(uint64(len(w.old[infoSection])+start), u.extents)
	}
}

func (w *writer) addFunction(f *scope, version uint64) {
	if f.Val(dwarf.AttrAbstractOrigin) != nil || f.Val(dwarf.AttrSpecification) != nil {
		f.namespaces = nil // the declaration has them
	}
	for _, name := range f.namespaces {
		var namespace entry
		if name != "" {
			namespace.add(dwarf.AttrName, formString, append([]byte(name), 0))
		}
		w.open(dwarf.TagNamespace, namespace)
	}
	w.addScope(f, version)
	for range f.namespaces {
		w.close()
	}
}

// declareInlined names each inlined function at the top of the unit, which is as deep as gdb looks for a name.
func (w *writer) declareInlined(callers []*scope, declared map[dwarf.Offset]bool) {
	for _, caller := range callers {
		if old, ok := caller.Val(dwarf.AttrAbstractOrigin).(dwarf.Offset); ok && caller.Tag == dwarf.TagInlinedSubroutine && !declared[old] {
			var e entry
			e.inherit(caller.Entry, dwarf.AttrAbstractOrigin)
			w.open(dwarf.TagSubprogram, e)
			w.close()
			declared[old] = true
		}
		w.declareInlined(caller.inlined, declared)
	}
}

func (w *writer) addScope(s *scope, version uint64) {
	var e entry
	e.inherit(s.Entry, dwarf.AttrAbstractOrigin, dwarf.AttrSpecification, dwarf.AttrName, dwarf.AttrLinkageName, attrOldLinkageName,
		dwarf.AttrExternal, dwarf.AttrMainSubprogram, dwarf.AttrType, dwarf.AttrDeclFile, dwarf.AttrDeclLine,
		dwarf.AttrCallFile, dwarf.AttrCallLine, dwarf.AttrCallColumn)
	if only := s.extents[0]; len(s.extents) == 1 {
		e.add(dwarf.AttrLowpc, formAddr, wire.AppendFixed(nil, only[0], 8))
		e.add(dwarf.AttrHighpc, formUnsigned, wire.AppendUnsigned(nil, only[1]-only[0]))
	} else {
		e.addOffset(dwarf.AttrRanges, w.addRanges(version, s.extents))
	}
	w.open(s.Tag, e)
	for _, inner := range s.inlined {
		w.addScope(inner, version)
	}
	w.close()
}

func (w *writer) addAddressRanges(unit uint64, extents []extent) {
	set := append(wire.AppendFixed([]byte{0, 0, 0, 0, 2, 0}, unit, 4), 8, 0, 0, 0, 0, 0)
	for _, e := range extents {
		set = wire.AppendFixed(wire.AppendFixed(set, e[0], 8), e[1]-e[0], 8)
	}
	set = append(set, make([]byte, 16)...)
	binary.LittleEndian.PutUint32(set, uint32(len(set)-4))
	w.extend(addressRangeSection, set)
}

// finish returns the sections that have changed.
func (w *writer) finish() (map[string][]byte, error) {
	if len(w.info) > 0 {
		w.extend(infoSection, w.info)
		w.extend(abbreviationSection, append(w.table, 0))
	}
	if len(w.lists) > 0 {
		header := append(wire.AppendFixed(nil, uint64(rangeListHeaderSize-4+len(w.lists)), 4), 5, 0, 8, 0, 0, 0, 0, 0)
		w.extend(rangeListSection, append(header, w.lists...))
	}
	for name, data := range w.sections {
		if len(data) >= 1<<32-1<<4 {
			return nil, errors.New(name + " would pass 4 GiB")
		}
	}
	return w.sections, nil
}
