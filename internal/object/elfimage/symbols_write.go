package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

// symbolTable returns the old symbols with the new ones, locals first. A stripped file's table starts from its
// dynamic symbols, because perf reads only one of the two tables.
func (w *Writer) symbolTable(plan *headerPlan, newIndex []uint32) (symbols []Symbol, firstGlobal int) {
	old := w.img.Symbols
	stripped := len(old) == 0
	if stripped {
		old = w.img.DynSymbols
	}
	symbols = make([]Symbol, 1, len(old)+len(w.symbols)+2)
	var globals []Symbol
	for _, s := range old[min(1, len(old)):] {
		if stripped {
			s.Section = w.img.sectionIndexOf(&s)
		}
		s, stays := w.adjustSymbol(plan, newIndex, s)
		switch {
		case !stays, stripped && !s.IsFunction():
		case s.Local():
			symbols = append(symbols, s)
		default:
			globals = append(globals, s)
		}
	}
	// A nameless file symbol keeps the copies from being counted to the last source file.
	symbols = append(symbols, Symbol{Info: elf.ST_INFO(elf.STB_LOCAL, elf.STT_FILE), Section: elf.SHN_ABS})
	for _, s := range w.symbols {
		home := slices.IndexFunc(w.added, func(n *NewSection) bool { return s.Value-n.Addr < n.Size })
		s.Section = elf.SectionIndex(w.added[home].index)
		symbols = append(symbols, s)
	}
	return append(symbols, globals...), len(symbols)
}

// RepeatedSymbolBytes returns by how much any new version of a stripped file grows, since its symbol table repeats
// the dynamic symbols of functions.
func (img *Image) RepeatedSymbolBytes() (size uint64) {
	if len(img.Symbols) > 0 {
		return 0
	}
	for i := range img.DynSymbols {
		if s := &img.DynSymbols[i]; s.IsFunction() {
			size += symbolSize + uint64(len(s.Name)) + 1
		}
	}
	return size
}

// adjustSymbol returns an old symbol as the new file has it, and whether its section stays.
func (w *Writer) adjustSymbol(plan *headerPlan, newIndex []uint32, s Symbol) (_ Symbol, stays bool) {
	if to, moved := w.moved[s.Name]; moved {
		s.Section = elf.SectionIndex(to.section.index)
		s.Value = to.section.Addr + to.offset
		s.Size = to.size
		return s, true
	}
	if s.Section == elf.SHN_UNDEF || int(s.Section) >= len(newIndex) {
		return s, true
	}
	section := &w.img.Sections[s.Section]
	if section.Loaded() && s.Defined() {
		newAddr, _ := plan.relocate(section.Addr, 0)
		s.Value += newAddr - section.Addr
	}
	offset := plan.offsetOf(section.Addr, section.Off) + s.Value - section.Addr
	if section.is(elf.SHT_NOBITS) && s.Type() == elf.STT_OBJECT && w.hidesCode(offset, s.Size) {
		s.Info = elf.ST_INFO(elf.ST_BIND(s.Info), elf.STT_NOTYPE)
	}
	index := newIndex[s.Section]
	s.Section = elf.SectionIndex(index)
	return s, index != 0 && index != rebuilt
}

// hidesCode reports whether new code lies at the file offsets that a zeroed variable would have if it had any.
// perf looks symbols up by offset, and would give that code the variable's name unless the symbol has no type.
func (w *Writer) hidesCode(offset, size uint64) bool {
	return slices.ContainsFunc(w.added, func(s *NewSection) bool {
		return s.access&elf.PF_X != 0 && offset < s.offset+s.Size && offset+size >= s.offset
	})
}

// renumberDynamicSymbols makes each name its section by the new index. eu-strip undefines a symbol whose index leads
// to a section that it removes.
func (w *Writer) renumberDynamicSymbols(newIndex []uint32) {
	const indexAt = 6
	table := w.img.sectionOfType(elf.SHT_DYNSYM)
	if addr, _ := w.img.Tag(elf.DT_SYMTAB); table == nil || !table.Loaded() || table.Addr != addr || !w.described {
		return
	}
	for i := range w.img.DynSymbols {
		s := &w.img.DynSymbols[i]
		home := int(w.img.sectionIndexOf(s))
		if home >= len(newIndex) || newIndex[home] == 0 || newIndex[home] == uint32(s.Section) {
			continue
		}
		w.Edit(table.Addr+uint64(i)*symbolSize+indexAt, binary.LittleEndian.AppendUint16(nil, uint16(newIndex[home])))
	}
}

// encodeSymbols returns a symbol table and its string table.
func encodeSymbols(symbols []Symbol) (table, names []byte) {
	table, names = make([]byte, 0, len(symbols)*symbolSize), []byte{0}
	offsets := make(map[string]uint32, len(symbols)) // a copy shares its original's name
	for _, s := range symbols {
		at, known := offsets[s.Name]
		if s.Name != "" && !known {
			at = uint32(len(names))
			offsets[s.Name] = at
			names = append(append(names, s.Name...), 0)
		}
		table = append(binary.LittleEndian.AppendUint32(table, at), s.Info, s.Other)
		table = binary.LittleEndian.AppendUint16(table, uint16(s.Section))
		table = binary.LittleEndian.AppendUint64(table, s.Value)
		table = binary.LittleEndian.AppendUint64(table, s.Size)
	}
	return table, names
}
