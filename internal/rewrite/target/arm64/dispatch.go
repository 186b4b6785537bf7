package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	a64 "github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// Guard adds a cmp of as many bits of the index as the load uses.
func (Target) Guard(code *target.Code, d *lift.Dispatch, entries int) isa.Cond {
	add(code, a64.CompareImm(d.Load.Mem.Index, d.Load.Mem.Extension.Bits(), uint32(entries)))
	return a64.NotBelow
}

// GuardBase adds an eor with the guess, which keeps the flags.
func (t Target) GuardBase(code *target.Code, d *lift.Dispatch) isa.Cond {
	t.SetAddress(code, d.Comparand)
	add(code, a64.Xor(d.Comparand, d.Comparand, d.Load.Mem.Base))
	return a64.IfZero(d.Comparand, true).Opposite()
}

// Dispatch forms the private table's address in the scratch register, since an indexed load has no displacement.
func (t Target) Dispatch(code *target.Code, d *lift.Dispatch) {
	load := a64.LoadSigned32
	if d.Load.Op == isa.Load64 && !d.Narrowed {
		load = a64.Load64
	}
	t.SetAddress(code, d.Scratch)
	add(code, load.Indexed(entryRegister(d), d.Scratch, d.Load.Mem.Index, d.Load.Mem.Extension))
}

func entryRegister(d *lift.Dispatch) isa.Reg {
	if d.Narrowed && d.Scratch != d.Load.Mem.Base {
		return d.Scratch
	}
	return d.Load.Dst
}

// EndDispatch gives a borrowed base its value back, and turns a narrowed entry into an address.
func (t Target) EndDispatch(code *target.Code, d *lift.Dispatch) {
	base := d.Load.Mem.Base
	if d.RestoresBase {
		t.SetAddress(code, base)
	}
	if d.Narrowed {
		add(code, a64.AddIndex(d.Load.Dst, isa.Memory{Base: base, Index: entryRegister(d), Scale: 1}))
	}
}

// WidenSum adds the sum with all 32 bits of a private entry.
func (Target) WidenSum(code *target.Code, sum isa.Operation) {
	sum.Mem.Extension = isa.Signed32
	add(code, a64.AddIndex(sum.Dst, sum.Mem))
}
