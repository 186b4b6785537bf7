package unwind

import (
	"errors"
	"sort"

	"github.com/temper-opt/temper/internal/base/wire"
)

// Row tells an unwinder how to leave a frame, from Addr up to the next row.
type Row struct {
	Addr uint64
	State
}

// AtEntry reports whether a frame is as a call leaves it: nothing but the return address is on the stack, and that is
// not signed yet.
func (f *Frames) AtEntry(s *State) bool {
	arch := f.img.Arch
	for _, rule := range s.Rules() {
		pushedByCall := rule.Column == uint16(arch.CFI.ReturnAddress) && arch.ReturnAddressSize > 0
		if rule.Kind > SameValue && !pushedByCall {
			return false
		}
	}
	return !s.Signed && s.CFA == CFA{Register: arch.CFI.StackPointer, Offset: arch.ReturnAddressSize}
}

// The reasons why rows cannot be moved to other addresses.
var (
	ErrUnknownRule = errors.New("call frame information that is damaged or not understood")
	ErrReadsPC     = errors.New("call frame information that depends on the program counter")
	// ErrSignsWithPC is for DW_CFA_AARCH64_negate_ra_state_with_pc and DW_CFA_AARCH64_set_ra_state.
	ErrSignsWithPC = errors.New("a return address that may be signed with the program counter")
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
