package debuginfo

import (
	"debug/dwarf"
	"errors"
	"io"

	"github.com/temper-opt/temper/internal/base/wire"
)

type row struct {
	addr                              uint64
	file, line, column, discriminator uint32
	statement, endsPrologue, ends     bool
}

// lineTable is a unit's line program.
type lineTable struct {
	offset, end uint64
	header      []byte   // with its files, which the new programs share
	files       []string // their paths, by number
	rows        []row

	defaultStatement bool
	// addressUnit is the header's minimum instruction length, in which the program counts.
	addressUnit uint64
	// The special opcodes start at opcodeBase, and can add one of lineRange numbers from lineBase on to the line.
	lineBase, lineRange, opcodeBase int
}

// openLines returns a unit's table without its rows, and a reader of those. Both are nil if it has none.
func (s *source) openLines(unit *dwarf.Entry) (*lineTable, *lineReader, error) {
	offset, ok := unit.Val(dwarf.AttrStmtList).(int64)
	if !ok || s.sections[lineSection] == nil {
		return nil, nil, nil
	}
	t := &lineTable{offset: uint64(offset)}
	if err := t.readHeader(s); err != nil {
		return nil, nil, err
	}
	reader, err := s.lines(unit)
	if reader == nil {
		return nil, nil, err
	}
	t.files = make([]string, len(reader.files))
	for i, file := range reader.files {
		if file != nil {
			t.files[i] = file.Name
		}
	}
	return t, reader, nil
}

// readLineTable returns nil for a unit that has none.
func (s *source) readLineTable(unit *dwarf.Entry) (*lineTable, error) {
	t, reader, err := s.openLines(unit)
	if t == nil {
		return nil, err
	}
	if err := s.work.spend(int(t.end - t.offset)); err != nil {
		return nil, err
	}
	files := map[*dwarf.LineFile]uint32{}
	for i, file := range reader.files {
		files[file] = uint32(i)
	}
	for {
		var e dwarf.LineEntry
		err := reader.next(&e)
		if errors.Is(err, io.EOF) {
			return t, nil
		}
		if err != nil {
			return nil, err
		}
		t.rows = append(t.rows, row{
			addr:          e.Address,
			file:          files[e.File],
			line:          uint32(e.Line),
			column:        uint32(e.Column),
			discriminator: uint32(e.Discriminator),
			statement:     e.IsStmt,
			endsPrologue:  e.PrologueEnd,
			ends:          e.EndSequence,
		})
	}
}

func (t *lineTable) readHeader(s *source) error {
	section := s.sections[lineSection]
	r := wire.Reader{Data: section, At: int(t.offset)}
	t.end = t.offset + 4 + r.Fixed(4)
	version := r.Fixed(2)
	if version >= 5 {
		r.Bytes(2) // the sizes of an address and of a segment selector
	}
	headerEnd := r.Fixed(4)
	headerEnd += uint64(r.At)
	t.addressUnit = uint64(r.Byte())
	if version >= 4 {
		r.Byte() // how many operations an instruction may hold
	}
	t.defaultStatement = r.Byte() != 0
	t.lineBase = int(int8(r.Byte()))
	t.lineRange = int(r.Byte())
	t.opcodeBase = int(r.Byte())
	fits := !r.Failed() && headerEnd <= t.end && t.end <= uint64(len(section))
	reachesAll := t.addressUnit == 1 || t.addressUnit == s.arch.PCQuantum
	if !fits || !reachesAll || t.opcodeBase < linePrologueEnd {
		return errors.New("a line table has an unusual header")
	}
	r.Bytes(uint64(t.opcodeBase - 1)) // the opcodes' numbers of operands
	r.Data = section[:headerEnd]
	if !s.hasSaneFiles(r, version) {
		return errors.New("a line table has a damaged list of files")
	}
	t.header = section[t.offset:headerEnd]
	return s.work.spend(len(t.header))
}
