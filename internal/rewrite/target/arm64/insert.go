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

// Count adds a load, an add and a store, which keep the flags. It spends an add on the counter's offset, since an adrp
// before a load would be fragile.
func (t Target) Count(code *target.Code, at target.CountSite) {
	p := pairFrom(at.Free)
	p.save(code)
	t.SetAddress(code, p.address)
	add(code,
		a64.Load64.At(p.value, p.address, 0),
		a64.AddImm(p.value, p.value, 1),
		a64.Store64.At(p.value, p.address, 0),
	)
	p.restore(code)
}
