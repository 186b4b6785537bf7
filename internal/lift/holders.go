package lift

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// In a position-independent file, the relocations list every word that starts out with an address. If nothing else
// holds an address in code, those words can all be aimed at the copy together, and pointers compare as they did.
// An address with any other holder, such as an instruction or an exported symbol, is frozen.

// ReaimableSlots yields the words that may be aimed at a copy, each with the old address that it holds.
// All the words with one address must be changed, or none.
func (p *Program) ReaimableSlots(yield func(slot, addr uint64) bool) {
	for _, ref := range p.dataReferences {
		if p.reaimable.has(uint64(ref.target)) && !yield(uint64(ref.slot), uint64(ref.target)) {
			return
		}
	}
}

// knowsAllHolders reports whether the file is of a kind in which the survey finds every holder of an address.
func (p *Program) knowsAllHolders() bool { return p.Image.Movable() && p.Go == nil }

// isPlainSlot reports whether a word is ordinary data that only a relative relocation writes.
// The arrays of constructors and destructors are not: they run once, and tools read them.
func (p *Program) isPlainSlot(slot uint64) bool {
	_, isRelative := p.Image.Pointer(slot)
	s := p.Image.SectionAt(slot)
	isData := s != nil && holdsProgramData(s) && elf.SectionType(s.Type) == elf.SHT_PROGBITS
	return isRelative && isData && slot%pointerSize == 0
}

// freezeHiddenHolders freezes the addresses whose holders are neither instructions nor symbols nor plain relocations.
func (p *Program) freezeHiddenHolders() {
	if !p.knowsAllHolders() {
		return
	}
	for i := range p.Frames.CIEs {
		slot := p.Frames.CIEs[i].Personality
		routine, _ := p.Image.Pointer(slot)
		p.frozen.add(slot)
		p.frozen.add(routine)
	}
	for i := range p.Image.Sections {
		if s := &p.Image.Sections[i]; holdsProgramData(s) {
			p.freezeDistances(s)
		}
	}
	for _, s := range p.code {
		p.freezeDistancesFromGOT(p.Image.Content(s))
	}
}

// freezeDistancesFromGOT freezes what any 8 bytes of code lead to from the GOT, as in the large code model.
func (p *Program) freezeDistancesFromGOT(code []byte) {
	bases := p.Image.GOTBases()
	for at := 0; at+pointerSize <= len(code); at++ {
		distance := int64(binary.LittleEndian.Uint64(code[at:]))
		if distance != int64(int32(distance)) {
			continue
		}
		for _, base := range bases {
			if addr := base + uint64(distance); p.pointers.has(addr) {
				p.frozen.add(addr)
			}
		}
	}
}

// freezeDistances freezes what the 32-bit words of a section lead to, counted from the word itself, or from the start
// of a table whose entries all lead to functions so.
func (p *Program) freezeDistances(s *elfimage.Section) {
	const size = 4
	data := p.Image.Content(s)
	var tables []uint64 // that the word may belong to
	for at := -s.Addr % size; at+size <= uint64(len(data)); at += size {
		here := s.Addr + at
		distance := uint64(int32(binary.LittleEndian.Uint32(data[at:])))
		if distance == 0 {
			continue
		}
		if p.pointers.has(here + distance) {
			p.frozen.add(here + distance)
		}
		if p.targets.has(here) {
			tables = append(tables, here)
		}
		tables = slices.DeleteFunc(tables, func(table uint64) bool {
			return p.PartStart(table+distance) != table+distance
		})
		for _, table := range tables {
			p.frozen.add(table + distance)
		}
	}
}

// findReaimableEntries finds the functions whose pointers may be aimed at their copies.
func (p *Program) findReaimableEntries() {
	const mostAlignment = 64 // more would waste room among the copies
	if !p.knowsAllHolders() {
		return
	}
	for i := range p.Functions {
		f := &p.Functions[i]
		if f.Skip != Eligible || !p.pointers.has(f.Addr) || p.frozen.has(f.Addr) || p.parts[f.parts[0]].midFrame {
			continue
		}
		// A section is aligned as strictly as any of its functions asked to be.
		alignment := min(f.Addr&-f.Addr, max(p.codeSection(f.Addr).Addralign, 1))
		if alignment <= mostAlignment && !p.hasPrefix(f.Addr) {
			f.PointerAlignment = uint8(alignment)
			p.reaimable.add(f.Addr)
		}
	}
}

// hasPrefix reports whether anything but padding lies between a function and the one before it. Checks of control flow
// and sanitizers keep a function's type there, and read it through the pointer.
func (p *Program) hasPrefix(entry uint64) bool {
	addr := p.codeSection(entry).Addr
	if before := p.partBefore(entry); before != nil {
		addr = max(addr, before.end)
	}
	var in decode.Inst
	for addr < entry {
		if !in.Decode(p.Arch, p.Image.From(addr)) || !in.IsPadding() {
			return true
		}
		addr += uint64(in.Len)
	}
	return addr != entry
}
