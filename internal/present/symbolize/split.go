package symbolize

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// With split DWARF, a program has only a skeleton of each unit, with its lines. The functions are in a .dwo file, or in
// a package of those. debug/dwarf knows nothing of that, so it gets sections that are cut to look like a whole file.

// The attributes and forms by which GNU tools split DWARF 4.
const (
	attrGNUSplitName  dwarf.Attr = 0x2130
	attrGNUSplitID    dwarf.Attr = 0x2131
	attrGNURangesBase dwarf.Attr = 0x2132
	attrGNUAddrBase   dwarf.Attr = 0x2133

	formGNUAddrIndex = 0x1f01
	formGNUStrIndex  = 0x1f02
)

// The sizes of headers in DWARF 5, which a split unit's indexes pass over without being told.
const (
	stringOffsetsHeader = 8
	rangeListsHeader    = 12
)

// splitFiles finds the other halves of skeleton units.
type splitFiles struct {
	// programs are the paths beside which a package or a .dwo file may lie.
	programs []string
	read     map[string]sections // by path, and nil for a file that cannot be read
}

func (u *unit) splitName() string {
	return cmp.Or(u.entries.text(u.root, dwarf.AttrDwoName), u.entries.text(u.root, attrGNUSplitName))
}

// find returns the entries that a skeleton stands for, and the first of them.
func (s *splitFiles) find(skeleton *unit) (*entries, *dwarf.Entry, error) {
	name, id := skeleton.splitName(), skeleton.entries.splitID(skeleton.root)
	for _, path := range s.places(skeleton.folder, name) {
		found := s.sectionsOf(path).ofUnit(id)
		if found == nil {
			continue
		}
		split, err := joinWith(skeleton, found)
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
		if root := split.unitWithID(id); root != nil {
			return split, root, nil
		}
	}
	return nil, nil, fmt.Errorf("the split file %q is missing or of another build", name)
}

func (s *splitFiles) places(folder, name string) (paths []string) {
	for _, program := range s.programs {
		paths = append(paths, program+".dwp")
	}
	if filepath.IsAbs(name) {
		paths = append(paths, name)
	} else {
		paths = append(paths, filepath.Join(folder, name))
	}
	for _, program := range s.programs {
		beside := filepath.Dir(program)
		paths = append(paths, filepath.Join(beside, name), filepath.Join(beside, filepath.Base(name)))
	}
	return paths
}

func (s *splitFiles) sectionsOf(path string) sections {
	found, isRead := s.read[path]
	if !isRead {
		found = readSplitFile(path)
		s.read[path] = found
	}
	return found
}

func readSplitFile(path string) sections {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := elf.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()                     //nolint:errcheck // only read
	found, _ := readSections(file, ".dwo") // a damaged file is passed over as a missing one is
	return found
}

// ofUnit returns a unit's parts of the sections of a package, or nil. All of a .dwo file is its one unit's.
func (s sections) ofUnit(id uint64) sections {
	if s["cu_index"] == nil {
		return maps.Clone(s)
	}
	r := wire.Reader{Data: s["cu_index"]}
	r.Bytes(4) // the version; the columns that matter here have the same numbers in both
	columns, units, slots := r.Fixed(4), r.Fixed(4), r.Fixed(4)
	ids, rows, kinds := r.Bytes(8*slots), r.Bytes(4*slots), r.Bytes(4*columns)
	offsets, sizes := r.Bytes(4*columns*units), r.Bytes(4*columns*units)
	slot := slices.IndexFunc(slices.Collect(slices.Chunk(ids, 8)), func(stored []byte) bool {
		return binary.LittleEndian.Uint64(stored) == id
	})
	if slot < 0 || r.Failed() {
		return nil
	}
	word := func(table []byte, index uint64) uint64 { return uint64(binary.LittleEndian.Uint32(table[4*index:])) }
	names := map[uint64]string{1: "info", 3: "abbrev", 6: "str_offsets", 8: "rnglists"}
	parts := sections{"str": s["str"]}
	for column := range columns {
		cell := (word(rows, uint64(slot))-1)*columns + column
		if name := names[word(kinds, column)]; s[name] != nil {
			parts[name] = s[name][word(offsets, cell):][:word(sizes, cell)]
		}
	}
	return parts
}

