package debuginfo

import (
	"debug/dwarf"
	"errors"
	"fmt"

	"github.com/temper-opt/temper/internal/base/wire"
)

// sections holds the expanded contents of debug sections, by name.
type sections map[string][]byte

// The kinds of unit. Only DWARF 5 stores them.
const (
	compileUnit   = 1
	typeUnit      = 2
	partialUnit   = 3
	skeletonUnit  = 4
	splitUnit     = 5
	splitTypeUnit = 6
)

// A unit is an old one, with what it takes to read any of its entries.
type unit struct {
	format
	kind    byte
	home    sections
	section string // that of the info, or of DWARF 4's types
	start   uint64 // in that section
	bytes   []byte // with the header
	// The root and the first of its children start at these offsets.
	rootAt, childrenAt uint64
	table              abbreviations

	// id is a type's signature, or what a skeleton and its split part have in common.
	id         uint64
	typeOffset uint64

	root entry
	// base is the address from which lists count. The others are the starts of the unit's tables of indexes.
	base, addressBase, stringBase, locationBase, rangeBase uint64

	// isSplit says that the unit comes from another file, and is to be joined with the program's.
	isSplit bool
	// isInUse says that it has replaced a skeleton.
	isInUse bool
	// joined replaces a skeleton.
	joined *unit
}

// readUnits returns the units of a section, without their roots.
func readUnits(home sections, section string, work *workLimit) (units []*unit, err error) {
	tables := map[uint64]abbreviations{}
	for r := (wire.Reader{Data: home[section]}); r.Left() > 0; {
		u := &unit{home: home, section: section, start: uint64(r.At)}
		tableAt, err := u.readHeader(&r)
		if err != nil {
			return nil, err
		}
		if tables[tableAt] == nil {
			tables[tableAt], err = readAbbreviations(home[abbreviationSection], tableAt, work)
			if err != nil {
				return nil, err
			}
		}
		u.table = tables[tableAt]
		units = append(units, u)
	}
	return units, nil
}

func (u *unit) readHeader(section *wire.Reader) (tableAt uint64, err error) {
	r, offsetSize := readSized(section)
	u.format = format{version: r.Fixed(2), offsetSize: offsetSize}
	var sizeOfAddress byte
	if u.version >= 5 {
		u.kind = r.Byte()
		sizeOfAddress = r.Byte()
		tableAt = r.Fixed(offsetSize)
	} else {
		tableAt = r.Fixed(offsetSize)
		sizeOfAddress = r.Byte()
		u.kind = compileUnit
		if u.section == typeSection {
			u.kind = typeUnit
		}
	}
	if u.kind != compileUnit && u.kind != partialUnit {
		u.id = r.Fixed(8)
	}
	if u.isType() {
		u.typeOffset = r.Fixed(offsetSize)
	}
	u.bytes, u.rootAt = r.Data, uint64(r.At)
	switch {
	case r.Failed():
		return 0, errors.New("a unit is cut short")
	case u.version < 2 || u.version > 5:
		return 0, fmt.Errorf("a unit has the unknown version %d", u.version)
	case sizeOfAddress != addressSize || u.kind < compileUnit || u.kind > splitTypeUnit:
		return 0, errors.New("a unit is of an unknown kind")
	}
	return tableAt, nil
}

func (u *unit) isType() bool { return u.kind == typeUnit || u.kind == splitTypeUnit }

// The languages that need special care.
const (
	languageGo   = 0x16
	languageRust = 0x1c
)

func (u *unit) language() uint64 {
	if a := u.root.find(dwarf.AttrLanguage); a != nil {
		return a.value
	}
	return 0
}

// readRoot reads the first entry, which says how to read the others.
func (u *unit) readRoot(t *task) {
	r := u.readerAt(t, u.rootAt)
	if !r.readRaw(&u.root) {
		t.fail(errors.New("a unit is empty"))
	}
	for _, a := range u.root.attributes {
		switch a.name {
		case dwarf.AttrAddrBase, attrOldAddrBase:
			u.addressBase = a.value
		case dwarf.AttrStrOffsetsBase:
			u.stringBase = a.value
		case dwarf.AttrLoclistsBase:
			u.locationBase = a.value
		case dwarf.AttrRnglistsBase:
			u.rangeBase = a.value
		case attrOldDwoID:
			u.id = a.value
		}
	}
	if low := u.root.find(dwarf.AttrLowpc); low != nil {
		u.base = u.address(t, low)
	}
	u.childrenAt = uint64(r.bytes.At)
	r.resolve(&u.root)
}

// address returns the value of an attribute that holds an address or its index.
func (u *unit) address(t *task, a *attribute) uint64 {
	if a.form.isAddressIndex() {
		return u.addressAt(t, a.value)
	}
	return a.value
}

func (u *unit) addressAt(t *task, index uint64) uint64 {
	return u.indexed(t, addressSection, u.addressBase, index, addressSize)
}

// indexed returns a number from a table in another section.
func (u *unit) indexed(t *task, section string, base, index uint64, size int) uint64 {
	r := readerAt(u.home[section], base+index*uint64(size))
	value := r.Fixed(size)
	if r.Failed() {
		t.fail(errors.New("an index lies outside " + section))
	}
	return value
}

// text returns the value of an attribute that holds a string of this file. The attribute may be missing.
func (u *unit) text(t *task, a *attribute) []byte {
	section, offset := stringSection, uint64(0)
	switch {
	case a == nil:
		return nil
	case a.form.isStringIndex():
		offset = u.indexed(t, stringOffsetSection, u.stringBase, a.value, u.offsetSize)
	case a.form == formStringOffset:
		offset = a.value
	case a.form == formLineStringOffset:
		section, offset = lineStringSection, a.value
	default:
		return a.data
	}
	r := readerAt(u.home[section], offset)
	text := readText(&r)
	if r.Failed() {
		t.fail(errors.New("a string lies outside " + section))
	}
	t.spend(len(text) / 16) // many entries share one long C++ name
	return text
}
