package unwind

import (
	"errors"
	"sort"

	"github.com/temper-opt/temper/internal/base/wire"
)

// maxColumns is how many columns a row has room for. Rows are copied and compared whole, so it is no more than the
// architectures need. Each column must also fit the six bits of the short call frame instructions.
const maxColumns = 33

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
	ArgsSize int32            // bytes of arguments to pop before entering a landing pad
	Rules    [maxColumns]Rule // by column
}

// AtEntry reports whether a frame is as a call leaves it: nothing but the return address is on the stack.
func (f *Frames) AtEntry(s *State) bool {
	arch := f.img.Arch
	for column, rule := range s.Rules {
		pushedByCall := column == int(arch.CFI.ReturnAddress) && arch.ReturnAddressSize > 0
		if rule.Kind > SameValue && !pushedByCall {
			return false
		}
	}
	return s.CFA == CFA{Register: arch.CFI.StackPointer, Offset: arch.ReturnAddressSize}
}

// HasExpression reports whether any rule of the state is an expression.
func (s *State) HasExpression() bool {
	for _, rule := range s.Rules {
		if rule.Kind >= Expression {
			return true
		}
	}
	return s.CFA.Expression != 0
}

// The reasons why rows cannot be moved to other addresses.
var (
	ErrUnknownRule = errors.New("call frame information that is damaged or not understood")
	ErrReadsPC     = errors.New("call frame information that depends on the program counter")
)

// Walk calls visit with each row of an FDE, in order. The row is valid only during the call.
func (f *Frames) Walk(fde *FDE, visit func(*Row)) error {
	cie := &f.CIEs[fde.CIE]
	if cie.initialErr != nil {
		return cie.initialErr
	}
	if fde.Anchored {
		return ErrUnknownRule
	}
	m := interpreter{arch: f.img.Arch, cie: cie, row: cie.initial}
	program := newCursor(f.data[:fde.recordEnd], f.addr, int(fde.program))
	return m.run(program, fde.Start, fde.End, visit)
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