// joinWith adds what a split unit takes from its skeleton's file, and makes each table start where its indexes do.
func joinWith(skeleton *unit, split sections) (_ *entries, err error) {
	from := func(section []byte, start int64) []byte { return section[min(uint64(start), uint64(len(section))):] }
	number := func(attr dwarf.Attr) int64 {
		value, _ := skeleton.root.Val(attr).(int64)
		return value
	}
	main := skeleton.entries.sections
	split["addr"] = from(main["addr"], cmp.Or(number(dwarf.AttrAddrBase), number(attrGNUAddrBase)))
	if skeleton.root.Tag == dwarf.TagSkeletonUnit {
		split["str_offsets"] = from(split["str_offsets"], stringOffsetsHeader)
		split["rnglists"] = from(split["rnglists"], rangeListsHeader)
	} else {
		split["ranges"] = from(main["ranges"], number(attrGNURangesBase))
		split["abbrev"] = withStandardForms(split["abbrev"])
	}
	e := &entries{sections: split, skeleton: skeleton.root}
	e.Data, err = split.parse()
	return e, err
}

// withStandardForms puts DWARF 5's forms, padded to two bytes, in the place of the GNU forms that they were made from.
func withStandardForms(abbreviations []byte) []byte {
	const formStrx, formAddrx, more = 0x1a, 0x1b, 0x80
	standard := map[uint64]byte{formGNUStrIndex: formStrx, formGNUAddrIndex: formAddrx}
	r := wire.Reader{Data: bytes.Clone(abbreviations)}
	for r.Left() > 0 && r.Unsigned() != 0 { // an abbreviation's code
		r.Unsigned() // its tag
		r.Byte()     // whether it has children
		for attr := uint64(1); attr != 0; {
			attr = r.Unsigned()
			if form, isGNU := standard[r.Unsigned()]; isGNU {
				copy(r.Data[r.At-2:], []byte{form | more, 0})
			}
		}
	}
	return r.Data
}

// splitID returns the number that both halves of a unit have. In DWARF 5 it ends the unit's header.
func (e *entries) splitID(root *dwarf.Entry) uint64 {
	if id, ok := root.Val(attrGNUSplitID).(int64); ok {
		return uint64(id)
	}
	return binary.LittleEndian.Uint64(e.sections["info"][root.Offset-8:])
}

func (e *entries) unitWithID(id uint64) *dwarf.Entry {
	roots, _ := e.roots() // a damaged file is passed over as a missing one is
	for _, root := range roots {
		if root.Tag == dwarf.TagCompileUnit && e.splitID(root) == id {
			return root
		}
	}
	return nil
}

// ranges returns the addresses of an entry. Those in a split unit count from the skeleton's base, so the entry is
// presented as a unit that has that base.
func (e *entries) ranges(entry *dwarf.Entry) ([][2]uint64, error) {
	list := entry.AttrField(dwarf.AttrRanges)
	if e.skeleton == nil || list == nil {
		return e.Ranges(entry)
	}
	base := dwarf.Field{Attr: dwarf.AttrEntrypc, Val: e.skeleton.Val(dwarf.AttrLowpc), Class: dwarf.ClassAddress}
	asUnit := dwarf.Entry{Offset: entry.Offset, Tag: dwarf.TagCompileUnit, Field: []dwarf.Field{*list, base}}
	if offset, ok := list.Val.(int64); ok && e.skeleton.Tag == dwarf.TagSkeletonUnit {
		asUnit.Field[0].Val = offset - rangeListsHeader
	}
	return e.Ranges(&asUnit)
}
