package lift

import (
	"cmp"

	"github.com/temper-opt/temper/internal/isa"
)

// An address takes two instructions to form, so GCC keeps that of a table in the frame when an interpreter's loop has
// no register left. Nothing proves what a frame holds. So the copy compares the base with a guess before each load.

// guessBase returns the address that the function stores in the word of its frame from which a load's base comes, or
// zero.
func (b *builder) guessBase(load int32) uint64 {
	base := b.details[load].op.Mem.Base
	for i := load - 1; i >= max(load-maxDistance, 0); i-- {
		if b.details[i].effects.Writes.Has(base) {
			word, isInFrame := b.frameWord(i, base)
			if !isInFrame {
				return 0
			}
			return b.spilledAddresses()[word]
		}
	}
	return 0
}

// frameWord returns the word of the frame to or from which instruction i moves a register.
func (b *builder) frameWord(i int32, r isa.Reg) (word isa.Memory, ok bool) {
	a, ok := b.details[i].Access()
	if a.Regs[1] == r {
		a.Mem.Disp += pointerSize
	}
	isInFrame := a.Mem.Base == b.Arch.StackPointer || a.Mem.Base == b.Arch.FramePointer
	return a.Mem, ok && isInFrame && a.Size == pointerSize && a.Mem.Index == isa.NoReg
}

// spilledAddresses returns, for some words of the frame, the first address of constant data that is stored there.
func (b *builder) spilledAddresses() map[isa.Memory]uint64 {
	if b.spilled != nil {
		return b.spilled
	}
	b.spilled = map[isa.Memory]uint64{}
	for _, index := range b.reached {
		var space constantSpace
		state := space.copyOf(b.constants.atStart(index))
		for i := b.blocks[index].first; i < b.blocks[index].end; i++ {
			b.noteSpills(i, state)
			b.applyToConstants(state, i)
		}
	}
	return b.spilled
}

func (b *builder) noteSpills(i int32, state constants) {
	a, _ := b.details[i].Access()
	if !a.IsStore {
		return
	}
	for _, r := range a.Regs {
		addr := state.of(r)
		word, isInFrame := b.frameWord(i, r)
		if isInFrame && b.spilled[word] == 0 && addr%isa.RefPageSize != 0 && b.Image.Constant(addr, 1) {
			b.spilled[word] = addr
		}
	}
}

// chooseComparand finds a register for the guess, which is dead in the original too, and reports whether there is one.
func (b *builder) chooseComparand(d *dispatch) bool {
	var free, read isa.Regs
	for i := d.load; i != d.jump; i = b.onlySuccessor(i) {
		read |= b.details[i].effects.Reads
		free |= b.details[i].effects.Replaces &^ read
	}
	d.Comparand = cmp.Or(free&b.Arch.CallerSaved, b.spare()).Lowest()
	return d.Comparand != isa.NoReg
}
