package debuginfo

import (
	"debug/dwarf"
	"errors"
	"fmt"
)

// debug/dwarf is not hardened against damage, and may panic on it. Every call that makes it parse bytes is in this
// file, and only those calls recover. A panic anywhere else is a fault in Temper, and must not pass for bad input.

// reportDamage turns a panic into an error. A function that defers it runs no code but debug/dwarf's.
func reportDamage(err *error) {
	fault := recover()
	if fault != nil {
		*err = fmt.Errorf("it is damaged: %v", fault)
	}
}

// A parser reads the old sections with debug/dwarf.
type parser struct{ data *dwarf.Data }

func newParser(sections map[string][]byte) (_ parser, err error) {
	defer reportDamage(&err)
	data, err := dwarf.New(sections[abbreviationSection], nil, nil, sections[infoSection],
		sections[lineSection], nil, sections[rangeSection], sections[stringSection])
	if err != nil {
		return parser{}, err
	}
	for _, name := range []string{addressSection, lineStringSection, rangeListSection, stringOffsetSection} {
		err = errors.Join(err, data.AddSection(name, sections[name]))
	}
	return parser{data}, err
}

// visitUnits makes the units safe to read in parallel.
// debug/dwarf completes each, with no lock, when a reader first enters it.
func (p parser) visitUnits() (err error) {
	defer reportDamage(&err)
	for r := p.data.Reader(); ; r.SkipChildren() {
		root, err := r.Next()
		if err != nil || root == nil {
			return err
		}
	}
}

// ranges returns the code that an entry covers.
func (p parser) ranges(e *dwarf.Entry) (_ []extent, err error) {
	defer reportDamage(&err)
	return p.data.Ranges(e)
}

// An entryReader reads entries in order, from where readAt last put it. Both methods return nil after the last entry.
type entryReader struct {
	parser
	reader *dwarf.Reader
}

func (p parser) entries() *entryReader { return &entryReader{parser: p} }

func (r *entryReader) readAt(offset dwarf.Offset) (_ *dwarf.Entry, err error) {
	defer reportDamage(&err)
	if r.reader == nil {
		r.reader = r.data.Reader()
	}
	r.reader.Seek(offset)
	return r.reader.Next()
}

func (r *entryReader) next() (_ *dwarf.Entry, err error) {
	defer reportDamage(&err)
	return r.reader.Next()
}

// A lineReader reads the rows of one line program.
type lineReader struct {
	reader *dwarf.LineReader
	files  []*dwarf.LineFile // those of the header, by number
}

// lines returns nil for a unit that has no line program.
func (p parser) lines(unit *dwarf.Entry) (_ *lineReader, err error) {
	defer reportDamage(&err)
	reader, err := p.data.LineReader(unit)
	if reader == nil {
		return nil, err
	}
	return &lineReader{reader: reader, files: reader.Files()}, nil
}

// next returns io.EOF after the last row.
func (r *lineReader) next(e *dwarf.LineEntry) (err error) {
	defer reportDamage(&err)
	return r.reader.Next(e)
}
