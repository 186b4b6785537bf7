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
	if at > uint64(len(section)) || copy(section[at:], value) < len(value) {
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
			m.value = wire.AppendFixed(nil, w.addRanges(u.version, m.extents)-m.base, 4)
		}
		err = errors.Join(err, w.overwrite(m.section, m.at, m.value))
	}
	if u.mendedLines == nil {
		return err
	}
	// Type units and macros may still need the old header's files.
	body := w.section(lineSection)[u.lines.offset+uint64(len(u.lines.header)) : u.lines.end]
	for i := range body {
		body[i] = lineNegateStmt
	}
	offset := w.extend(lineSection, u.mendedLines)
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
