package debuginfo

import (
	"debug/dwarf"
	"errors"

	"github.com/temper-opt/temper/internal/base/wire"
)

// An abbreviation is what entries of one shape have in common.
type abbreviation struct {
	tag         dwarf.Tag
	hasChildren bool
	fields      []field
}

type field struct {
	name     dwarf.Attr
	form     form
	implicit uint64
}

// abbreviations is an old table, by code.
type abbreviations map[uint64]*abbreviation

func readAbbreviations(section []byte, offset uint64, work *workLimit) (abbreviations, error) {
	table := abbreviations{}
	r := readerAt(section, offset)
	for code := r.Unsigned(); code != 0; code = r.Unsigned() {
		a := &abbreviation{tag: dwarf.Tag(r.Unsigned())}
		a.hasChildren = r.Byte() != 0
		for {
			f := field{name: dwarf.Attr(r.Unsigned()), form: form(uint32(r.Unsigned()))}
			if f == (field{}) {
				break
			}
			if f.form == formImplicit {
				f.implicit = uint64(r.Signed())
			}
			if len(a.fields) == maxAttributes {
				return nil, errExcessive()
			}
			a.fields = append(a.fields, f)
		}
		table[code] = a
	}
	if len(table) == 0 {
		return nil, errors.New("a unit has no abbreviations")
	}
	const memoryForByte = 16
	return table, work.spend(memoryForByte * (r.At - int(offset)))
}

// An abbreviator makes the table of a new unit.
type abbreviator struct {
	codes map[string]uint64
	table []byte
	shape []byte
}

// begin starts on the shape of an entry.
func (t *abbreviator) begin(tag dwarf.Tag, hasChildren bool) {
	t.shape = wire.AppendUnsigned(t.shape[:0], uint64(tag))
	if hasChildren {
		t.shape = append(t.shape, 1)
	} else {
		t.shape = append(t.shape, 0)
	}
}

func (t *abbreviator) add(a *attribute) {
	t.shape = wire.AppendUnsigned(t.shape, uint64(a.name))
	t.shape = wire.AppendUnsigned(t.shape, uint64(a.form))
	if a.form == formImplicit {
		t.shape = wire.AppendSigned(t.shape, int64(a.value))
	}
}

// code returns the number of the shape.
func (t *abbreviator) code() uint64 {
	code, known := t.codes[string(t.shape)]
	if !known {
		code = uint64(len(t.codes) + 1)
		t.codes[string(t.shape)] = code
		t.table = append(append(wire.AppendUnsigned(t.table, code), t.shape...), 0, 0)
	}
	return code
}

func (t *abbreviator) finish() []byte { return append(t.table, 0) }
