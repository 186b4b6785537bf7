package unwind

import (
	"math"

	"github.com/temper-opt/temper/internal/isa"
)

// Call frame instructions. The first three hold an operand in their low six bits.
const (
	cfaAdvance          = 0x40
	cfaOffset           = 0x80
	cfaRestore          = 0xc0
	cfaNop              = 0x00
	cfaAdvance1         = 0x02
	cfaAdvance2         = 0x03
	cfaAdvance4         = 0x04
	cfaOffsetExtended   = 0x05
	cfaRestoreExtended  = 0x06
	cfaUndefined        = 0x07
	cfaSameValue        = 0x08
	cfaRegister         = 0x09
	cfaRememberState    = 0x0a
	cfaRestoreState     = 0x0b
	cfaDefine           = 0x0c
	cfaDefineRegister   = 0x0d
	cfaDefineOffset     = 0x0e
	cfaDefineExpression = 0x0f
	cfaExpression       = 0x10
	cfaOffsetSigned     = 0x11
	cfaDefineSigned     = 0x12
	cfaDefineOffsetSign = 0x13
	cfaValOffset        = 0x14
	cfaValOffsetSigned  = 0x15
	cfaValExpression    = 0x16
	cfaSetSignState     = 0x2b // this and the next two are AArch64's
	cfaNegateSignedPC   = 0x2c
	cfaNegateSigned     = 0x2d
	cfaArgsSize         = 0x2e
)

// These bound the memory that a damaged table can take, since one byte makes a whole state.
const (
	maxRemembered = 64 // compilers nest one or two
	maxRows       = 1 << 20
)

// interpreter runs call frame instructions.
type interpreter struct {
	arch        *isa.Arch
	cie         *CIE
	row         Row
	remembered  []State
	c           cursor
	readsPC     bool
	signsWithPC bool
}

// run visits the rows that a program gives to the code from start up to end.
func (m *interpreter) run(program cursor, start, end uint64, visit func(*Row)) error {
	m.c, m.row.Addr = program, start
	if !m.cie.suits(m.arch) {
		return ErrUnknownRule
	}
	for rows := 0; m.c.Left() > 0; {
		step := m.execute(m.c.Byte())
		if step == 0 {
			continue
		}
		rows++
		if rows == maxRows {
			return ErrUnknownRule
		}
		if m.row.Addr < end {
			visit(&m.row)
		}
		m.row.Addr += step * m.cie.codeAlign
	}
	switch {
	case m.signsWithPC:
		return ErrSignsWithPC
	case m.c.Failed():
		return ErrUnknownRule
	case m.readsPC:
		return ErrReadsPC
	case m.row.Addr < end:
		visit(&m.row)
	}
	return nil
}

// suits reports whether the CIE has the usual column for the return address, and lets a row start at any instruction.
func (c *CIE) suits(arch *isa.Arch) bool {
	reachesAll := c.codeAlign == 1 || c.codeAlign == arch.PCQuantum
	return reachesAll && c.dataAlign != 0 && c.returnColumn == uint64(arch.CFI.ReturnAddress)
}

