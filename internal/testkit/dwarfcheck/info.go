package dwarfcheck

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"strings"
)

// info is the DWARF of one file, as a tree with indexes by address.
type info struct {
	code         *code
	sections     map[string][]byte // by the name after ".debug_"
	data         *dwarf.Data
	supplementID []byte

	units   []*unit
	entries map[dwarf.Offset]*entry

	unitsByRange   rangeIndex[*unit]
	unitsByAranges rangeIndex[*unit]
	functions      rangeIndex[*entry]
	callSites      map[uint64][]*entry // by return address, or by its own address for a tail call that has none
	boundaries     []uint64            // where any range, list entry or line row starts or ends
}

type unit struct {
	*info
	start, end uint64 // in .debug_info, with the header
	version    uint64
	root       *entry
	lines      *lineTable
}

func readInfo(path string, code *code) (*info, error) {
	in := &info{
		code:      code,
		sections:  map[string][]byte{},
		entries:   map[dwarf.Offset]*entry{},
		callSites: map[uint64][]*entry{},
	}
	if err := in.readSections(path); err != nil {
		return nil, err
	}
	for _, step := range []func() error{in.readUnitHeaders, in.readEntries, in.readLines, in.index, in.readAranges} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return in, nil
}

// readSections does not use elf.File.DWARF, which would apply the relocations of --emit-relocs once more.
func (in *info) readSections(path string) error {
	f, err := elf.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	for _, s := range f.Sections {
		name, isDWARF := strings.CutPrefix(strings.Replace(s.Name, ".zdebug_", ".debug_", 1), ".debug_")
		if !isDWARF && s.Name != ".gnu_debugaltlink" {
			continue
		}
		content, err := s.Data()
		if err != nil {
			return fmt.Errorf("%s: %w", s.Name, err)
		}
		if isDWARF {
			in.sections[name] = content
		} else {
			_, in.supplementID, _ = bytes.Cut(content, []byte{0})
		}
	}
	s := in.sections
	if s["info"] == nil {
		return errors.New("it has no DWARF")
	}
	in.data, err = dwarf.New(s["abbrev"], nil, nil, s["info"], s["line"], nil, s["ranges"], s["str"])
	if err != nil {
		return err
	}
	for _, name := range []string{"addr", "line_str", "str_offsets", "rnglists"} {
		if err := in.data.AddSection(".debug_"+name, s[name]); err != nil {
			return err
		}
	}
	return nil
}

func (in *info) readUnitHeaders() error {
	section := in.sections["info"]
	for start := uint64(0); start < uint64(len(section)); {
		header := cursorAt(section, start)
		length := header.fixed(offsetSize)
		if length == 0xffffffff {
			return errors.New("the 64-bit format of DWARF is not read")
		}
		u := &unit{info: in, start: start, end: start + offsetSize + length, version: header.fixed(2)}
		in.units = append(in.units, u)
		start = u.end
	}
	return nil
}

func (in *info) readEntries() error {
	var parent *entry
	units := in.units
	for r := in.data.Reader(); ; {
		raw, err := r.Next()
		if raw == nil || err != nil {
			return err
		}
		if raw.Tag == 0 {
			if parent != nil {
				parent = parent.parent
			}
			continue
		}
		for uint64(raw.Offset) >= units[0].end {
			units, parent = units[1:], nil
		}
		e := &entry{Entry: raw, unit: units[0], parent: parent}
		in.entries[raw.Offset] = e
		switch {
		case parent != nil:
			parent.children = append(parent.children, e)
		case e.unit.root == nil:
			e.unit.root = e
		default:
			return fmt.Errorf("the entry at %#x follows the end of its unit's tree", raw.Offset)
		}
		if raw.Children {
			parent = e
		}
	}
}

func (in *info) index() error {
	for _, u := range in.units {
		if u.root == nil {
			return fmt.Errorf("the unit at %#x is empty", u.start)
		}
		if err := in.indexTree(u.root); err != nil {
			return err
		}
	}
	in.unitsByRange.finish()
	in.functions.finish()
	return nil
}

func (in *info) indexTree(e *entry) error {
	if err := errors.Join(e.checkReferences(), e.readRanges(), e.readLocation()); err != nil {
		return fmt.Errorf("the entry at %#x: %w", e.Offset, err)
	}
	for _, r := range e.ranges {
		in.boundaries = append(in.boundaries, r.start, r.end)
		switch {
		case e.parent == nil:
			in.unitsByRange.add(r, e.unit)
		case e.Tag == dwarf.TagSubprogram:
			in.functions.add(r, e)
		}
	}
	if addr, ok := e.callSiteAddress(); ok && in.code.holds(addr-1) {
		in.callSites[addr] = append(in.callSites[addr], e)
	}
	for _, child := range e.children {
		if err := in.indexTree(child); err != nil {
			return err
		}
	}
	return nil
}

func (in *info) readAranges() error {
	unitAt := map[uint64]*unit{}
	for _, u := range in.units {
		unitAt[u.start] = u
	}
	for section := cursorAt(in.sections["aranges"], 0); len(section.rest) > 0; {
		set := cursorAt(section.take(section.fixed(offsetSize)), 2) // after the version
		offset := set.fixed(offsetSize)
		if unitAt[offset] == nil || set.isCutShort {
			return fmt.Errorf(".debug_aranges has a set for %#x, where no unit starts", offset)
		}
		set.take(6) // two sizes, and padding
		for len(set.rest) > 0 {
			start, length := set.fixed(addressSize), set.fixed(addressSize)
			if in.code.holds(start) {
				in.unitsByAranges.add(addressRange{start, start + length}, unitAt[offset])
				in.boundaries = append(in.boundaries, start, start+length)
			}
		}
	}
	in.unitsByAranges.finish()
	return nil
}

// base returns an attribute of the unit that says where its part of a section starts.
func (u *unit) base(attr dwarf.Attr) uint64 {
	offset, _ := u.root.Val(attr).(int64)
	return uint64(offset)
}

func (u *unit) indexedAddress(index uint64) uint64 {
	return cursorAt(u.sections["addr"], u.base(dwarf.AttrAddrBase)+index*addressSize).fixed(addressSize)
}
