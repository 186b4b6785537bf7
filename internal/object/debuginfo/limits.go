package debuginfo

import (
	"bytes"
	"debug/dwarf"
	"errors"
	"sync/atomic"

	"github.com/temper-opt/temper/internal/base/wire"
)

// debug/dwarf trusts the counts that it reads, and follows any number of references to one table.
// docs/safety.md states these limits.
const (
	maxExpansion  = 64  // of the compressed sections, over the file
	maxWork       = 64  // bytes, entries and extents read, over the size of the sections and the moves
	maxAttributes = 128 // of an entry; compilers write about twenty
	maxPath       = 4096
	slack         = 1 << 20
)

func errExcessive() error { return errors.New("it describes far more than a file of its size can") }

// A workLimit holds the work that is left. Whether it runs out does not depend on the order of the goroutines.
type workLimit struct{ left atomic.Int64 }

func (l *workLimit) grant(size int) { l.left.Add(maxWork * int64(size)) }

func (l *workLimit) spend(work int) error {
	left := l.left.Add(-int64(work))
	if left < -slack {
		return errExcessive()
	}
	return nil
}

// sizeOf returns the work of reading an entry, whose strings are copied.
func sizeOf(e *dwarf.Entry) int {
	size := 1 + len(e.Field)
	for _, f := range e.Field {
		text, _ := f.Val.(string)
		size += len(text) / 16 // many entries share one long C++ name
	}
	return size
}

// checkAbbreviations pays for the tables that debug/dwarf is about to read.
func (s *source) checkAbbreviations(tables map[uint64]bool) error {
	for offset := range tables {
		last, attributes, most := uint64(0), 0, 0
		size := readAbbreviations(s.sections[abbreviationSection], offset, func(code uint64, _ attributeForm) {
			if code != last {
				last, attributes = code, 0
			}
			attributes++
			most = max(most, attributes)
		})
		if most > maxAttributes {
			return errExcessive()
		}
		if err := s.work.spend(size); err != nil {
			return err
		}
	}
	return nil
}

// hasSaneFiles reports whether the lists of folders and files, which r starts with, fit in a line table's header.
func (s *source) hasSaneFiles(r wire.Reader, version uint64) bool {
	if version < 5 {
		for path := r.CString(); path != ""; path = r.CString() { // the folders, which each file repeats
			if len(path) > maxPath {
				return false
			}
		}
		return !r.Failed()
	}
	for range 2 {
		forms := make([]form, r.Byte())
		for i := range forms {
			r.Unsigned()
			forms[i] = form(r.Unsigned())
		}
		for range r.Count() {
			for _, kind := range forms {
				if !s.skipFileField(&r, kind) {
					return false
				}
			}
		}
	}
	return !r.Failed()
}

func (s *source) skipFileField(r *wire.Reader, kind form) bool {
	var table []byte
	switch kind {
	case formString:
		return len(r.CString()) <= maxPath
	case formStringOffset:
		table = s.sections[stringSection]
	case formLineStringOffset:
		table = s.sections[lineStringSection]
	case formData1, formData2, formData4, formData8, formData16, formUnsigned, formBlock:
		return skip(r, kind)
	default:
		return false
	}
	path := table[min(r.Fixed(4), uint64(len(table))):]
	return bytes.IndexByte(path[:min(len(path), maxPath+1)], 0) >= 0
}