// execute does one instruction, and returns how far it advances the address, in units of the code alignment.
func (m *interpreter) execute(op byte) (step uint64) {
	c, row, factor := &m.c, &m.row, m.cie.dataAlign
	operand := uint64(op & 0x3f)
	switch op & 0xc0 {
	case cfaAdvance:
		return operand
	case cfaOffset:
		m.set(operand, Offset, int64(c.Unsigned())*factor)
		return 0
	case cfaRestore:
		m.restore(operand)
		return 0
	}
	switch op {
	case cfaNop:
	case cfaAdvance1, cfaAdvance2, cfaAdvance4:
		return c.Fixed(1 << (op - cfaAdvance1))
	case cfaOffsetExtended:
		m.set(c.Unsigned(), Offset, int64(c.Unsigned())*factor)
	case cfaOffsetSigned:
		m.set(c.Unsigned(), Offset, c.Signed()*factor)
	case cfaValOffset:
		m.set(c.Unsigned(), ValOffset, int64(c.Unsigned())*factor)
	case cfaValOffsetSigned:
		m.set(c.Unsigned(), ValOffset, c.Signed()*factor)
	case cfaRestoreExtended:
		m.restore(c.Unsigned())
	case cfaUndefined:
		m.set(c.Unsigned(), Undefined, 0)
	case cfaSameValue:
		m.set(c.Unsigned(), SameValue, 0)
	case cfaRegister:
		m.set(c.Unsigned(), Register, int64(m.register()))
	case cfaExpression:
		m.set(c.Unsigned(), Expression, int64(m.expression()))
	case cfaValExpression:
		m.set(c.Unsigned(), ValExpression, int64(m.expression()))
	case cfaRememberState:
		m.rememberState()
	case cfaRestoreState:
		m.restoreState()
	case cfaDefine:
		row.CFA = CFA{Register: m.register(), Offset: m.narrow(int64(c.Unsigned()))}
	case cfaDefineSigned:
		row.CFA = CFA{Register: m.register(), Offset: m.narrow(c.Signed() * factor)}
	case cfaDefineRegister:
		row.CFA.Register = m.register()
		row.CFA.Expression = 0
	case cfaDefineOffset:
		row.CFA.Offset = m.narrow(int64(c.Unsigned()))
	case cfaDefineOffsetSign:
		row.CFA.Offset = m.narrow(c.Signed() * factor)
	case cfaDefineExpression:
		row.CFA.Expression = m.expression()
	case cfaArgsSize:
		row.ArgsSize = m.narrow(int64(c.Unsigned()))
	default:
		m.executeSigning(op)
	}
	return 0
}

// executeSigning does an instruction that says whether the return address is signed, and fails on any other.
func (m *interpreter) executeSigning(op byte) {
	switch {
	case !m.arch.CFI.SignsReturnAddresses():
		m.c.Fail()
	case op == cfaNegateSigned:
		m.row.Signed = !m.row.Signed
	default:
		m.signsWithPC = m.signsWithPC || op == cfaNegateSignedPC || op == cfaSetSignState
		m.c.Fail()
	}
}

func (m *interpreter) rememberState() {
	m.remembered = append(m.remembered, m.row.State)
	if len(m.remembered) > maxRemembered {
		m.c.Fail()
	}
}

func (m *interpreter) restoreState() {
	last := len(m.remembered) - 1
	if last < 0 {
		m.c.Fail()
		return
	}
	// libgcc keeps the size of the arguments apart from the remembered state.
	m.remembered[last].ArgsSize = m.row.ArgsSize
	m.row.State = m.remembered[last]
	m.remembered = m.remembered[:last]
}

// narrow fails on a value that leaves no room in 32 bits for what is added to it later.
func (m *interpreter) narrow(v int64) int32 {
	if v < math.MinInt32/2 || v > math.MaxInt32/2 {
		m.c.Fail()
	}
	return int32(v)
}

// hasColumn reports whether a column is known, and fails if it is not.
func (m *interpreter) hasColumn(column uint64) bool {
	if column >= uint64(m.arch.CFI.Columns) {
		m.c.Fail()
		return false
	}
	return true
}

// register reads an operand that names a register whose value a rule uses.
func (m *interpreter) register() uint8 {
	column := m.c.Unsigned()
	if m.hasColumn(column) {
		m.noteRead(column)
	}
	return uint8(column)
}

func (m *interpreter) noteRead(column uint64) {
	if column == uint64(m.arch.CFI.PC) {
		m.readsPC = true
	}
}

func (m *interpreter) set(column uint64, kind RuleKind, value int64) {
	// A rule for the state of signing must not be mixed with the instructions that negate it, which copies may need.
	isSignState := m.arch.CFI.SignsReturnAddresses() && column == uint64(m.arch.CFI.SignState)
	if !m.hasColumn(column) || isSignState || !m.row.Set(Rule{uint16(column), kind, m.narrow(value)}) {
		m.c.Fail()
	}
}

func (m *interpreter) restore(column uint64) {
	initial := m.cie.initial.Rule(uint8(column))
	m.set(column, initial.Kind, int64(initial.Value))
}

func (m *interpreter) expression() (handle int32) {
	handle = int32(m.c.At)
	expression := m.c.Bytes(m.c.Unsigned())
	if !scanExpression(expression, m.noteRead) {
		m.c.Fail()
	}
	return handle
}
