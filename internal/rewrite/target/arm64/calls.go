package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	a64 "github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// OpenFrame sets the link register.
func (t Target) OpenFrame(code *target.Code, _ isa.Reg, isNear bool) {
	if isNear {
		addWith(target.Adr21, code, a64.Adr(a64.LR))
	} else {
		t.SetAddress(code, a64.LR)
	}
}

// CloseFrame has nothing to drop. It adds a nop, since an unwinder looks up the instruction before a return address.
func (Target) CloseFrame(code *target.Code, _ isa.Reg) { add(code, a64.Nop) }

// LoadExpected forms the address in the scratch register.
func (t Target) LoadExpected(code *target.Code, _ lift.TargetReader, scratch isa.Reg) {
	t.SetAddress(code, scratch)
}

// TestTarget adds a cmp with the scratch register. It reads the slot of a PLT entry into x16, which that destroys too.
func (Target) TestTarget(code *target.Code, call lift.TargetReader, scratch isa.Reg) isa.Cond {
	actual := call.Operation().Src
	if call.Slot != 0 {
		actual = a64.X16
		addWith(target.Page21, code, a64.Adrp(actual))
		addWith(target.PageOffset, code, a64.Load64.At(actual, actual, 0))
	}
	add(code, a64.Compare(actual, scratch))
	return a64.Equal
}
