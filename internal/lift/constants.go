package lift

import (
	"math/bits"

	"github.com/temper-opt/temper/internal/base/reuse"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// constants holds for each register the address in this file that it surely has, or zero.
type constants []uint32

// firstPage stands for the page at address zero, which is itself no address in the file.
const firstPage = elfimage.AddressLimit - 1

// of returns what a register holds, which is nothing for NoReg.
func (c constants) of(r isa.Reg) uint64 {
	if int(r) < len(c) && c[r] != firstPage {
		return uint64(c[r])
	}
	return 0
}

func (c constants) forget(regs isa.Regs) {
	for ; regs != 0; regs &= regs - 1 {
		c[bits.TrailingZeros32(uint32(regs))] = 0
	}
}

// meet keeps what c and other agree on, and reports whether c changed.
func (c constants) meet(other constants) (changed bool) {
	for r := range c {
		if c[r] != other[r] && c[r] != 0 {
			c[r] = 0
			changed = true
		}
	}
	return changed
}

// constantSpace is room for the constants of any architecture, so that a working copy needs no allocation.
type constantSpace [isa.NoReg]uint32

// copyOf returns a copy of c that lives in s.
func (s *constantSpace) copyOf(c constants) constants { return s[:copy(s[:], c)] }

// applyToConstants changes c as instruction i does.
func (b *builder) applyToConstants(c constants, i int32) {
	d := &b.details[i]
	var value uint64
	switch {
	case d.op.Op == isa.LoadAddress && d.PCRelative():
		value = d.Target(b.instrs[i].addr)
		if value == 0 && b.Arch.HasPages {
			value = firstPage
		}
	case d.op.Op == isa.LoadAddress && b.Arch.HasPages && d.op.Mem.Index == isa.NoReg && c[d.op.Mem.Base] != 0:
		value = c.of(d.op.Mem.Base) + uint64(d.op.Mem.Disp)
	case d.op.Op == isa.MoveImm && !b.Image.Movable() && !b.Arch.HasPages:
		value = uint64(d.op.Imm)
	case d.op.Op == isa.Move:
		value = uint64(c[d.op.Src])
	}
	c.forget(d.effects.Writes)
	if value != 0 && value < elfimage.AddressLimit {
		c[d.op.Dst] = uint32(value)
	}
}

// constantSolver holds the constants at the start of each block, and is reused.
type constantSolver struct {
	registers    int
	values       []uint32 // by block, and then by register
	seen, queued []bool   // by block
	queue        []int32
}

func (s *constantSolver) reset(blocks int) {
	s.values = reuse.Zeroed(s.values, blocks*s.registers)
	s.seen = reuse.Zeroed(s.seen, blocks)
	s.queued = reuse.Zeroed(s.queued, blocks)
	s.queue = s.queue[:0]
}

// atStart returns what holds at the start of a block.
func (s *constantSolver) atStart(block int32) constants {
	return s.values[int(block)*s.registers:][:s.registers]
}

// pass hands c on to a block, and queues the block if that changes what holds there.
func (s *constantSolver) pass(c constants, to int32) {
	if to == Outside {
		return
	}
	changed := true
	if s.seen[to] {
		changed = s.atStart(to).meet(c)
	} else {
		s.seen[to] = true
		copy(s.atStart(to), c)
	}
	if changed && !s.queued[to] {
		s.queued[to] = true
		s.queue = append(s.queue, to)
	}
}

// findConstants finds what holds at the start of each block. Nothing holds in those that are not reached.
func (b *builder) findConstants() {
	s := &b.constants
	s.reset(len(b.blocks))
	var nothing constantSpace
	for _, entry := range b.entries {
		s.pass(nothing[:s.registers], b.instrs[entry].block)
	}
	for n := 0; n < len(s.queue); n++ {
		s.queued[s.queue[n]] = false
		b.passConstantsOn(s.queue[n])
	}
}

// passConstantsOn takes the constants through a block, and hands them to the blocks that it leads to.
func (b *builder) passConstantsOn(index int32) {
	bl, s := &b.blocks[index], &b.constants
	var spaces [2]constantSpace
	state := spaces[0].copyOf(s.atStart(index))
	var throughout constants // an exception may come from anywhere in the block
	if len(b.sites) > 0 {
		throughout = spaces[1].copyOf(state)
	}
	for i := bl.first; i < bl.end; i++ {
		b.applyToConstants(state, i)
		throughout.meet(state)
	}
	for _, l := range b.out(bl) {
		if l.kind == Land {
			throughout.forget(b.Arch.CallerSaved)
			s.pass(throughout, l.to)
		} else {
			s.pass(state, l.to)
		}
	}
}
