package debuginfo

import (
	"debug/dwarf"
	"errors"
	"fmt"

	"github.com/temper-opt/temper/internal/base/wire"
)

// form says how an attribute is encoded.
type form uint64

const (
	formAddr             form = 0x01
	formData2            form = 0x05
	formData4            form = 0x06
	formData8            form = 0x07
	formString           form = 0x08
	formBlock            form = 0x09
	formData1            form = 0x0b
	formFlag             form = 0x0c
	formSigned           form = 0x0d
	formStringOffset     form = 0x0e
	formUnsigned         form = 0x0f
	formRefAddr          form = 0x10
	formRef4             form = 0x13
	formSectionOffset    form = 0x17
	formFlagPresent      form = 0x19
	formAddrIndex        form = 0x1b
	formData16           form = 0x1e
	formLineStringOffset form = 0x1f
	formImplicit         form = 0x21
	formRangesIndex      form = 0x23
	formAddrIndex1       form = 0x29
	formAddrIndex4       form = 0x2c

	formRefSupplementary    form = 0x1f20
	formStringSupplementary form = 0x1f21
)

// unitHeader is the start of a unit of .debug_info.
type unitHeader struct {
	version       uint64
	abbreviations uint64
	entry, end    dwarf.Offset
}

// readUnits lists the compilation units, and the offsets of all tables of abbreviations.
// It refuses units whose old entries could not all be mended.
func readUnits(info []byte) (units []unitHeader, tables map[uint64]bool, err error) {
	const compile, partial, typeUnit = 1, 3, 2
	tables = map[uint64]bool{}
	for r := (wire.Reader{Data: info}); r.Left() > 0; {
		length := r.Fixed(4)
		start := r.At
		if length >= 0xfffffff0 {
			return nil, nil, errors.New("it is in the 64-bit format")
		}
		body := wire.Reader{Data: r.Bytes(length)}
		u, kind := unitHeader{version: body.Fixed(2)}, byte(compile)
		if u.version >= 5 {
			kind = byte(body.Fixed(2)) // and the size of an address
			u.abbreviations = body.Fixed(4)
		} else {
			u.abbreviations = body.Fixed(4)
			body.Byte()
		}
		switch tables[u.abbreviations] = true; {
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
			if visit(code, a); a.form == formImplicit {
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
		if err := f.source.spend(readAbbreviations(f.source.sections[abbreviationSection], f.abbreviations, add)); err != nil {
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

func skip(r *wire.Reader, kind form) bool {
	switch kind {
	case formFlagPresent, formImplicit:
	case formData1, formFlag, 0x11, 0x25, formAddrIndex1:
		r.Bytes(1)
	case formData2, 0x12, 0x26, 0x2a:
		r.Bytes(2)
	case 0x27, 0x2b:
		r.Bytes(3)
	case formData4, formStringOffset, formRefAddr, formRef4, formSectionOffset, 0x1c, 0x1d, formLineStringOffset,
		0x28, formAddrIndex4, formRefSupplementary, formStringSupplementary:
		r.Bytes(4)
	case formAddr, formData8, 0x14, 0x20, 0x24:
		r.Bytes(8)
	case formData16:
		r.Bytes(16)
	case formSigned, formUnsigned, 0x15, 0x1a, formAddrIndex, 0x22, formRangesIndex:
		r.Unsigned()
	case formString:
		r.CString()
	case 0x0a:
		r.Bytes(r.Fixed(1))
	case 0x03:
		r.Bytes(r.Fixed(2))
	case 0x04:
		r.Bytes(r.Fixed(4))
	case formBlock, 0x18:
		r.Bytes(r.Unsigned())
	default:
		return false
	}
	return !r.Failed()
}
