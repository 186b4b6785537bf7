package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/base/wire"
)

// The opcodes of a line program.
const (
	lineExtended    = 0
	lineCopy        = 1
	lineAdvancePC   = 2
	lineAdvanceLine = 3
	lineSetFile     = 4
	lineSetColumn   = 5
	lineNegateStmt  = 6
	linePrologueEnd = 10

	lineEndSequence   = 1
	lineSetAddress    = 2
	lineDiscriminator = 4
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

	defaultStatement           bool
	base, spread, firstSpecial int
}

// openLines returns a unit's table without its rows, and a reader of those. Both are nil if it has none.
func (s *source) openLines(unit *dwarf.Entry) (*lineTable, *dwarf.LineReader, error) {
	offset, ok := unit.Val(dwarf.AttrStmtList).(int64)
	if !ok || s.sections[lineSection] == nil {
		return nil, nil, nil
	}
	t := &lineTable{offset: uint64(offset)}
	if err := t.readHeader(s); err != nil {
		return nil, nil, err
	}
	reader, err := s.LineReader(unit)
	if reader == nil {
		return nil, nil, err
	}
	t.files = make([]string, len(reader.Files()))
	for i, file := range reader.Files() {
		if file != nil {
			t.files[i] = file.Name
		}
	}
	return t, reader, nil
}

func (s *source) readLines(unit *dwarf.Entry) (*lineTable, error) {
	t, reader, err := s.openLines(unit)
	if t == nil {
		return nil, err
	}
	if err := s.spend(int(t.end - t.offset)); err != nil {
		return nil, err
	}
	files := map[*dwarf.LineFile]uint32{}
	for i, file := range reader.Files() {
		files[file] = uint32(i)
	}
	for {
		var e dwarf.LineEntry
		if err := reader.Next(&e); errors.Is(err, io.EOF) {
			return t, nil
		} else if err != nil {
			return nil, err
		}
		t.rows = append(t.rows, row{e.Address, files[e.File], uint32(e.Line), uint32(e.Column), uint32(e.Discriminator), e.IsStmt, e.PrologueEnd, e.EndSequence})
	}
}

func (t *lineTable) readHeader(s *source) error {
	section := s.sections[lineSection]
	r := wire.Reader{Data: section, At: int(t.offset)}
	t.end = t.offset + 4 + r.Fixed(4)
	version := r.Fixed(2)
	if version >= 5 {
		r.Bytes(2)
	}
	headerEnd := r.Fixed(4)
	headerEnd += uint64(r.At)
	instructionLength := r.Byte()
	if version >= 4 {
		r.Byte()
	}
	t.defaultStatement, t.base, t.spread, t.firstSpecial = r.Byte() != 0, int(int8(r.Byte())), int(r.Byte()), int(r.Byte())
	if r.Failed() || instructionLength != 1 || headerEnd > t.end || t.end > uint64(len(section)) || t.firstSpecial < linePrologueEnd {
		return errors.New("a line table has an unusual header")
	}
	r.Bytes(uint64(t.firstSpecial - 1)) // the opcodes' numbers of operands
	if r.Data = section[:headerEnd]; !s.hasSaneFiles(r, version) {
		return errors.New("a line table has a damaged list of files")
	}
	t.header = section[t.offset:headerEnd]
	return s.spend(len(t.header))
}

// copyRows returns the rows of the copies, and the extents that they cover.
func (t *lineTable) copyRows(m *moves, b *budget) (rows []row, extents []extent, err error) {
	type run struct {
		extent
		rows []row
	}
	var runs []run
	for rest := t.rows; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(r row) bool { return r.ends })
		if n < 0 {
			break
		}
		old, sequence := extent{rest[0].addr, rest[n].addr}, rest[:n]
		copiedUpTo := uint64(0)
		pieces := m.within(old)
		if err := b.spend(len(pieces)); err != nil {
			return nil, nil, err
		}
		for _, p := range pieces {
			runs = append(runs, run{extent{p.at(old[0]), p.at(old[1])}, rowsOf(&p, sequence, copiedUpTo)})
			copiedUpTo = max(copiedUpTo, p.old[1])
		}
		rest = rest[n+1:]
	}
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.extent[0], b.extent[0]) })
	for _, r := range runs {
		if n := len(extents); n > 0 && extents[n-1][1] == r.extent[0] {
			rows, extents[n-1][1] = rows[:len(rows)-1], r.extent[1]
		} else {
			extents = append(extents, r.extent)
		}
		rows = append(append(rows, r.rows...), row{addr: r.extent[1], ends: true})
	}
	return rows, extents, nil
}

