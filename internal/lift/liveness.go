package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/x86"
)

// liveSet holds the registers, and the status flags as one more, whose values may yet be read.
type liveSet uint32

const (
	liveRegs  = liveSet(x86.AllRegs)
	liveFlags = liveRegs + 1
)

func (s liveSet) has(r x86.Reg) bool { return x86.Regs(s).Has(r) }

// findLiveness sets what is live at the start of each reached block. Registers are followed only where a
// jump table makes them matter.
func (b *builder) findLiveness() {
	type summary struct{ reads, replaces liveSet }
	summaries := make([]summary, len(b.blocks))
	for _, i := range b.order {
		bl, s := &b.blocks[i], &summaries[i]
		for j := bl.first; j < bl.end && (len(b.dispatches) > 0 || (s.reads|s.replaces)&liveFlags == 0); j++ {
			reads, replaces := b.uses(j)
			s.reads, s.replaces = s.reads|reads&^s.replaces, s.replaces|replaces
		}
	}
	for changed := true; changed; {
		changed = false
		for _, i := range slices.Backward(b.order) {
			bl, s := &b.blocks[i], summaries[i]
			live := s.reads | b.liveOut(bl)&^s.replaces
			for _, l := range b.out(bl) {
				if l.kind == Land {
					live |= b.blocks[l.to].live &^ (liveSet(x86.CallerSaved) | liveFlags)
				}
			}
			bl.live, changed = live, changed || live != bl.live
		}
	}
}

func (b *builder) liveOut(bl *block) (live liveSet) {
	for _, l := range b.out(bl) {
		if l.kind != Land && l.kind != Escape {
			live |= b.liveOn(l)
		}
	}
	return live
}

func (b *builder) liveOn(l link) liveSet {
	if l.to != Outside {
		return b.blocks[l.to].live
	}
	to := b.FunctionAt(l.addr)
	if isTailCall := to != nil && to.Addr == l.addr || b.inLinkageTable(l.addr); isTailCall && !b.passesFlags(l.addr) {
		return liveRegs
	}
	return liveRegs | liveFlags
}

// passesFlags reports whether the flags may carry a value over a call or jump to target, which is zero
// for a return or an unknown function.
func (b *builder) passesFlags(target uint64) bool {
	if b.flagsEverywhere || b.function.givesFlags {
		return true
	}
	if target == 0 {
		return false
	}
	fate, known := b.calleeFates[target]
	if !known {
		fate = b.flags.walk(target)
		b.calleeFates[target] = fate
	}
	return fate >= flagsLost
}

// casesReadFlags reports whether the flags may be read after any indirect jump of the part that holds this one.
func (b *builder) casesReadFlags(jump uint64) bool {
	start := b.PartStart(jump)
	fate, known := b.jumpFates[start]
	if !known {
		fate = b.flags.walkFromJump(jump)
		b.jumpFates[start] = fate
	}
	return fate >= flagsLost || fate == flagsLeave && b.passesFlags(0)
}

// uses returns what an instruction may read, and what it surely replaces.
func (b *builder) uses(i int32) (reads, replaces liveSet) {
	in := &b.instrs[i]
	if len(b.dispatches) > 0 {
		e := in.Effects()
		reads, replaces = liveSet(e.Reads), liveSet(e.Replaces)
	}
	switch {
	case in.ReadsFlags(), in.Flow == x86.Trap:
		reads |= liveFlags
	case in.flow == x86.IndirectJump:
		// Even a jump through a known table goes to the original with an index beyond it, and from there to anywhere.
		reads |= liveRegs
		goesAnywhere := !b.resolvedWithinBlock(i) && (b.passesFlags(0) || !b.atEntryFrame(in.addr) || b.formsLabels())
		if goesAnywhere || b.casesReadFlags(in.addr) {
			reads |= liveFlags
		}
	case in.isCall(), in.Flow == x86.Return:
		if replaces |= liveFlags; b.passesFlags(in.target) {
			reads |= liveFlags
		}
	case in.ReplacesFlags():
		replaces |= liveFlags
	}
	return reads, replaces
}

// flagsLiveAt reports whether the flags that a dispatch starts with may be read.
func (b *builder) flagsLiveAt(d *dispatch) bool {
	for i := d.load; i != d.jump; i = b.straightOn(i) {
		if reads, replaces := b.uses(i); (reads|replaces)&liveFlags != 0 {
			return reads&liveFlags != 0
		}
	}
	return b.tableBlock(d.Table).live&liveFlags != 0 || b.casesReadFlags(b.instrs[d.jump].addr)
}

func (b *builder) tableBlock(table int32) *block {
	return &b.blocks[len(b.blocks)-len(b.tables)+int(table)]
}
