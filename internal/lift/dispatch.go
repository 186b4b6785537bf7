package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
)

// dispatch is a read of a jump table, with the way from it to the jump.
type dispatch struct {
	Dispatch
	load, jump int32 // instructions, which are the same for a jump through memory
	key        tableKey
}

// maxDistance bounds the instructions between a table's load and its jump. Schedulers put a few there.
const maxDistance = 48

// reviseDispatches finds the dispatches that the present graph proves, and reports whether they differ from
// those that it was built with. A load whose proof fails once is never tried again, so the rounds end.
func (b *builder) reviseDispatches(mayAdd bool) (changed bool) {
	old := map[int32]dispatch{}
	for _, d := range b.dispatches {
		old[d.load] = d
	}
	oldTables := len(b.tables)
	b.clearDispatches()
	for i, state := range b.findConstants() {
		bl := b.blocks[i]
		if !slices.ContainsFunc(b.instrs[bl.first:bl.end], func(in instr) bool { return in.Has(isa.ScalesIndex) }) {
			continue
		}
		for load := bl.first; load < bl.end; load++ {
			before, known := old[load]
			d, ok := b.recognise(load, state)
			if ok = ok && !b.rejected[load] && (known && before.key == d.key || !known && mayAdd) && b.adopt(&d); known && !ok {
				b.reject(load)
			}
			changed = changed || ok != known || ok && (d.Guarded != before.Guarded || d.Table != before.Table)
			b.step(&state, &b.instrs[load])
		}
	}
	for _, t := range b.tables {
		for _, target := range t.targets {
			b.lead(b.at(target))
		}
	}
	return changed || len(b.tables) != oldTables
}

func (b *builder) clearDispatches() {
	b.dispatches, b.tables = b.dispatches[:0], b.tables[:0]
	if len(b.tableIndexes) > 0 {
		b.tableIndexes = map[tableKey]int32{}
	}
}

func (b *builder) reject(load int32) {
	if b.rejected == nil {
		b.rejected = map[int32]bool{}
	}
	b.rejected[load] = true
}

// rejectFlagReaders gives up the dispatches where the copy would change flags that are read later.
// Those from adding an offset to its origin do not count: they mean nothing in the original either.
func (b *builder) rejectFlagReaders() (changed bool) {
	var kept []dispatch
	for _, d := range b.dispatches {
		if (d.Guarded || d.Narrowed) && b.flagsLiveAt(&d) {
			b.reject(d.load)
		} else {
			kept = append(kept, d)
		}
	}
	changed, b.dispatches = len(kept) != len(b.dispatches), kept
	return changed
}

// straightOn returns the only instruction that can follow instruction i, or -1.
func (b *builder) straightOn(i int32) int32 {
	switch in := &b.instrs[i]; {
	case in.flow == isa.Jump:
		return b.at(in.target)
	case in.flow != isa.Next || in.endsPart:
		return -1
	}
	return i + 1
}

// recognise reports whether an instruction reads a table at a proved address, and its value serves a jump and nothing else.
func (b *builder) recognise(load int32, state constants) (d dispatch, ok bool) {
	in := &b.instrs[load]
	op := in.Operation()
	mem := op.Mem
	isOffset := op.Op == isa.LoadSigned32 && mem.Scale == 4
	if !isOffset && (op.Op != isa.Load64 && op.Op != isa.JumpMem || mem.Scale != 8) || mem.Base == mem.Index {
		return d, false
	}
	base := uint64(state[mem.Base])
	if base == 0 && (mem.Base != isa.NoReg || b.Image.Movable()) {
		return d, false
	}
	d = dispatch{
		Dispatch: Dispatch{Addr: in.addr, Load: op, Base: base, Narrowed: !isOffset && b.Image.Movable()},
		load:     load, jump: load,
		key: tableKey{addr: base + uint64(int64(mem.Disp)), pointer: op.Dst, offset: isa.NoReg, index: isa.NoReg},
	}
	if isOffset {
		d.key.pointer, d.key.offset = isa.NoReg, op.Dst
	}
	if d.Narrowed {
		d.key.narrow = base
	}
	if d.SpendsIndex() {
		d.key.index = mem.Index
	}
	if op.Op == isa.JumpMem {
		d.Untracked = in.Has(isa.Untracked)
		return d, true
	}
	b.step(&state, in)
	ok = b.followValue(&d, state)
	return d, ok
}

// followValue follows a loaded entry along the straight way to its jump.
func (b *builder) followValue(d *dispatch, state constants) bool {
	key := &d.key
	i := b.straightOn(d.load)
	for n := 0; i >= 0 && n < maxDistance; i, n = b.straightOn(i), n+1 {
		in := &b.instrs[i]
		op, effects := in.Operation(), in.Effects()
		if op.Op == isa.JumpReg {
			d.jump = i
			return op.Src == key.pointer
		}
		if origin := b.addedTo(key.offset, op, &state); origin != 0 && key.pointer == isa.NoReg {
			if key.origin, key.pointer = origin, op.Dst; op.Dst == key.offset {
				key.offset = isa.NoReg
			}
		} else {
			for _, r := range []*isa.Reg{&key.offset, &key.index} {
				if effects.Replaces.Has(*r) && key.pointer != isa.NoReg {
					*r = isa.NoReg
				}
			}
			if (effects.Reads|effects.Writes)&(key.pointer.Set()|key.offset.Set()|key.index.Set()) != 0 {
				return false
			}
		}
		b.step(&state, in)
	}
	return false
}

// addedTo returns the address that an operation adds to r, or zero.
func (b *builder) addedTo(r isa.Reg, op isa.Operation, state *constants) uint64 {
	x, other, constant, ok := op.Sum()
	if other == r {
		x, other = other, x
	}
	switch {
	case !ok || r == isa.NoReg || x != r || other == r:
	case other != isa.NoReg && constant == 0:
		return uint64(state[other])
	case other == isa.NoReg && constant > 0 && !b.Image.Movable():
		return uint64(constant)
	}
	return 0
}

// adopt gives a dispatch its table, unless that has no entry within the function.
func (b *builder) adopt(d *dispatch) bool {
	if n := len(b.dispatches); n > 0 && b.instrs[b.dispatches[n-1].load].block == b.instrs[d.load].block {
		return false
	}
	index := b.tableFor(d.key)
	if index < 0 {
		return false
	}
	d.Table = index
	d.Guarded = b.indexLimit(d) > uint64(len(b.tables[index].targets))
	b.dispatches = append(b.dispatches, *d)
	return true
}

// indexLimit returns a number that a mask in the load's own block keeps the index below.
// No call may come between them: the copy may have the callee's branches in its place, and then a longer proof.
func (b *builder) indexLimit(d *dispatch) uint64 {
	for i := d.load - 1; i >= b.blocks[b.instrs[d.load].block].first; i-- {
		if in := &b.instrs[i]; in.isCall() || in.Effects().Writes.Has(d.Load.Mem.Index) {
			if op := in.Operation(); op.Op == isa.Mask {
				return uint64(op.Imm) + 1
			}
			break
		}
	}
	return maxEntries + 1
}

// markResolvedJumps marks the indirect jumps that get every value from a private table.
func (b *builder) markResolvedJumps() {
	for _, d := range b.dispatches {
		if jump := &b.instrs[d.jump]; b.instrs[d.load].block == jump.block {
			jump.resolved = true
		}
	}
}
