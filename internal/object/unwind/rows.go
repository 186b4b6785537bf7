package unwind

import (
	"errors"
	"math"
	"sort"

	"github.com/temper-opt/temper/internal/base/wire"
)

// DWARF's numbers for the registers that matter here.
const (
	FramePointer  = 6
	StackPointer  = 7
	ReturnAddress = 16

	columns = 33 // the general registers, the return address, and xmm0 to xmm15
)

// RuleKind says how to find a register's value in the caller.
type RuleKind uint8

// The kinds of rule, named as DWARF names them.
const (
	Unspecified RuleKind = iota
	Undefined
	SameValue
	Offset
	ValOffset
	Register
	Expression
	ValExpression
)

// Rule is one column of a row. Value is an offset in bytes, a register, or a handle for Frames.Expression.
type Rule struct {
	Kind  RuleKind
	Value int32
}

// CFA is the rule for the frame's address: Register + Offset, unless Expression is not zero.
type CFA struct {
	Offset     int32
	Expression int32 // a handle for Frames.Expression
	Register   uint8
}

// Row tells an unwinder how to leave a frame, from Addr up to the next row.
type Row struct {
	Addr uint64
	State
}

// State is what a row says.
type State struct {
	CFA      CFA
	ArgsSize int32 // bytes of arguments to pop before entering a landing pad
	Rules    [columns]Rule
}

// AtEntry reports whether the frame is as a call leaves it: nothing but the return address is on the stack.
func (s *State) AtEntry() bool {
	for column, rule := range s.Rules {
		if column != ReturnAddress && rule.Kind > SameValue {
			return false
		}
	}
	return s.CFA == CFA{Offset: 8, Register: StackPointer}
}

// The reasons why rows cannot be moved to other addresses.
var (
	ErrUnknownRule = errors.New("call frame information that is damaged or not understood")
	ErrReadsPC     = errors.New("call frame information that depends on the program counter")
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
	cfaArgsSize         = 0x2e
)

// These bound the memory that a damaged table can take, since one byte makes a whole state.
const (
	maxRemembered = 64 // compilers nest one or two
	maxRows       = 1 << 20
)

// machine interprets call frame instructions.
type machine struct {
	frames     *Frames
	cie        *CIE
	row        Row
	remembered []State
	c          cursor
	readsPC    bool
}

// Walk calls visit with each row of an FDE, in order. The row is valid only during the call.
func (f *Frames) Walk(fde *FDE, visit func(*Row)) error {
	cie := &f.CIEs[fde.CIE]
	if cie.initialErr != nil {
		return cie.initialErr
	}
	if fde.Anchored {
		return ErrUnknownRule
	}
	m := machine{frames: f, cie: cie, row: cie.initial}
	return m.run(newCursor(f.data[:fde.recordEnd], f.addr, int(fde.program)), fde.Start, fde.End, visit)
}

// Rows is the table of one FDE.
type Rows []Row

// Rows returns an FDE's table, reusing the memory of scratch.
func (f *Frames) Rows(fde *FDE, scratch Rows) (Rows, error) {
	rows := scratch[:0]
	err := f.Walk(fde, func(row *Row) { rows = append(rows, *row) })
	return rows, err
}

// Index returns the index of the row that holds at addr, which the FDE must cover.
func (rows Rows) Index(addr uint64) int {
	return sort.Search(len(rows), func(i int) bool { return rows[i].Addr > addr }) - 1
}

// Expression returns the bytes of a DWARF expression.
func (f *Frames) Expression(handle int32) []byte {
	r := wire.Reader{Data: f.data, At: int(handle)}
	return r.Bytes(r.Unsigned())
}

func (m *machine) run(c cursor, start, end uint64, visit func(*Row)) error {
	m.c, m.row.Addr = c, start
	if m.cie.codeAlign != 1 || m.cie.dataAlign == 0 || m.cie.returnColumn != ReturnAddress {
		return ErrUnknownRule
	}
	for rows := 0; m.c.Left() > 0; {
		if step := m.execute(m.c.Byte()); step > 0 {
			if rows++; rows == maxRows {
				return ErrUnknownRule
			}
			if m.row.Addr < end {
				visit(&m.row)
			}
			m.row.Addr += step
		}
	}
	switch {
	case m.c.Failed():
		return ErrUnknownRule
	case m.readsPC:
		return ErrReadsPC
	case m.row.Addr < end:
		visit(&m.row)
	}
	return nil
}

// execute does one instruction, and returns how far it advances the address.
func (m *machine) execute(op byte) (step uint64) {
	c, row, factor := &m.c, &m.row, m.cie.dataAlign
	switch operand := uint64(op & 0x3f); op & 0xc0 {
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
		if m.remembered = append(m.remembered, row.State); len(m.remembered) > maxRemembered {
			c.Fail()
		}
	case cfaRestoreState:
		last := len(m.remembered) - 1
		if last < 0 {
			c.Fail()
			break
		}
		// libgcc keeps the size of the arguments apart from the remembered state.
		row.CFA, row.Rules, m.remembered = m.remembered[last].CFA, m.remembered[last].Rules, m.remembered[:last]
	case cfaDefine:
		row.CFA = CFA{Register: m.register(), Offset: m.narrow(int64(c.Unsigned()))}
	case cfaDefineSigned:
		row.CFA = CFA{Register: m.register(), Offset: m.narrow(c.Signed() * factor)}
	case cfaDefineRegister:
		row.CFA.Register, row.CFA.Expression = m.register(), 0
	case cfaDefineOffset:
		row.CFA.Offset = m.narrow(int64(c.Unsigned()))
	case cfaDefineOffsetSign:
		row.CFA.Offset = m.narrow(c.Signed() * factor)
	case cfaDefineExpression:
		row.CFA.Expression = m.expression()
	case cfaArgsSize:
		row.ArgsSize = m.narrow(int64(c.Unsigned()))
	default:
		c.Fail()
	}
	return 0
}

func (m *machine) narrow(v int64) int32 {
	if v < math.MinInt32/2 || v > math.MaxInt32/2 {
		m.c.Fail()
	}
	return int32(v)
}

func (m *machine) register() uint8 {
	r := m.c.Unsigned()
	if r >= columns {
		m.c.Fail()
	}
	m.readsPC = m.readsPC || r == ReturnAddress
	return uint8(r)
}

func (m *machine) set(column uint64, kind RuleKind, value int64) {
	if column >= columns {
		m.c.Fail()
		return
	}
	m.row.Rules[column] = Rule{kind, m.narrow(value)}
}

func (m *machine) restore(column uint64) {
	initial := m.cie.initial.Rules[column%columns]
	m.set(column, initial.Kind, int64(initial.Value))
}

func (m *machine) expression() (handle int32) {
	handle = int32(m.c.At)
	readsPC, known := scanExpression(m.c.Bytes(m.c.Unsigned()))
	if m.readsPC = m.readsPC || readsPC; !known {
		m.c.Fail()
	}
	return handle
}
