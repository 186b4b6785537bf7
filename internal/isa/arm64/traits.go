package arm64

import "github.com/temper-opt/temper/internal/isa"

// Has reports whether an instruction has a trait.
func Has(in *isa.Inst, trait isa.Trait) bool {
	w := wordOf(in)
	switch trait {
	case isa.PlainReturn:
		return w == ret
	case isa.CannotFault:
		return in.Flow.IsDirectBranch() || w == nop || w.isMarker() || w.isBaseArithmetic()
	case isa.OnlyFormsAddress:
		return Operation(in).Op == isa.LoadAddress
	case isa.Compares:
		return w.isCompare() || w.isCompareIf()
	case isa.Calculates:
		masks := (w.isLogicalImmediate() || w.isLogicalShifted()) && w.logic() == and
		return w.isAdd() && !w.isCompare() || masks
	case isa.TestsOrder:
		return w.testsOrder()
	case isa.KeepsFlags:
		return w.keepsFlags()
	case isa.SignsLink:
		return w == paciasp || w == pacibsp
	case isa.AuthenticatesLink:
		return w == autiasp || w == autibsp
	case isa.OpensExclusive:
		return w.isExclusive() && w.bit(22)
	case isa.ClosesExclusive:
		const clrex = 0xd503305f
		return w.isExclusive() && !w.bit(22) || w.is(0xfffff0ff, clrex)
	}
	return false
}

// isBaseArithmetic reports whether the instruction is of a class that every processor has, and that touches no memory.
func (w word) isBaseArithmetic() bool {
	return w.isPCRelative() || w.isAdd() || w.isLogicalImmediate() || w.isLogicalShifted() || w.isMoveWide() ||
		w.isBitfield() || w.isSelect() || w.isCompareIf()
}

// Cost returns roughly how long an instruction takes.
func Cost(in *isa.Inst) isa.Cost {
	w := wordOf(in)
	divides := w.isTwoSource() && w.bits(11, 5) == 1
	isBarrier := w.is(0xfffff000, 0xd5033000)
	switch {
	case in.Flow.IsCall():
		return isa.CallCost
	case in.Flow == isa.System, divides, isBarrier, w.isAtomic(), w.isBlockMove(), w.isOrdered() && w.bit(21),
		w.isExclusive():
		return isa.SlowCost
	case w.group() == loadStore && (w.isLiteralLoad() || w.orSP(rn) != SP):
		return isa.MemoryCost
	}
	return isa.SimpleCost
}
