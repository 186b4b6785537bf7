package symbolize

import (
	"bytes"
	"cmp"
	"debug/dwarf"
	"debug/elf"
	"errors"
)

// attrOldLinkageName is DW_AT_MIPS_linkage_name, which compilers write before DWARF 4.
const attrOldLinkageName dwarf.Attr = 0x2007

// entries are those of one file, whose strings and references may lead to a supplementary file.
type entries struct {
	*dwarf.Data
	sections   sections
	supplement *entries
	// skeleton is the root of the unit in the program, if these are the entries that were split from it.
	skeleton *dwarf.Entry
}

func readEntries(content []byte) (*entries, error) {
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	found, err := readSections(file, "")
	if err != nil {
		return nil, err
	}
	e := &entries{sections: found}
	if len(found["info"]) == 0 { // a supplementary file may have only strings
		return e, nil
	}
	e.Data, err = found.parse()
	return e, err
}

// roots returns the first entry of each unit.
func (e *entries) roots() (roots []*dwarf.Entry, err error) {
	r := e.Reader()
	// Where a unit ends in the middle of a number, the reader gives empty entries for ever.
	for range len(e.sections["info"]) {
		root, err := r.Next()
		if err != nil || root == nil {
			return roots, err
		}
		if root.Tag != 0 {
			roots = append(roots, root)
		}
		r.SkipChildren()
	}
	return nil, errors.New("a unit is cut short")
}

// at returns the entry at an offset, or nil.
func (e *entries) at(offset dwarf.Offset) *dwarf.Entry {
	if e == nil || e.Data == nil {
		return nil
	}
	r := e.Reader()
	r.Seek(offset)
	entry, _ := r.Next() // a name that cannot be read is only missing
	return entry
}

// text returns the value of an attribute that is a string, or nothing.
func (e *entries) text(entry *dwarf.Entry, attr dwarf.Attr) string {
	if text, ok := entry.Val(attr).(string); ok {
		return text
	}
	offset, ok := offsetInSupplement(entry, attr)
	if !ok || e.supplement == nil {
		return ""
	}
	all := e.supplement.sections["str"]
	text, _, _ := bytes.Cut(all[min(offset, uint64(len(all))):], []byte{0})
	return string(text)
}

// follow returns the entry that an attribute refers to, or nil, and the file that has it.
func (e *entries) follow(entry *dwarf.Entry, attr dwarf.Attr) (*entries, *dwarf.Entry) {
	if offset, ok := entry.Val(attr).(dwarf.Offset); ok {
		return e, e.at(offset)
	}
	if offset, ok := offsetInSupplement(entry, attr); ok {
		return e.supplement, e.supplement.at(dwarf.Offset(offset))
	}
	return nil, nil
}

// offsetInSupplement reads a string or a reference of GNU's forms or of DWARF 5's, which debug/dwarf leaves as numbers.
func offsetInSupplement(entry *dwarf.Entry, attr dwarf.Attr) (uint64, bool) {
	switch offset := entry.Val(attr).(type) {
	case int64:
		return uint64(offset), true
	case uint32:
		return uint64(offset), true
	case uint64:
		return offset, true
	}
	return 0, false
}

// functionName names a function or an inlined call. The name may stand in an abstract entry, or in its declaration.
// GCC gives a C++ function that is local to its file only a bare name, so its symbol is better if that is known.
func (e *entries) functionName(offset dwarf.Offset, symbol string) (name string) {
	const maxSteps = 16 // ends a circle
	entry := e.at(offset)
	for step := 0; entry != nil && step < maxSteps; step++ {
		if linked := cmp.Or(e.text(entry, dwarf.AttrLinkageName), e.text(entry, attrOldLinkageName)); linked != "" {
			return readable(linked)
		}
		name = cmp.Or(name, e.text(entry, dwarf.AttrName))
		next := dwarf.AttrAbstractOrigin
		if entry.Val(next) == nil {
			next = dwarf.AttrSpecification
		}
		e, entry = e.follow(entry, next)
	}
	if name == "" || isMangled(symbol) {
		return readable(symbol)
	}
	return name
}
