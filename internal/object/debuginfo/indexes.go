package debuginfo

import (
	"errors"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// updateIndexes has the tables that lead to units and entries lead to the new ones. Debuggers can do without any of
// them, so one that is not understood is dropped with a warning.
func (a *assembly) updateIndexes() (warnings []string) {
	for _, index := range []struct {
		section string
		update  func(old []byte) ([]byte, error)
	}{
		{addressRangeSection, a.updateAddressRanges},
		{".debug_pubnames", a.publicNameUpdater(0)},
		{".debug_pubtypes", a.publicNameUpdater(0)},
		{".debug_gnu_pubnames", a.publicNameUpdater(1)},
		{".debug_gnu_pubtypes", a.publicNameUpdater(1)},
		{gdbIndexSection, a.updateGDBIndex},
		{nameIndexSection, a.updateNameIndexes},
	} {
		if len(a.input[index.section]) == 0 {
			continue
		}
		content, err := index.update(a.input[index.section])
		a.changed[index.section] = content
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("the index %s is dropped, since %v", index.section, err))
		}
	}
	return warnings
}

func errDamagedIndex() error { return errors.New("it is damaged") }

func errSplitTypes() error { return errors.New("it lists types by their places in .dwo files") }

// partAt returns the part of the unit that started at an old offset. It fails the reader if there is none.
func (a *assembly) partAt(r *wire.Reader, offset uint64) *part {
	p := a.partAround(offset)
	if p == nil || p.old.start != offset {
		r.Fail()
		return &part{}
	}
	return p
}

func (a *assembly) updateAddressRanges(old []byte) (out []byte, err error) {
	const pairSize = 2 * addressSize
	for section := (wire.Reader{Data: old}); section.Left() > 0; {
		r, offsetSize := readSized(&section)
		r.Fixed(2) // the version
		unitAt := r.At
		p := a.partAt(&r, r.Fixed(offsetSize))
		r.Bytes(2) // the sizes of an address and of a segment selector
		r.Bytes(uint64(-r.At & (pairSize - 1)))
		if r.Failed() || a.work.spend(len(p.copies)) != nil {
			return nil, errDamagedIndex()
		}
		set := slices.Clone(r.Data[:r.At])
		putFixed(set[unitAt:], p.at, offsetSize)
		// The copies come first, since a linker may have left a pair that looks like the end.
		for _, e := range p.copies {
			set = appendPair(set, e[0], e[1]-e[0])
		}
		out = append(out, finishSized(append(set, r.Data[r.At:]...))...)
	}
	return out, nil
}

// publicNameUpdater is for a table in which each name has some bytes of flags.
func (a *assembly) publicNameUpdater(flags uint64) func(old []byte) ([]byte, error) {
	return func(old []byte) ([]byte, error) {
		out := slices.Clone(old)
		for section := (wire.Reader{Data: out}); section.Left() > 0; {
			r, offsetSize := readSized(&section)
			r.Fixed(2) // the version
			place := r.Data[r.At:]
			p := a.partAt(&r, r.Fixed(offsetSize))
			r.Fixed(offsetSize)
			if r.Failed() {
				return nil, errDamagedIndex()
			}
			putFixed(place, p.at, offsetSize)
			putFixed(place[offsetSize:], p.size, offsetSize)
			for offset := r.Fixed(offsetSize); offset != 0; offset = r.Fixed(offsetSize) {
				putFixed(r.Data[r.At-offsetSize:], p.offsets.moved(offset), offsetSize)
				r.Bytes(flags)
				readText(&r)
			}
		}
		return out, nil
	}
}
