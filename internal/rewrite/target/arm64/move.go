package arm64

import (
	"github.com/temper-opt/temper/internal/isa"
	a64 "github.com/temper-opt/temper/internal/isa/arm64"
	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// MovedField returns the field of a bl or an adrp. An adr or a literal load does not reach from a copy.
func (Target) MovedField(in decode.Inst) (_ target.Field, reaches bool) {
	if in.Ref.Kind == isa.Page21 {
		return target.Field{Kind: target.Page21}, true
	}
	return target.Field{Kind: target.Branch26}, in.Ref.Kind == isa.Branch26
}

// Lengthen forms the address in the instruction's own destination. A literal need not be aligned to its size, so its
// offset cannot go in the load.
func (t Target) Lengthen(code *target.Code, in decode.Inst) {
	op := in.Operation()
	t.SetAddress(code, op.Dst)
	switch op.Op {
	case isa.Load64:
		add(code, a64.Load64.At(op.Dst, op.Dst, 0))
	case isa.Load32:
		add(code, a64.Load32.At(op.Dst, op.Dst, 0))
	case isa.LoadSigned32:
		add(code, a64.LoadSigned32.At(op.Dst, op.Dst, 0))
	}
}

// IsFragile reports whether an adrp may start the sequence of the Cortex-A53's erratum 843419, whose second
// instruction is a load or a store.
func (Target) IsFragile(code []byte) bool {
	return a64.WordAt(code[a64.Len:]).IsLoadOrStore()
}

// IsRisky reports whether an address is one of the last two in 4 KiB.
func (Target) IsRisky(addr uint64) bool { return addr%isa.RefPageSize >= isa.RefPageSize-2*a64.Len }

// NeedsShield knows the Cortex-A53's erratum 835769: a multiply-accumulate right after a load or a store.
func (Target) NeedsShield(before, code []byte) bool {
	return a64.WordAt(code).Accumulates() && a64.WordAt(before[len(before)-a64.Len:]).IsLoadOrStore()
}
