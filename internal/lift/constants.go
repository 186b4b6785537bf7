package lift

import (
	"math/bits"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// constants holds for each register the address in this file that it surely has, or zero.
type constants [isa.NoReg + 1]uint32

func (c *constants) forget(regs isa.Regs) {
	for ; regs != 0; regs &= regs - 1 {
		c[bits.TrailingZeros32(uint32(regs))] = 0
	}
}

// meet keeps what c and other agree on, and reports whether c changed.
func (c *constants) meet(other *constants) (changed bool) {
	for r := range c {
		if c[r] != other[r] && c[r] != 0 {
			c[r], changed = 0, true
		}
	}
	return changed
}

// step applies an instruction to c.
func (b *builder) step(c *constants, in *instr) {
	var value uint64
	op := in.Operation()
	switch {
	case op.Op == isa.LoadAddress && in.PCRelative():
		value = in.Target(in.addr)
	case op.Op == isa.MoveImm && !b.Image.Movable():
		value = uint64(op.Imm)
	case op.Op == isa.Move:
		value = uint64(c[op.Src])
	}
	if c.forget(in.Effects().Writes); value != 0 && value < elfimage.AddressLimit {
		c[op.Dst] = uint32(value)
	}
}

// findConstants returns what holds at the start of each block. Nothing holds in those that are not reached.
func (b *builder) findConstants() []constants {
	starts := make([]constants, len(b.blocks))
	seen, queued := make([]bool, len(b.blocks)), make([]bool, len(b.blocks))
	var queue []int32
	flow := func(to int32, c *constants) {
		if to == Outside || seen[to] && !starts[to].meet(c) {
			return
		}
		if !seen[to] {
			seen[to], starts[to] = true, *c
		}
		if !queued[to] {
			queued[to], queue = true, append(queue, to)
		}
	}
	for _, entry := range b.entries {
		flow(b.instrs[entry].block, &constants{})
	}
	for ; len(queue) > 0; queue = queue[1:] {
		bl, state := &b.blocks[queue[0]], starts[queue[0]]
		queued[queue[0]] = false
		throughout := state // an exception may come from anywhere in the block
		for i := bl.first; i < bl.end; i++ {
			b.step(&state, &b.instrs[i])
			throughout.meet(&state)
		}
		throughout.forget(b.Arch.CallerSaved)
		for _, l := range b.out(bl) {
			if l.kind == Land {
				flow(l.to, &throughout)
			} else {
				flow(l.to, &state)
			}
		}
	}
	return starts
}
