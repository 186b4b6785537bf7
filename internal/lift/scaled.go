package lift

import (
	"math/bits"
	"sort"

	"github.com/temper-opt/temper/internal/isa"
)

// This file has what only the dispatches of an architecture with pages need. Their entries may be narrow and scaled,
// and their loads have no displacement that could lead to a private table.

// entryForm says how an entry of a table of offsets becomes a distance. The zero form is four signed bytes.
type entryForm struct {
	unsignedSize uint8         // of an entry that is loaded with zeros above it
	extension    isa.Extension // by the sum
	shift        uint8
}

func formLoadedBy(op isa.Op) entryForm {
	switch op {
	case isa.Load8:
		return entryForm{unsignedSize: 1}
	case isa.Load16:
		return entryForm{unsignedSize: 2}
	case isa.Load32:
		return entryForm{unsignedSize: 4}
	}
	return entryForm{}
}

func (k *tableKey) entrySize() uint64 {
	if k.form.unsignedSize != 0 {
		return uint64(k.form.unsignedSize)
	}
	return entrySize(k.origin)
}

// loadedAt returns what the load of an entry in a table of offsets puts in its register.
func (p *Program) loadedAt(key *tableKey, slot uint64) (loaded uint64, ok bool) {
	size := uint64(key.form.unsignedSize)
	if size == 0 {
		offset, ok := p.Image.ConstantOffset(slot)
		return uint64(offset), ok
	}
	if !p.Image.Constant(slot, size) || len(p.Image.RelocationsIn(slot&^(pointerSize-1), slot+size)) > 0 {
		return 0, false
	}
	for i, b := range p.Image.From(slot)[:size] {
		loaded |= uint64(b) << (8 * i)
	}
	return loaded, true
}

// targetAt is entryAt for a table of any form. isPlain says that a private entry for the same target would put the same
// value in the register.
func (p *Program) targetAt(key *tableKey, slot uint64) (target uint64, isPlain, ok bool) {
	if key.form == (entryForm{}) {
		target, ok = p.entryAt(slot, key.origin)
		return target, true, ok
	}
	loaded, ok := p.loadedAt(key, slot)
	offset := key.form.extension.Apply(loaded)
	return key.origin + offset<<key.form.shift, offset == loaded && offset == isa.Signed32.Apply(offset), ok
}

// addScaled completes a dispatch by a sum of its origin and its extended, scaled entry, if instruction i is one.
func (b *builder) addScaled(d *dispatch, i int32, state constants) bool {
	op, key := b.details[i].op, &d.key
	origin := state.of(op.Mem.Base)
	if op.Op != isa.LoadAddress || op.Mem.Index != key.offset || key.offset == isa.NoReg || origin == 0 {
		return false
	}
	if extension := op.Mem.Extension; extension != isa.Whole && extension != isa.Signed32 {
		if b.instrs[i].block != b.instrs[d.load].block { // another load may lead there too
			return false
		}
		d.NarrowSum = b.instrs[i].addr
	}
	key.form.extension, key.form.shift = op.Mem.Extension, uint8(bits.TrailingZeros8(op.Mem.Scale))
	key.addOrigin(origin, op.Dst)
	return true
}

// chooseScratch finds a register for the private table's address, and reports whether there is one.
func (b *builder) chooseScratch(d *dispatch) bool {
	dst, base := d.Load.Dst, d.Load.Mem.Base
	needsBase := d.Narrowed || dst != base && !b.replacesBase(d)
	switch {
	case dst != d.Load.Mem.Index && (dst != base || !d.Narrowed):
		d.Scratch = dst
	case b.spare() != 0 && needsBase:
		d.Scratch = b.spare().Lowest()
	default:
		d.Scratch, d.RestoresBase = base, needsBase
		return dst != base
	}
	return true
}

// replacesBase reports whether the base register gets another value on the way to the jump, before anything reads it.
func (b *builder) replacesBase(d *dispatch) bool {
	for i := b.onlySuccessor(d.load); i != d.jump; i = b.onlySuccessor(i) {
		if effects := b.details[i].effects; (effects.Reads | effects.Writes).Has(d.Load.Mem.Base) {
			return effects.Replaces.Has(d.Load.Mem.Base)
		}
	}
	return false
}

// mostGuarded is the largest number that an instruction can compare an index with.
const mostGuarded = 1<<12 - 1

// mostEntries returns how many entries a dispatch can reach. Nearly any byte would pass for a narrow entry, so such a
// table seldom shows its own end.
func (b *builder) mostEntries(d *dispatch) int32 {
	if !b.Arch.HasPages {
		return maxEntries
	}
	return int32(1 + sort.Search(mostGuarded-1, func(n int) bool { return b.indexIsBelow(d, n+1) }))
}
