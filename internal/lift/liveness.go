package lift

import (
	"github.com/temper-opt/temper/internal/isa"
)

// liveSet holds the registers, and the status flags as one more, whose values may yet be read.
type liveSet uint64

const (
	liveRegs  = liveSet(^isa.Regs(0))
	liveFlags = liveRegs + 1
)

func (s liveSet) has(r isa.Reg) bool { return isa.Regs(s).Has(r) }

// findLiveness sets what is live at the start of each reached block. Registers are followed only where a
// jump table makes them matter.
func (b *builder) findLiveness() {
	b.solver.reset(len(b.blocks))
	for _, i := range b.order {
		b.summarize(i)
	}
	// A block's set only grows, and each growth is passed to the blocks that lead there.
	s := &b.solver
	for len(s.work) > 0 {
		to := s.work[len(s.work)-1]
		s.work = s.work[:len(s.work)-1]
		live := b.blocks[to].live
		for next := s.lastWayIn[to]; next >= 0; next = s.waysIn[next].previous {
			way := &s.waysIn[next]
			if from := &b.blocks[way.from]; live&way.passes&^from.live != 0 {
				from.live |= live & way.passes
				s.work = append(s.work, way.from)
			}
		}
	}
}

// liveSolver holds the links between the blocks the other way round, and is reused.
type liveSolver struct {
	waysIn    []wayIn
	lastWayIn []int32 // by block
	work      []int32 // the blocks whose sets have grown
}

// wayIn is a link into a block.
type wayIn struct {
	from, previous int32   // previous is another way into the same block, or -1
	passes         liveSet // what is live at the start of from, if it is at the link's end
}

func (s *liveSolver) reset(blocks int) {
	s.waysIn, s.lastWayIn = s.waysIn[:0], s.lastWayIn[:0]
	for range blocks {
		s.lastWayIn = append(s.lastWayIn, -1)
	}
}

// summarize sets what a block itself and the code outside the function make live, and records its links.
func (b *builder) summarize(index int32) {
	bl, s := &b.blocks[index], &b.solver
	var live, replaced liveSet
	for i := bl.first; i < bl.end && (len(b.dispatches) > 0 || (live|replaced)&liveFlags == 0); i++ {
		reads, replaces := b.uses(i)
		live |= reads &^ replaced
		replaced |= replaces
	}
	for _, l := range b.out(bl) {
		passes := ^replaced
		if l.kind == Land {
			passes = ^(liveSet(b.Arch.CallerSaved) | liveFlags)
		}
		switch {
		case l.kind == OutOfRange:
		case l.to == Outside:
			live |= b.liveOn(l) & passes
		default:
			s.waysIn = append(s.waysIn, wayIn{index, s.lastWayIn[l.to], passes})
			s.lastWayIn[l.to] = int32(len(s.waysIn) - 1)
		}
	}
	bl.live = live
	if live != 0 {
		s.work = append(s.work, index)
	}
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
	fate := b.flags.walkFromJump(jump)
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
	case in.FlagEffects().Reads != 0, in.Flow == isa.Trap:
		reads |= liveFlags
	case in.flow == isa.IndirectJump:
		// Even a jump through a known table goes to the original with an index beyond it, and from there to anywhere.
		reads |= liveRegs
		goesAnywhere := !in.resolved && (b.passesFlags(0) || !b.atEntryFrame(in.addr) || b.formsLabels())
		if goesAnywhere || b.casesReadFlags(in.addr) {
			reads |= liveFlags
		}
	case in.isCall(), in.Flow == isa.Return:
		if replaces |= liveFlags; b.passesFlags(in.target) {
			reads |= liveFlags
		}
	case in.FlagEffects().Replaces:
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
