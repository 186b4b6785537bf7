package debuginfo

import (
	"encoding/binary"
	"errors"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// A writer adds to the sections, whose old contents keep their offsets.
type writer struct {
	sections      map[string][]byte // those that change
	old           map[string][]byte
	abbreviations map[string]uint64
	stringOffsets map[string]uint32
	table         []byte
	info          []byte
	// lists holds the new range lists of DWARF 5, which get one header.
	lists []byte
}

const rangeListHeaderSize = 12

func newWriter(old map[string][]byte) *writer {
	return &writer{
		sections: map[string][]byte{}, old: old,
		abbreviations: map[string]uint64{}, stringOffsets: indexStrings(old[stringSection]),
	}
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

func (w *writer) overwrite(name string, at uint64, value []byte) error {
	section := w.section(name)
	if at > uint64(len(section)) || len(section[at:]) < len(value) {
		return errors.New("an index lies outside " + name)
	}
	copy(section[at:], value)
	return nil
}

func appendPair(b []byte, first, second uint64) []byte {
	return wire.AppendFixed(wire.AppendFixed(b, first, addressSize), second, addressSize)
}

// addRanges returns the offset of a new list of absolute extents.
func (w *writer) addRanges(version uint64, extents []extent) uint64 {
	if version < 5 {
		list := appendPair(nil, ^uint64(0), 0) // sets the base to zero
		for _, e := range extents {
			list = appendPair(list, e[0], e[1])
		}
		return w.extend(rangeSection, appendPair(list, 0, 0))
	}
	const startAndLength = 7
	offset := uint64(len(w.old[rangeListSection]) + rangeListHeaderSize + len(w.lists))
	for _, e := range extents {
		w.lists = wire.AppendFixed(append(w.lists, startAndLength), e[0], addressSize)
		w.lists = wire.AppendUnsigned(w.lists, e[1]-e[0])
	}
	w.lists = append(w.lists, 0)
	return offset
}

// fixOldUnit keeps an old unit's addresses out of the patches.
func (w *writer) fixOldUnit(u *unit) (err error) {
	for _, fix := range u.fixups {
		if fix.extents != nil {
			fix.value = wire.AppendFixed(nil, w.addRanges(u.version, fix.extents)-fix.base, 4)
		}
		err = errors.Join(err, w.overwrite(fix.section, fix.at, fix.value))
	}
	if u.fixedLines == nil {
		return err
	}
	// Type units and macros may still need the old header's files.
	body := w.section(lineSection)[u.lines.offset+uint64(len(u.lines.header)) : u.lines.end]
	for i := range body {
		body[i] = lineNegateStmt
	}
	offset := w.extend(lineSection, u.fixedLines)
	return errors.Join(err, w.overwrite(infoSection, u.linesAt, wire.AppendFixed(nil, offset, 4)))
}

// addUnit writes a unit that describes an old one's copies.
func (w *writer) addUnit(u *unit) {
	if w.old[addressRangeSection] != nil {
		w.addAddressRanges(uint64(len(w.old[infoSection])+len(w.info)), u.extents)
	}
	lines := w.extend(lineSection, u.newLines)
	w.info = append(w.info, w.encodeUnit(u.tree, max(u.version, 4), lines)...)
}

func (w *writer) addAddressRanges(unit uint64, extents []extent) {
	const version = 2
	set := wire.AppendFixed(make([]byte, 4), version, 2)
	set = wire.AppendFixed(set, unit, 4)
	set = append(set, addressSize, 0, 0, 0, 0, 0) // no segment selector, and padding up to the first pair
	for _, e := range extents {
		set = appendPair(set, e[0], e[1]-e[0])
	}
	set = appendPair(set, 0, 0)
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
		const version = 5
		header := wire.AppendFixed(nil, uint64(rangeListHeaderSize-4+len(w.lists)), 4)
		header = wire.AppendFixed(header, version, 2)
		header = append(header, addressSize, 0, 0, 0, 0, 0) // no segment selector, and no table of offsets
		w.extend(rangeListSection, append(header, w.lists...))
	}
	for name, data := range w.sections {
		if len(data) >= 1<<32-1<<4 {
			return nil, errors.New(name + " would pass 4 GiB")
		}
	}
	return w.sections, nil
}
