package debuginfo

import (
	"errors"

	"github.com/temper-opt/temper/internal/base/wire"
)

type row struct {
	addr                                          uint64
	file, line, column, discriminator             uint32
	statement, endsPrologue, startsEpilogue, ends bool
}

// lineTable is a unit's line program. Its files are of no concern here, so it keeps its header as it is.
type lineTable struct {
	whole, header []byte
	rows          []row

	defaultStatement bool
	// addressUnit is the header's minimum instruction length, in which the program counts.
	addressUnit uint64
	// The special opcodes start at opcodeBase, and can add one of lineRange numbers from lineBase on to the line.
	lineBase, lineRange, opcodeBase int
	// operands has the number of operands of each standard opcode.
	operands []byte
}

func (s *source) readLineTable(offset uint64) (*lineTable, error) {
	section := readerAt(s.input[lineSection], offset)
	r, offsetSize := readSized(&section)
	t := &lineTable{whole: r.Data}
	version := r.Fixed(2)
	if version >= 5 {
		r.Bytes(2) // the sizes of an address and of a segment selector
	}
	header := wire.Reader{Data: r.Bytes(r.Fixed(offsetSize))}
	t.header = r.Data[:r.At]
	t.addressUnit = uint64(header.Byte())
	if version >= 4 {
		header.Byte() // how many operations an instruction may hold
	}
	t.defaultStatement = header.Byte() != 0
	t.lineBase = int(int8(header.Byte()))
	t.lineRange = int(header.Byte())
	t.opcodeBase = int(header.Byte())
	t.operands = header.Bytes(uint64(t.opcodeBase - 1))
	reachesAll := t.addressUnit == 1 || t.addressUnit == s.arch.PCQuantum
	if header.Failed() || !reachesAll || t.opcodeBase < linePrologueEnd || t.lineRange == 0 {
		return nil, errors.New("a line table has an unusual header")
	}
	if err := s.work.spend(len(t.whole)); err != nil {
		return nil, err
	}
	t.readRows(&r)
	if r.Failed() {
		return nil, errors.New("a line table is damaged")
	}
	return t, nil
}

func (t *lineTable) readRows(r *wire.Reader) {
	first := row{file: 1, line: 1, statement: t.defaultStatement}
	for state := first; r.Left() > 0; {
		if !t.step(r, &state) {
			continue
		}
		t.rows = append(t.rows, state)
		state.discriminator, state.endsPrologue, state.startsEpilogue = 0, false, false
		if state.ends {
			state = first
		}
	}
}

// step runs one instruction, and reports whether it adds a row.
func (t *lineTable) step(r *wire.Reader, state *row) bool {
	opcode := int(r.Byte())
	if special := opcode - t.opcodeBase; special >= 0 {
		state.addr += uint64(special/t.lineRange) * t.addressUnit
		state.line += uint32(t.lineBase + special%t.lineRange)
		return true
	}
	switch opcode {
	case lineExtended:
		return stepExtended(r, state)
	case lineCopy:
		return true
	case lineAdvancePC:
		state.addr += r.Unsigned() * t.addressUnit
	case lineAdvanceLine:
		state.line += uint32(r.Signed())
	case lineSetFile:
		state.file = uint32(r.Unsigned())
	case lineSetColumn:
		state.column = uint32(r.Unsigned())
	case lineNegateStmt:
		state.statement = !state.statement
	case lineAddConstant:
		state.addr += uint64((lastOpcode-t.opcodeBase)/t.lineRange) * t.addressUnit
	case lineAddFixed:
		state.addr += r.Fixed(2)
	case linePrologueEnd:
		state.endsPrologue = true
	case lineEpilogueStart:
		state.startsEpilogue = true
	default:
		for range t.operands[opcode-1] {
			r.Unsigned()
		}
	}
	return false
}

func stepExtended(r *wire.Reader, state *row) bool {
	instruction := wire.Reader{Data: r.Bytes(r.Unsigned())}
	switch instruction.Byte() {
	case lineEndSequence:
		state.ends = true
	case lineSetAddress:
		state.addr = instruction.Fixed(addressSize)
	case lineDiscriminator:
		state.discriminator = uint32(instruction.Unsigned())
	case lineDefineFile:
		r.Fail() // no compiler writes it, and DWARF 5 has dropped it
	}
	return state.ends
}
