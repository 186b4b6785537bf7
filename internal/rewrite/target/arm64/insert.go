package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	a64 "github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// Call adds a bl.
func (Target) Call(code *target.Code) { addWith(target.Branch26, code, a64.Call) }

// SetConstant adds a mov, and as many movk as the value needs.
func (Target) SetConstant(code *target.Code, r isa.Reg, value int64) {
	add(code, a64.SetConstant(r, value)...)
}

// SetAddress adds an adrp and an add.
func (Target) SetAddress(code *target.Code, r isa.Reg) {
	addWith(target.PageAndOffset, code, a64.Adrp(r), a64.AddImm(r, r, 0))
}

// CountRegisters returns two, for the counter's address and its value.
func (Target) CountRegisters() int { return 2 }

// Count adds a load, an add and a store, which keep the flags. It saves two registers if there are not as many free.
// Native code keeps nothing below the stack pointer, and Go code has two spare registers.
func (t Target) Count(code *target.Code, at target.CountSite) {
	if at.Free.Count() >= t.CountRegisters() {
		address := at.Free.Lowest()
		t.countWith(code, address, (at.Free &^ address.Set()).Lowest())
		return
	}
	const pairSize = 16
	add(code, a64.Push(a64.X16, a64.X17))
	code.Depth += pairSize
	t.countWith(code, a64.X16, a64.X17)
	add(code, a64.Pop(a64.X16, a64.X17))
	code.Depth -= pairSize
}

// countWith spends an add on the counter's offset, since an adrp before a load would be fragile.
func (t Target) countWith(code *target.Code, address, value isa.Reg) {
	t.SetAddress(code, address)
	add(code, a64.Load64.At(value, address, 0), a64.AddImm(value, value, 1), a64.Store64.At(value, address, 0))
}
