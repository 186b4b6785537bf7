package lift

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
)

// tableKey holds all that two dispatches must agree on to share a private table.
type tableKey struct {
	addr    uint64
	origin  uint64 // what the old entries count from; zero when they are addresses
	narrow  uint64 // what the private entries count from, when the old ones are addresses that the loader relocates
	form    entryForm
	entries int32 // the most that are read
	// At the jump, these registers differ from the original's: they hold the target, the entry and the spent index.
	pointer, offset, index isa.Reg
}

// registers returns those that differ from the original's.
func (k *tableKey) registers() isa.Regs { return k.pointer.Set() | k.offset.Set() | k.index.Set() }

// addOrigin records that the entry's sum with its origin, which is the target, is put in a register.
func (k *tableKey) addOrigin(origin uint64, sum isa.Reg) {
	k.origin = origin
	k.pointer = sum
	if sum == k.offset {
		k.offset = isa.NoReg
	}
}

// release records that registers get values of their own. Until the target is known, the entry is still needed.
func (k *tableKey) release(replaced isa.Regs) {
	if k.pointer == isa.NoReg {
		return
	}
	if replaced.Has(k.offset) {
		k.offset = isa.NoReg
	}
	if replaced.Has(k.index) {
		k.index = isa.NoReg
	}
}

type table struct {
	tableKey
	targets []uint64
}

const maxEntries = 1 << 16

// tableFor returns the index of the table with this key, and reads it if it is new.
// It returns -1 if the table has no entry within the function.
func (b *builder) tableFor(key tableKey) int32 {
	index, known := b.tableIndexes[key]
	if !known {
		index = -1
		if b.leadsInside(key) {
			index = int32(len(b.tables))
			b.tables = append(b.tables, table{key, b.readTargets(key)})
		}
		b.tableIndexes[key] = index
	}
	return index
}

// entry returns where a slot leads, if it looks like one of the table's. No length is stored, and none is needed for
// safety: a private entry means what the old one does, and an index beyond the last goes to the original.
// ends says that the function uses the slot's address, so that it probably starts another table.
func (b *builder) entry(key tableKey, slot uint64) (target uint64, ends, ok bool) {
	target, isPlain, ok := b.targetAt(&key, slot)
	if !ok {
		return 0, false, false
	}
	mayStartAnother := slot != key.addr && b.targets.has(slot)
	leadsOut := b.instrAt(target) < 0
	if leadsOut && (mayStartAnother || !isPlain || key.index != isa.NoReg || !b.isForeignCase(target)) {
		return 0, false, false
	}
	return target, mayStartAnother && (key.entrySize() < offsetSize || b.refersTo(slot)), true
}

func (b *builder) readTargets(key tableKey) (targets []uint64) {
	for slot := key.addr; len(targets) < int(key.entries); slot += key.entrySize() {
		target, ends, ok := b.entry(key, slot)
		if !ok || ends {
			break
		}
		targets = append(targets, target)
	}
	return targets
}

// leadsInside reports whether some entry of a table leads into the function, past its start.
func (b *builder) leadsInside(key tableKey) bool {
	first := uint64(0)
	if key.index == isa.NoReg && key.form == (entryForm{}) {
		first = b.countCallees(key.addr, key.origin)
	}
	for i := first; i < uint64(key.entries); i++ {
		target, ends, ok := b.entry(key, key.addr+i*key.entrySize())
		if !ok || ends {
			break
		}
		if b.instrAt(target) > 0 {
			return true
		}
	}
	return false
}

// countCallees returns how many of a table's first entries are the starts of functions. An interpreter that is made of
// tail calls reads one such table in each of its functions, so the number is kept.
func (b *builder) countCallees(addr, origin uint64) uint64 {
	count, known := b.calleeCounts[tableStart{addr, origin}]
	for ; !known && count < maxEntries; count++ {
		slot := addr + count*entrySize(origin)
		target, ok := b.entryAt(slot, origin)
		f := b.FunctionAt(target)
		isCallee := ok && f != nil && f.Addr == target
		if !isCallee || count > 0 && b.targets.has(slot) {
			break
		}
	}
	if count > 0 {
		b.calleeCounts[tableStart{addr, origin}] = count
	}
	return count
}

// tablesMayLeadTo reports whether a table has such an entry, or would have if it went on past what seems to be its end.
func (b *builder) tablesMayLeadTo(wanted func(target uint64) bool) bool {
	// Tables that lie in a row run on over the same slots.
	type reading struct {
		slot, origin uint64
		spendsIndex  bool
	}
	seen := map[reading]bool{}
	for _, t := range b.tables {
		if slices.ContainsFunc(t.targets, wanted) {
			return true
		}
		size := t.entrySize()
		r := reading{slot: t.addr + uint64(len(t.targets))*size, origin: t.origin, spendsIndex: t.index != isa.NoReg}
		for ; !seen[r]; r.slot += size {
			seen[r] = true
			target, _, ok := b.entry(t.tableKey, r.slot)
			if !ok {
				break
			}
			if wanted(target) {
				return true
			}
		}
	}
	return false
}

// isForeignCase reports whether a switch may lead to an address outside its function: compilers aim unreachable
// cases at the function's end or at an empty cold part, and a cold part may not be known as the function's.
func (b *builder) isForeignCase(target uint64) bool {
	if pt := b.partBefore(target); pt != nil {
		mayBeCold := pt.contains(target) && !b.called.has(pt.start)
		if pt.end == target || mayBeCold && b.starts.has(target) {
			return true
		}
	}
	i := b.findPart(target)
	return i >= 0 && b.parts[i].start == target
}

// refersTo reports whether the function has addr as an operand.
func (b *builder) refersTo(addr uint64) bool {
	if len(b.operands) == 0 {
		b.listOperands()
	}
	_, found := slices.BinarySearch(b.operands, addr)
	return found
}

func (b *builder) listOperands() {
	b.operands = append(b.operands, 0) // so that a function with none is not listed again
	add := func(n uint64) {
		if b.targets.has(n) { // no other address is asked about
			b.operands = append(b.operands, n)
		}
	}
	for i := range b.details {
		in := &b.details[i]
		if in.PCRelative() && in.Ref.Kind != isa.Page21 {
			add(in.Target(b.instrs[i].addr))
		}
		if !b.Image.Movable() {
			add(uint64(in.Disp))
			add(uint64(in.Imm))
		}
	}
	for i := 0; i < len(b.function.parts) && b.Arch.HasPages; i++ {
		for _, addr := range b.parts[b.function.parts[i]].data {
			add(uint64(addr))
		}
	}
	slices.Sort(b.operands)
}
