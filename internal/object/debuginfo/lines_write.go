package debuginfo

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

// The opcodes of a line program.
const (
	lineExtended      = 0
	lineCopy          = 1
	lineAdvancePC     = 2
	lineAdvanceLine   = 3
	lineSetFile       = 4
	lineSetColumn     = 5
	lineNegateStmt    = 6
	lineAddConstant   = 8
	lineAddFixed      = 9
	linePrologueEnd   = 10
	lineEpilogueStart = 11

	lineEndSequence   = 1
	lineSetAddress    = 2
	lineDefineFile    = 3
	lineDiscriminator = 4
)

const lastOpcode = 255

// encode returns a line program with the table's header.
func (t *lineTable) encode(rows []row) []byte {
	b := slices.Clone(t.header)
	extended := func(op byte, operand []byte) {
		b = append(b, lineExtended, byte(1+len(operand)), op)
		b = append(b, operand...)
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
		step := (r.addr - last.addr) / t.addressUnit
		if r.ends {
			b = wire.AppendUnsigned(append(b, lineAdvancePC), step)
			last = r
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
		if r.startsEpilogue {
			b = append(b, lineEpilogueStart)
		}
		if r.discriminator != 0 {
			extended(lineDiscriminator, wire.AppendUnsigned(nil, uint64(r.discriminator)))
		}
		b = t.appendStep(b, step, int(r.line)-int(last.line))
		last = r
	}
	return finishSized(b)
}

// appendStep advances the address and the line, and adds a row.
func (t *lineTable) appendStep(b []byte, units uint64, lines int) []byte {
	if !t.isSpecial(lines) {
		b = wire.AppendSigned(append(b, lineAdvanceLine), int64(lines))
		lines = 0
	}
	if t.specialOpcode(units, lines) > lastOpcode {
		b = wire.AppendUnsigned(append(b, lineAdvancePC), units)
		units = 0
	}
	if opcode := t.specialOpcode(units, lines); t.isSpecial(lines) && opcode <= lastOpcode {
		return append(b, byte(opcode))
	}
	b = wire.AppendSigned(append(b, lineAdvanceLine), int64(lines))
	b = wire.AppendUnsigned(append(b, lineAdvancePC), units)
	return append(b, lineCopy)
}

// isSpecial reports whether a special opcode can advance the line by so much.
func (t *lineTable) isSpecial(lines int) bool {
	return lines >= t.lineBase && lines < t.lineBase+t.lineRange
}

// specialOpcode returns the opcode that advances both the address and the line. It may be too large for a byte.
func (t *lineTable) specialOpcode(units uint64, lines int) int {
	return t.opcodeBase + lines - t.lineBase + t.lineRange*int(min(units, 256))
}
