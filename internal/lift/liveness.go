package lift

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/decode"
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
	b.liveness.reset(len(b.blocks))
	for _, i := range b.reached {
		b.summarize(i)
	}
	// A block's set only grows, and each growth is passed to the blocks that lead there.
	s := &b.liveness
	for len(s.work) > 0 {
		to := s.work[len(s.work)-1]
		s.work = s.work[:len(s.work)-1]
		live := b.blocks[to].live
		for next := s.lastInto[to]; next >= 0; next = s.predecessors[next].previous {
			pred := &s.predecessors[next]
			if from := &b.blocks[pred.from]; live&pred.passes&^from.live != 0 {
				from.live |= live & pred.passes
				s.work = append(s.work, pred.from)
			}
		}
	}
}

// liveSolver holds the links between the blocks the other way round, and is reused.
type liveSolver struct {
	predecessors []predecessor
	lastInto     []int32 // by block, its last predecessor, or -1
	work         []int32 // the blocks whose sets have grown
}

// predecessor is a link into a block.
type predecessor struct {
	from, previous int32   // previous is another predecessor of the same block, or -1
	passes         liveSet // what is live at the start of from, if it is at the link's end
}

func (s *liveSolver) reset(blocks int) {
	s.predecessors = s.predecessors[:0]
	s.lastInto = s.lastInto[:0]
	for range blocks {
		s.lastInto = append(s.lastInto, -1)
	}
}

func (s *liveSolver) addLink(from, to int32, passes liveSet) {
	s.predecessors = append(s.predecessors, predecessor{from: from, previous: s.lastInto[to], passes: passes})
	s.lastInto[to] = int32(len(s.predecessors) - 1)
}

// summarize sets what a block itself and the code outside the function make live, and records its links.
func (b *builder) summarize(index int32) {
	bl, s := &b.blocks[index], &b.liveness
	var live, replaced liveSet
	for i := bl.first; i < bl.end; i++ {
		if onlyFlagsMatter := len(b.dispatches) == 0; onlyFlagsMatter && (live|replaced)&liveFlags != 0 {
			break
		}
		reads, replaces := b.uses(i)
		if b.flagUseOf(&b.instrs[i]) == readsFlags && b.readsFreshFlags(i) {
			reads &^= liveFlags
		}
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
			s.addLink(index, l.to, passes)
		}
	}
	bl.live = live
	if live != 0 {
		s.work = append(s.work, index)
	}
}

// liveOn returns what is live where a link ends.
func (b *builder) liveOn(l link) liveSet {
	if l.to != Outside {
		return b.blocks[l.to].live
	}
	to := b.FunctionAt(l.addr)
	isTailCall := to != nil && to.Addr == l.addr || b.inLinkageTable(l.addr)
	// Compilers aim the cases that cannot happen at the function's end.
	if (isTailCall || l.kind == Case) && !b.passesFlags(l.addr) {
		return liveRegs
	}
	return liveRegs | liveFlags
}

// passesFlags reports whether the flags may carry a value over a call or jump to target, which is zero
// for a return or an unknown function.
func (b *builder) passesFlags(target uint64) bool {
	if b.flagsEverywhere || b.function.passesFlags {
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
		effects := &b.details[i].effects
		reads, replaces = liveSet(effects.Reads), liveSet(effects.Replaces)
	}
	flags := b.flagUseOf(in)
	switch {
	case flags == readsFlags, in.ownFlow == isa.Trap:
		reads |= liveFlags
	case in.flow == isa.IndirectJump:
		// Even a jump through a known table goes to the original with an index beyond it, and from there to anywhere.
		reads |= liveRegs
		goesAnywhere := !in.resolved && (b.passesFlags(0) || !b.atEntryFrame(in.addr) || b.formsLabels())
		if goesAnywhere || b.casesReadFlags(in.addr) {
			reads |= liveFlags
		}
	case in.isCall(), in.ownFlow == isa.Return:
		replaces |= liveFlags
		if b.passesFlags(in.target) {
			reads |= liveFlags
		}
	case flags == replacesFlags:
		replaces |= liveFlags
	}
	return reads, replaces
}

// readsFreshFlags reports whether an instruction reads only flags that its block has just set, as a branch after a bit
// test or an increment does. Those leave other flags as they were, so they do not count as replacing them.
func (b *builder) readsFreshFlags(i int32) bool {
	const mostBetween = 4
	var inst decode.Inst
	b.decodeAgain(&inst, &b.instrs[i])
	older := inst.FlagEffects().Reads
	first := max(b.blocks[b.instrs[i].block].first, i-1-mostBetween)
	for before := i - 1; before >= first && older != 0; before-- {
		b.decodeAgain(&inst, &b.instrs[before])
		older &^= inst.FlagEffects().Sets
	}
	return older == 0
}

// flagsLiveAt reports whether the flags that a dispatch starts with may be read.
func (b *builder) flagsLiveAt(d *dispatch) bool {
	for i := d.load; i != d.jump; i = b.onlySuccessor(i) {
		if reads, replaces := b.uses(i); (reads|replaces)&liveFlags != 0 {
			return reads&liveFlags != 0
		}
	}
	return b.tableBlock(d.Table).live&liveFlags != 0 || b.casesReadFlags(b.instrs[d.jump].addr)
}

// flagUse is what an instruction itself does with the status flags, as far as their liveness goes.
type flagUse uint8

const (
	unknownFlagUse flagUse = iota
	keepsFlags             // or some of them
	readsFlags
	replacesFlags // without reading any
)

func flagUseIn(inst *decode.Inst) flagUse {
	switch effects := inst.FlagEffects(); {
	case effects.Reads != 0:
		return readsFlags
	case effects.Replaces:
		return replacesFlags
	}
	return keepsFlags
}

// flagUseOf returns what an instruction does with the flags. Most are spelled like one that was asked about lately.
func (b *builder) flagUseOf(in *instr) flagUse {
	if in.flags != unknownFlagUse {
		return in.flags
	}
	code := b.Image.From(in.addr)
	use, known := b.recentFlagUses.find(spelling(code, in.len))
	if !known {
		var inst decode.Inst
		inst.Decode(b.Arch, code)
		*use = flagUseIn(&inst)
	}
	in.flags = *use
	return in.flags
}
