package lift

import (
	"encoding/binary"
	"slices"
)

// A program that holds an address inside a function may compare it with a pc, as for restartable sequences,
// cancellation ranges, fault handlers, frame tables and hardened returns. In a copy that comparison would fail.
// So the function is left alone, unless the address is shown to serve the function's own jumps.

// label is an inner address that a function with indirect jumps forms itself, or that is in a table which it refers to.
type label struct {
	addr  uint64
	table uint64 // zero for an operand
}

// skipReferenced skips the functions whose inner addresses are held, and returns the labels that only a graph can clear.
func (p *Program) skipReferenced() map[*Function][]label {
	labelled := map[*Function][]label{}
	for i := range p.parts {
		from := &p.parts[i]
		for _, ref := range from.references {
			switch pt := p.judgeReference(ref, from.function); {
			case pt == nil:
			case pt.function == from.function:
				f := &p.Functions[pt.function]
				labelled[f] = append(labelled[f], label{addr: uint64(ref.target)})
			default:
				pt.skipFor(LookedUpByPC)
			}
		}
	}
	for _, ref := range p.stray {
		if pt := p.judgeReference(ref, several); pt != nil {
			pt.skipFor(LookedUpByPC)
		}
	}
	lastSlots := map[*Function]uint64{}
	for _, ref := range p.held {
		pt := p.judgeReference(ref, nobody)
		if pt == nil || pt.goFunc != nil {
			continue
		}
		f := &p.Functions[pt.function]
		table, indexed := p.tableOf(f, uint64(ref.slot), lastSlots[f])
		if table == 0 {
			pt.skipFor(LookedUpByPC)
			continue
		}
		lastSlots[f] = uint64(ref.slot)
		if !indexed {
			labelled[f] = append(labelled[f], label{uint64(ref.target), table})
		}
	}
	return labelled
}

// judgeReference skips a part that a reference shows to be unsafe, whoever holds it.
// It returns the part if the reference leads to an inner instruction of a function that jumps indirectly.
func (p *Program) judgeReference(ref reference, from int32) *part {
	target := uint64(ref.target)
	if ref.touches {
		p.skipAt(target, DataInCode)
		return nil
	}
	pt := p.partBefore(target)
	switch {
	case pt == nil, target > pt.end, pt.skip != Eligible:
	case target == pt.end:
		startsCode := p.starts.has(target) || p.startsSection(target)
		if from != nobody && !ref.guessed && !startsCode && from != pt.function {
			pt.skipFor(LookedUpByPC)
		}
	case !p.starts.has(target):
		if !ref.guessed {
			pt.skipFor(DataInCode)
		}
	case p.jumpsIndirectly(&p.Functions[pt.function]):
		return pt
	default:
		pt.skipFor(LookedUpByPC)
	}
	return nil
}

// tableOf returns the address of the function's table that a slot belongs to, or zero, and whether one instruction
// indexes that table. earlier is the last slot that was found to be in one of its tables.
func (p *Program) tableOf(f *Function, slot, earlier uint64) (table uint64, indexed bool) {
	for _, index := range f.parts {
		pt := &p.parts[index]
		if n, _ := slices.BinarySearch(pt.data, uint32(slot+1)); n > 0 && uint64(pt.data[n-1]) > table {
			table = uint64(pt.data[n-1])
			_, indexed = slices.BinarySearch(pt.indexed, pt.data[n-1])
		}
	}
	const bias = 8 * 8 // a compiler may fold the lowest index into the address
	for at := slot - 8; table != 0 && at >= max(table+bias, earlier); at -= 8 {
		if !p.mayBeEntry(at) {
			return 0, false
		}
	}
	return table, indexed
}

// mayBeEntry reports whether a word is empty or points at code.
func (p *Program) mayBeEntry(slot uint64) bool {
	if target, ok := p.Image.Pointer(slot); ok && target != 0 {
		return p.touchesCode(target)
	}
	word := p.Image.From(slot)
	return len(word) >= 8 && binary.LittleEndian.Uint64(word) == 0 && len(p.Image.RelocationsIn(slot, slot+8)) == 0
}

// jumpsTo reports whether a label is shown to be for the function's indirect jumps, and not for a pc to be compared with.
func (b *builder) jumpsTo(g *Graph, l label) bool {
	if l.table != 0 && slices.ContainsFunc(b.tables, func(t table) bool { return t.addr == l.table }) {
		return true
	}
	before := b.runsInto(l.addr)
	if last := &b.instrs[max(b.at(l.addr)-1, 0)]; last.isCall() && (l.table == 0 || last == before) {
		return false // a return address
	}
	if l.table == 0 && slices.ContainsFunc(b.tables, func(t table) bool { return t.isMadeFrom(l.addr) }) {
		return true
	}
	// An unresolved jump may go to any label. But one that the code forms and runs into is likelier to mark a place.
	return (l.table != 0 || before == nil) && slices.ContainsFunc(g.Edges, func(e Edge) bool { return e.Kind == Leak })
}

// isMadeFrom reports whether the source names an address in the table: as an entry, or as what the entries count from.
func (t *table) isMadeFrom(addr uint64) bool {
	return t.origin == addr || t.origin != t.addr && slices.Contains(t.targets, addr)
}

// runsInto returns the instruction, other than padding, from which control falls to addr, or nil.
func (b *builder) runsInto(addr uint64) *instr {
	for i := b.at(addr) - 1; i >= 0 && !b.instrs[i].endsPart; i-- {
		if in := &b.instrs[i]; !in.IsNop() {
			if in.flow.Continues() {
				return in
			}
			break
		}
	}
	return nil
}
