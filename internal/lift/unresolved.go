package lift

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
)

// An indirect jump that no table explains is either a tail call, or leads to a label of the original function.

// mayLandInOriginal reports whether an indirect jump may land in the original's body, unlike a tail call.
func (b *builder) mayLandInOriginal(jump *instr) bool {
	if jump.resolved {
		return false
	}
	return !b.atEntryFrame(jump.addr) || !jump.pcRelative && b.formsLabels()
}

// answer is a yes or no that is found only when it is needed.
type answer uint8

const (
	unasked answer = iota
	no
	yes
)

// formsLabels reports whether there is any sign that an unresolved jump may stay within the function:
// code that nothing reaches, or an inner address that is held or tabled and not explained by a known table.
func (b *builder) formsLabels() bool {
	if b.labels == unasked {
		b.labels = no
		if b.findLabels() {
			b.labels = yes
		}
	}
	return b.labels == yes
}

func (b *builder) findLabels() bool {
	explained := map[uint64]bool{}
	for _, t := range b.tables {
		explained[t.addr] = true
		explained[t.origin] = explained[t.origin] || b.Arch.HasPages
		for _, target := range t.targets {
			explained[target] = true
		}
	}
	for i := range b.instrs {
		in := &b.instrs[i]
		switch {
		case b.isUnreachedWork(in):
			return true
		case i > 0 && b.pointers.has(in.addr) && !explained[in.addr]:
			return true
		case in.pcRelative && b.formsJumpBase(in, explained):
			return true
		}
	}
	return false
}

// isUnreachedWork reports whether nothing reaches an instruction, and it is not of the kinds that compilers leave so.
func (b *builder) isUnreachedWork(in *instr) bool {
	if b.blocks[in.block].reached {
		return false
	}
	return in.role != isa.Nop && in.role != isa.Filler && in.flow != isa.Jump && in.flow != isa.Trap
}

// formsJumpBase reports whether a pc-relative instruction forms an unexplained address that a jump may be computed
// from: the function's own, or that of a table whose first offset leads into the function.
func (b *builder) formsJumpBase(in *instr, explained map[uint64]bool) bool {
	var inst decode.Inst
	b.decodeAgain(&inst, in)
	addr := inst.Target(in.addr)
	if explained[addr] || b.FormsPage(&inst, in.addr) || !inst.Has(isa.OnlyFormsAddress) {
		return false
	}
	first, ok := b.entryAt(addr, addr)
	return addr == b.function.Addr || ok && b.instrAt(first) >= 0
}