// rowsOf returns a piece's rows. One that started in the code before it only describes it, and is no place to stop,
// unless that code was padding or a jump that has no copy.
func rowsOf(p *piece, sequence []row, copiedUpTo uint64) (rows []row) {
	first := sort.Search(len(sequence), func(i int) bool { return sequence[i].addr >= p.old[0] })
	startsWithRow := first < len(sequence) && sequence[first].addr == p.old[0]
	if startsWithRow && sequence[first].line == 0 || !startsWithRow && first > 0 && sequence[first-1].line == 0 {
		rows = appendLastLine(rows, sequence[:first], p.whole[0])
	}
	if first > 0 && !startsWithRow {
		before := sequence[first-1]
		if before.addr < copiedUpTo {
			before.statement, before.endsPrologue = false, false
		}
		before.addr = p.whole[0]
		rows = append(rows, before)
	}
	for _, r := range sequence[first:] {
		if r.addr >= p.old[1] {
			break
		}
		r.addr = p.at(r.addr)
		rows = append(rows, r)
	}
	return rows
}

// appendLastLine repeats the last row that has a line. Code that several lines share has line 0, and Zig and gdb then
// take the line before it, which in a copy would be that of an unrelated block.
func appendLastLine(rows, earlier []row, addr uint64) []row {
	const farthest = 64 // compilers write few such rows in a run
	for _, r := range slices.Backward(earlier[max(0, len(earlier)-farthest):]) {
		if r.line != 0 {
			return append(rows, row{addr: addr, file: r.file, line: r.line, column: r.column})
		}
	}
	return rows
}

// mendRows moves the old rows out of the patches, and reports whether there were any.
func (t *lineTable) mendRows(m *moves) (mended bool) {
	discarded := false
	for i := range t.rows {
		r := &t.rows[i]
		if i == 0 || t.rows[i-1].ends {
			discarded = isDiscarded(r.addr)
		}
		if addr := m.outsidePatch(r.addr); addr != r.addr && !discarded {
			r.addr, mended = addr, true
		}
	}
	return mended
}

// encode returns a line program with the table's header.
func (t *lineTable) encode(rows []row) []byte {
	b := slices.Clone(t.header)
	extended := func(op byte, operand []byte) {
		b = append(append(b, lineExtended, byte(1+len(operand)), op), operand...)
	}
	last := row{ends: true}
	for _, r := range rows {
		if last.ends {
			last = row{addr: r.addr, file: 1, line: 1, statement: t.defaultStatement}
			extended(lineSetAddress, wire.AppendFixed(nil, r.addr, 8))
		}
		if r.addr < last.addr { // the standard forbids it, but an old program may do it
			last.addr = r.addr
			extended(lineSetAddress, wire.AppendFixed(nil, r.addr, 8))
		}
		if r.ends {
			b, last = wire.AppendUnsigned(append(b, lineAdvancePC), r.addr-last.addr), r
			extended(lineEndSequence, nil)
			continue
		}
		if r.file != last.file {
			b = wire.AppendUnsigned(append(b, lineSetFile), uint64(r.file))
		}
		if r.column != last.column {
			b = wire.AppendUnsigned(append(b, lineSetColumn), uint64(r.column))
		}
		if r.statement != last.statement {
			b = append(b, lineNegateStmt)
		}
		if r.endsPrologue {
			b = append(b, linePrologueEnd)
		}
		if r.discriminator != 0 {
			extended(lineDiscriminator, wire.AppendUnsigned(nil, uint64(r.discriminator)))
		}
		b, last = t.appendStep(b, r.addr-last.addr, int(r.line)-int(last.line)), r
	}
	binary.LittleEndian.PutUint32(b, uint32(len(b)-4))
	return b
}

// appendStep advances the address and the line, and adds a row.
func (t *lineTable) appendStep(b []byte, bytes uint64, lines int) []byte {
	if lines < t.base || lines >= t.base+t.spread {
		b, lines = wire.AppendSigned(append(b, lineAdvanceLine), int64(lines)), 0
	}
	special := func() int { return t.firstSpecial + lines - t.base + t.spread*int(min(bytes, 256)) }
	if special() > 255 {
		b, bytes = wire.AppendUnsigned(append(b, lineAdvancePC), bytes), 0
	}
	if lines >= t.base && lines < t.base+t.spread && special() <= 255 {
		return append(b, byte(special()))
	}
	return append(wire.AppendUnsigned(append(wire.AppendSigned(append(b, lineAdvanceLine), int64(lines)), lineAdvancePC), bytes), lineCopy)
}
