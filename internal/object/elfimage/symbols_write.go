package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

// NewSymbol names code in a new section.
type NewSymbol struct {
	Symbol
	// Original is the address of the function that the code stands for, or zero.
	Original uint64
}

// symbolOrders is what a Writer has been told about symbols.
type symbolOrders struct {
	added        []NewSymbol
	packed       []Symbol // the old ones of PackedSection
	stayStripped bool
}

// symbolTable has the local symbols first.
type symbolTable struct {
	symbols     []Symbol
	firstGlobal int
}

// AddSymbols adds symbols for code in new sections. They keep their order, and precede the old symbols of their
// functions.
func (w *Writer) AddSymbols(symbols []NewSymbol) {
	w.symbols.added = append(w.symbols.added, symbols...)
}

// AddFunction adds a local symbol for code in a new section that stands for no old function.
func (w *Writer) AddFunction(name string, addr, size uint64) {
	info := elf.ST_INFO(elf.STB_LOCAL, elf.STT_FUNC)
	w.AddSymbols([]NewSymbol{{Symbol: Symbol{Name: name, Value: addr, Size: size, Info: info}}})
}

// KeepPackedSymbols takes the result of [Image.PackedSymbols]. If there are any, they are packed again with the new
// symbols, since lldb reads that table in place of the file's own, and strip leaves no other.
func (w *Writer) KeepPackedSymbols(symbols []Symbol) { w.symbols.packed = symbols }

// StayStripped gives the new file no symbol table if the old one has none.
func (w *Writer) StayStripped() { w.symbols.stayStripped = w.img.sectionOfType(elf.SHT_SYMTAB) == nil }

// appendSymbols appends the symbol table to the other sections, and brings the packed one among them up to date.
func (w *Writer) appendSymbols(
	sections []plannedSection, plan *headerPlan, newIndex []uint32,
) ([]plannedSection, error) {
	if len(w.symbols.packed) > 0 {
		packed, err := packSymbols(w.img.Header, sections, w.symbolTable(w.symbols.packed, plan, newIndex))
		if err != nil {
			return nil, err
		}
		for i := range sections {
			if s := &sections[i]; s.Name == PackedSection && !s.Loaded() {
				s.data = packed
			}
		}
	}
	if w.symbols.stayStripped {
		return sections, nil
	}
	old := w.img.Symbols[min(1, len(w.img.Symbols)):]
	if len(old) == 0 { // perf, elfutils and LLVM read no other table once there is this one
		old = slices.Concat(w.img.placed(w.img.DynSymbols), w.symbols.packed)
	}
	return appendSymbolSections(sections, w.symbolTable(old, plan, newIndex)), nil
}

// symbolTable joins old symbols with the new ones. The copies of a local function stand right before it, so that they
// are counted to the same source file. The others come before the first source file, and so are counted to none.
func (w *Writer) symbolTable(old []Symbol, plan *headerPlan, newIndex []uint32) symbolTable {
	waiting := map[uint64][]Symbol{} // has the address of each old local function
	for _, s := range old {
		if s.IsFunction() && s.Local() {
			waiting[s.Value] = nil
		}
	}
	locals := make([]Symbol, 1, 1+len(old)+len(w.symbols.added))
	locals = w.appendMappingSymbols(locals)
	var globals []Symbol
	add := func(s Symbol) {
		if s.Local() {
			locals = append(locals, s)
		} else {
			globals = append(globals, s)
		}
	}
	for _, s := range w.symbols.added {
		home := slices.IndexFunc(w.added, func(n *NewSection) bool { return s.Value-n.Addr < n.Size })
		s.Section = elf.SectionIndex(w.added[home].index)
		if earlier, waits := waiting[s.Original]; waits && s.Local() {
			waiting[s.Original] = append(earlier, s.Symbol)
		} else {
			add(s.Symbol)
		}
	}
	for _, s := range old {
		if s.IsFunction() && s.Local() {
			locals = append(locals, waiting[s.Value]...)
			delete(waiting, s.Value)
		}
		if s, stays := w.adjustSymbol(plan, newIndex, s); stays {
			add(s)
		}
	}
	return symbolTable{append(locals, globals...), len(locals)}
}

// appendMappingSymbols says of each new section of code that it is code, if the architecture's tools need to be told.
func (w *Writer) appendMappingSymbols(symbols []Symbol) []Symbol {
	name := w.img.Arch.MappingSymbols.Code
	for _, s := range w.added {
		if name != "" && s.access&elf.PF_X != 0 {
			symbols = append(symbols, Symbol{Name: name, Value: s.Addr, Section: elf.SectionIndex(s.index)})
		}
	}
	return symbols
}

// RepeatedSymbolBytes returns by how much any new version of a stripped file grows, since its symbol table repeats
// the dynamic symbols of functions. Those of variables add little.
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
