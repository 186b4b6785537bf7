package debuginfo

import (
	"debug/dwarf"
	"errors"
	"fmt"

	"github.com/temper-opt/temper/internal/base/wire"
)

// unitHeader is the start of a unit of .debug_info.
type unitHeader struct {
	version       uint64
	abbreviations uint64
	entry, end    dwarf.Offset
}

// readUnitHeaders lists the compilation units, and the offsets of all tables of abbreviations.
// It refuses units whose old entries could not all be fixed up.
func readUnitHeaders(info []byte) (units []unitHeader, tables map[uint64]bool, err error) {
	const compile, partial, typeUnit = 1, 3, 2
	tables = map[uint64]bool{}
	for r := (wire.Reader{Data: info}); r.Left() > 0; {
		length := r.Fixed(4)
		start := r.At
		if length >= 0xfffffff0 {
			return nil, nil, errors.New("it is in the 64-bit format")
		}
		body := wire.Reader{Data: r.Bytes(length)}
		u := unitHeader{version: body.Fixed(2)}
		kind := byte(compile)
		if u.version >= 5 {
			kind = byte(body.Fixed(2)) // and the size of an address
			u.abbreviations = body.Fixed(4)
		} else {
			u.abbreviations = body.Fixed(4)
			body.Byte()
		}
		tables[u.abbreviations] = true
		switch {
		case body.Failed():
			return nil, nil, errors.New("a unit is cut short")
		case kind == compile || kind == partial:
			u.entry, u.end = dwarf.Offset(start+body.At), dwarf.Offset(r.At)
			units = append(units, u)
		case kind != typeUnit:
			return nil, nil, errSplit()
		}
	}
	return units, tables, nil
}

func errSplit() error { return errors.New("part of it is in .dwo files") }

type attributeForm struct {
	attr dwarf.Attr
	form form
}

// An attributeFinder says where a unit's attributes lie, which debug/dwarf does not.
type attributeFinder struct {
	unitHeader
	source *source
	forms  map[uint64][]attributeForm // by abbreviation; read on first use
}

// readAbbreviations visits the attributes of a table, and returns its size.
func readAbbreviations(section []byte, offset uint64, visit func(code uint64, a attributeForm)) int {
	r := wire.Reader{Data: section[min(offset, uint64(len(section))):]}
	for code := r.Unsigned(); code != 0; code = r.Unsigned() {
		r.Unsigned() // the tag
		r.Byte()     // whether it has children
		for {
			a := attributeForm{dwarf.Attr(r.Unsigned()), form(r.Unsigned())}
			if a == (attributeForm{}) {
				break
			}
			visit(code, a)
			if a.form == formImplicit {
				r.Signed()
			}
		}
	}
	return r.At
}

// find returns a reader that stands at an attribute of an entry.
func (f *attributeFinder) find(entry dwarf.Offset, attr dwarf.Attr) (wire.Reader, form, error) {
	r := wire.Reader{Data: f.source.sections[infoSection], At: int(entry)}
	if f.forms == nil {
		f.forms = map[uint64][]attributeForm{}
		add := func(code uint64, a attributeForm) { f.forms[code] = append(f.forms[code], a) }
		size := readAbbreviations(f.source.sections[abbreviationSection], f.abbreviations, add)
		if err := f.source.work.spend(size); err != nil {
			return r, 0, err
		}
	}
	for _, a := range f.forms[r.Unsigned()] {
		if a.attr == attr {
			return r, a.form, nil
		}
		if a.form == formRefAddr && f.version == 2 {
			a.form = formAddr
		}
		if !skip(&r, a.form) {
			break
		}
	}
	return r, 0, fmt.Errorf("the entry at %#x has a form that is not understood", entry)
}
