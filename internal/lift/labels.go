package lift

import (
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
)

// A program that holds an address inside a function may compare it with a pc, as for restartable sequences,
// cancellation ranges, fault handlers, frame tables and hardened returns. In a copy that comparison would fail.
// So the function is left alone, unless the address is shown to serve the function's own jumps.

// label is an inner address that a function with indirect jumps forms itself, or that is in a table which it refers to.
type label struct {
	addr  uint64
	table uint64 // zero for an operand
	slot  uint64 // the word of the table that holds it
}

// skipReferenced skips the functions whose inner addresses are held.
// It returns the labels that only a graph can clear.
func (p *Program) skipReferenced() map[*Function][]label {
	labelled := map[*Function][]label{}
	for i := range p.parts {
		from := &p.parts[i]
		for _, ref := range from.references {
			pt := p.judgeReference(ref, from.function)
			switch {
			case pt == nil:
			case pt.function == from.function:
				f := &p.Functions[pt.function]
				labelled[f] = append(labelled[f], label{addr: uint64(ref.target)})
			default:
				pt.skipFor(LookedUpByPC)
			}
		}
	}
	for _, ref := range p.gapReferences {
		pt := p.judgeReference(ref, several)
		if pt != nil {
			pt.skipFor(LookedUpByPC)
		}
	}
	p.skipReferencedByData(labelled)
	return labelled
}

// skipReferencedByData skips the functions with an inner address in data that is none of their tables.
// It adds to labelled the addresses in tables that are not plainly indexed.
func (p *Program) skipReferencedByData(labelled map[*Function][]label) {
	finders := map[*Function]*tableFinder{}
	for _, ref := range p.dataReferences {
		pt := p.judgeReference(ref, none)
		if pt == nil || pt.goFunc != nil {
			continue
		}
		f := &p.Functions[pt.function]
		if finders[f] == nil {
			finders[f] = p.newTableFinder(f)
		}
		table, indexed := finders[f].tableOf(uint64(ref.slot))
		if table == 0 {
			pt.skipFor(LookedUpByPC)
			continue
		}
		if !indexed {
			labelled[f] = append(labelled[f], label{uint64(ref.target), table, uint64(ref.slot)})
		}
	}
}

// judgeReference skips a part that a reference shows to be unsafe, whoever holds it.
// from is the function that does, or none for data, or several for code outside any function.
// It returns the part if the reference leads to an inner instruction of a function that jumps indirectly.
func (p *Program) judgeReference(ref reference, from int32) *part {
	target := uint64(ref.target)
	if ref.accesses {
		p.skipAt(target, DataInCode)
		return nil
	}
	pt := p.partBefore(target)
	switch {
	case pt == nil, target > pt.end, pt.skip != Eligible:
	case target == pt.end:
		startsCode := p.starts.has(target) || p.startsSection(target)
		if from != none && !ref.mayBeNumber && !startsCode && from != pt.function {
			pt.skipFor(LookedUpByPC)
		}
	case !p.starts.has(target):
		if !ref.mayBeNumber {
			pt.skipFor(DataInCode)
		}
	case p.Functions[pt.function].jumpsIndirectly:
		return pt
	default:
		pt.skipFor(LookedUpByPC)
	}
	return nil
}

// tableFinder tells which of a function's tables each of some ascending slots belongs to.
type tableFinder struct {
	*Program
	data, indexed []uint32 // of all the function's parts
	lastSlot      uint64   // that was found to be in a table
}

func (p *Program) newTableFinder(f *Function) *tableFinder {
	t := &tableFinder{Program: p}
	for _, index := range f.parts {
		t.data = append(t.data, p.parts[index].data...)
		t.indexed = append(t.indexed, p.parts[index].indexed...)
	}
	slices.Sort(t.data)
	slices.Sort(t.indexed)
	return t
}

// tableOf returns the address of the table that a slot belongs to, or zero, and whether one instruction indexes it.
func (t *tableFinder) tableOf(slot uint64) (table uint64, indexed bool) {
	n, _ := slices.BinarySearch(t.data, uint32(slot+1))
	if n == 0 {
		return 0, false
	}
	table = uint64(t.data[n-1])
	const bias = 8 * pointerSize // a compiler may fold the lowest index into the address
	for at := slot - pointerSize; at >= max(table+bias, t.lastSlot); at -= pointerSize {
		if !t.mayBeEntry(at) {
			return 0, false
		}
	}
	t.lastSlot = slot
	_, indexed = slices.BinarySearch(t.indexed, uint32(table))
	return table, indexed
}

// mayBeEntry reports whether a word is empty or points at code.
func (p *Program) mayBeEntry(slot uint64) bool {
	if target, ok := p.Image.Pointer(slot); ok && target != 0 {
		return p.inCodeOrAtEnd(target)
	}
	word := p.Image.From(slot)
	isZero := len(word) >= pointerSize && binary.LittleEndian.Uint64(word) == 0
	return isZero && len(p.Image.RelocationsIn(slot, slot+pointerSize)) == 0
}

// jumpsToAll reports whether each label is shown to be for the function's indirect jumps, and not for a pc to be
// compared with.
func (b *builder) jumpsToAll(g *Graph, labels []label) bool {
	// named holds the addresses that the source of a table names: as entries, or as what the entries count from.
	isTable, named, isOrigin := map[uint64]bool{}, map[uint64]bool{}, map[uint64]bool{}
	for _, t := range b.tables {
		isTable[t.addr], named[t.origin] = true, true
		isOrigin[t.origin] = b.Arch.HasPages // there compilers count from a case, whatever precedes it
		if t.origin != t.addr {
			for _, target := range t.targets {
				named[target] = true
			}
		}
	}
	hasUnresolved := g.hasUnresolvedJump()
	jumpsTo := func(l label) bool {
		if b.Arch.HasPages && isTable[l.addr] {
			return false // data, although it decodes
		}
		if l.table != 0 && isTable[l.table] || l.table == 0 && isOrigin[l.addr] {
			return true
		}
		before := b.runsInto(l.addr)
		previous := &b.instrs[max(b.instrAt(l.addr)-1, 0)]
		if previous.isCall() && (l.table == 0 || previous == before) {
			return false // a return address
		}
		if l.table == 0 && named[l.addr] {
			return true
		}
		// An unresolved jump may go to any label.
		// But one that the code forms and runs into is likelier to mark a place.
		return (l.table != 0 || before == nil) && hasUnresolved
	}
	return !slices.ContainsFunc(labels, func(l label) bool { return !jumpsTo(l) })
}

func (g *Graph) hasUnresolvedJump() bool {
	return slices.ContainsFunc(g.Edges, func(e Edge) bool { return e.Kind == Unresolved })
}

// runsInto returns the instruction, other than padding, from which control falls to addr, or nil.
func (b *builder) runsInto(addr uint64) *instr {
	for i := b.instrAt(addr) - 1; i >= 0 && !b.instrs[i].endsPart; i-- {
		if in := &b.instrs[i]; in.role != isa.Nop {
			if in.flow.Continues() {
				return in
			}
			break
		}
	}
	return nil
}
