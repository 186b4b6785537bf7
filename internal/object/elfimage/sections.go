package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
)

// paddingSection names bytes that only keep a segment as long as it is when the file is stripped.
const paddingSection = ".temper.padding"

// plannedSection is a section of the new file. Those that are not loaded carry their bytes.
type plannedSection struct {
	Section
	data []byte
}

// describesOldCode reports whether the section is one that the new file does not take over as it is. Debug
// information would put breakpoints where code no longer runs, or inside the jump at an old entry, and static
// relocations would undo edits.
func (s *Section) describesOldCode() bool {
	if s.Loaded() {
		return false
	}
	return s.IsDebugInfo() || s.is(elf.SHT_RELA) || s.is(elf.SHT_REL)
}

// IsDebugInfo reports whether the section is DWARF or a link to it.
func (s *Section) IsDebugInfo() bool {
	return !s.Loaded() && (strings.HasPrefix(s.Name, ".debug_") || strings.HasPrefix(s.Name, ".zdebug_") ||
		slices.Contains([]string{".gnu_debuglink", ".gnu_debugaltlink", ".gdb_index"}, s.Name))
}

// planSections makes the section table, and places the sections that are not loaded from file offset start on.
// The table's last entry holds the section names.
func (w *Writer) planSections(f *front, start uint64) (sections []plannedSection, end uint64) {
	for _, p := range f.evicted {
		p.toOffset = p.home.offset
	}
	// The loaded sections come first, or an older eu-strip writes the others over them.
	newIndex := make([]uint32, len(w.img.Sections))
	sections = w.appendOldSections(make([]plannedSection, 1), f, true, newIndex)
	sections = w.appendNewSections(sections, f)
	sections = append(sections, w.padding(sections, f)...)
	sections = append(w.appendOldSections(sections, f, false, newIndex), w.unloaded...)
	relink(sections, newIndex)
	w.renumberDynamicSymbols(newIndex)

	symbols, firstGlobal := w.symbolTable(f, newIndex)
	table, names := encodeSymbols(symbols)
	symtab := unloadedSection(".symtab", elf.SHT_SYMTAB, 8, table)
	symtab.Link, symtab.Info, symtab.Entsize = uint32(len(sections)+1), uint32(firstGlobal), symbolSize
	for i := range sections {
		if s := &sections[i]; s.Link == rebuilt {
			s.Link = uint32(len(sections))
		}
	}
	sections = append(sections, symtab,
		unloadedSection(".strtab", elf.SHT_STRTAB, 1, names), unloadedSection(".shstrtab", elf.SHT_STRTAB, 1, nil))

	sectionNames := []byte{0}
	for i := range sections {
		s := &sections[i]
		s.Section64.Name = 0
		if s.Name != "" {
			s.Section64.Name = uint32(len(sectionNames))
			sectionNames = append(append(sectionNames, s.Name...), 0)
		}
	}
	sections[len(sections)-1].data = sectionNames
	end = start
	for i := range sections {
		if s := &sections[i]; !s.Loaded() && !s.is(elf.SHT_NULL) {
			s.Off = alignUp(end, s.Addralign)
			if end = s.Off + uint64(len(s.data)); s.data != nil {
				s.Size = uint64(len(s.data))
			}
		}
	}
	return sections, end
}

func unloadedSection(name string, kind elf.SectionType, align uint64, data []byte) plannedSection {
	return plannedSection{Section{elf.Section64{Type: uint32(kind), Addralign: align}, name}, data}
}

// rebuilt stands for the symbol table's index until that is known.
const rebuilt = ^uint32(0)

// appendOldSections appends those that stay, of the loaded sections or of the others.
// It notes each one's new index, which remains zero for one that goes.
func (w *Writer) appendOldSections(
	sections []plannedSection, f *front, loaded bool, newIndex []uint32,
) []plannedSection {
	img := w.img
	symtab := img.sectionOfType(elf.SHT_SYMTAB)
	for i := range img.Sections {
		old := &img.Sections[i]
		written := old == symtab || symtab != nil && int(symtab.Link) == i || i == int(img.Header.Shstrndx)
		if old == symtab && !old.Loaded() {
			newIndex[i] = rebuilt
		}
		if old.Loaded() != loaded || old.describesOldCode() || old.is(elf.SHT_NULL) || written && !old.Loaded() {
			continue
		}
		s := plannedSection{Section: *old}
		switch {
		case old.Loaded():
			s.Addr, s.Off = f.relocate(old.Addr, old.Off)
			if old.InFile() {
				s.Size += f.growth(old.Addr)
			}
			if f.spread && img.holdsZeroed(old) { // or strip would take the zeros out again
				s.Type = uint32(elf.SHT_PROGBITS)
			}
			if old.Name != "" && w.addedNamed(old.Name) != nil {
				s.Name, s.Type = ".temper.old"+old.Name, uint32(elf.SHT_PROGBITS)
			}
			if old.Name == ".sframe" && w.addedNamed(FrameSection) != nil {
				s.Name, s.Type = ".temper.old.rows", uint32(elf.SHT_PROGBITS)
			}
		case old.Name == probeSection:
			s.data = append(padTo(slices.Clone(img.Content(old)), 4), w.probes...)
		default:
			s.data = img.Content(old)
		}
		newIndex[i] = uint32(len(sections))
		sections = append(sections, s)
	}
	return sections
}

// holdsZeroed reports whether a section is zeroed memory within one segment.
func (img *Image) holdsZeroed(s *Section) bool {
	return s.isZeroed() && slices.ContainsFunc(img.Segments, func(p elf.Prog64) bool {
		return isLoad(p) && s.Addr-p.Vaddr < p.Memsz && s.Size <= p.Vaddr+p.Memsz-s.Addr
	})
}

// relink gives the sections the new indexes of those that they refer to.
func relink(sections []plannedSection, newIndex []uint32) {
	for i := range sections {
		s := &sections[i]
		s.Link = newIndex[s.Link]
		refers := s.is(elf.SHT_RELA) || s.is(elf.SHT_REL) || elf.SectionFlag(s.Flags)&elf.SHF_INFO_LINK != 0
		if refers && int(s.Info) < len(newIndex) && newIndex[s.Info] != rebuilt {
			s.Info = newIndex[s.Info]
		}
	}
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
		home := int(w.img.homeOf(s))
		if home >= len(newIndex) || newIndex[home] == 0 || newIndex[home] == uint32(s.Section) {
			continue
		}
		w.Edit(table.Addr+uint64(i)*symbolSize+indexAt, binary.LittleEndian.AppendUint16(nil, uint16(newIndex[home])))
	}
}

func (w *Writer) appendNewSections(sections []plannedSection, f *front) []plannedSection {
	add := func(name string, kind elf.SectionType, flags elf.SectionFlag, addr, offset, size, align uint64) {
		sections = append(sections, plannedSection{Section: Section{elf.Section64{
			Type: uint32(kind), Flags: uint64(flags | elf.SHF_ALLOC), Addr: addr, Off: offset, Size: size, Addralign: align,
		}, name}})
	}
	if n := f.newNote; n != nil {
		add(".note.gnu.build-id", elf.SHT_NOTE, 0, n.to, n.toOffset, uint64(len(n.data)), n.align)
	}
	if f.shift > 0 { // strip keeps only what a section covers, and __ehdr_start still points here
		size := uint64(headerSize)
		if w.img.Header.Phoff == headerSize {
			size += uint64(w.img.Header.Phnum) * segmentHeaderSize
		}
		add(".temper.old.header", elf.SHT_PROGBITS, 0, f.base+f.lowered, f.shift, size, 8)
	}
	isThreadLocal := func(s plannedSection) bool { return elf.SectionFlag(s.Flags)&elf.SHF_TLS != 0 }
	if p := w.img.Segment(elf.PT_TLS); p != nil && p.Filesz == 0 && !slices.ContainsFunc(sections, isThreadLocal) {
		// An older patchelf loses this section of a Go program, and GNU strip would then empty the segment.
		add(".tbss", elf.SHT_NOBITS, elf.SHF_WRITE|elf.SHF_TLS, p.Vaddr, f.offsetOf(p.Vaddr, p.Off), p.Memsz, p.Align)
	}
	if f.table != headerSize {
		// eu-strip clears the bytes between sections, and GNU strip allows no section over the program headers.
		// An inactive section header suits both, since only the first heeds it.
		add(".temper.headers", elf.SHT_NULL, 0, f.base+f.table, f.table, f.tableSize(), 8)
	}
	for _, p := range f.evicted {
		start, end := p.from, p.from+uint64(len(p.data))
		if end > f.base+f.table && start < f.base+f.end {
			start = max(start, f.base+f.end)
		}
		if offset, _ := w.img.Offset(start, 1); start < end {
			add(vacantSection, elf.SHT_PROGBITS, 0, start, f.offsetOf(start, offset), end-start, 1)
		}
	}
	for _, v := range w.vacancies {
		add(vacantSection, elf.SHT_PROGBITS, 0, v.Vaddr, v.Off, v.Filesz, 1)
	}
	for _, s := range w.added {
		if s.name == "" {
			continue
		}
		s.index = len(sections)
		kind := elf.SHT_PROGBITS
		if s.Data == nil {
			kind = elf.SHT_NOBITS
		}
		add(s.name, kind, flagsFor(s.access), s.Addr, s.offset, s.Size, s.align)
	}
	return sections
}

// padding returns sections for the ends of old segments that have none. GNU strip ends a segment with its last section,
// which must neither unmap a page nor move what follows.
func (w *Writer) padding(sections []plannedSection, f *front) (padding []plannedSection) {
	for _, old := range w.img.loads() {
		adjusted := f.adjustLoad(w.img, old)
		p := adjusted[len(adjusted)-1]
		start, end := p.Vaddr, p.Vaddr+p.Memsz
		if f.table-p.Off < p.Filesz {
			start = f.base + f.end
		}
		for i := range sections {
			if s := &sections[i]; s.takesMemory() && s.Addr < end && s.Addr+s.Size > p.Vaddr {
				start = max(start, s.Addr+s.Size)
			}
		}
		_, exact := f.paddedEnd(w.img, old)
		losesPage := start == p.Vaddr || alignUp(start, PageSize) < end
		if start < end && p.Filesz == p.Memsz && (exact || losesPage) {
			flags := elf.SHF_ALLOC | flagsFor(elf.ProgFlag(p.Flags)&elf.PF_W)
			padding = append(padding, plannedSection{Section: Section{elf.Section64{
				Type: uint32(elf.SHT_PROGBITS), Flags: uint64(flags),
				Addr: start, Off: start - p.Vaddr + p.Off, Size: end - start, Addralign: 1,
			}, paddingSection}})
		}
	}
	return padding
}

func flagsFor(access elf.ProgFlag) elf.SectionFlag {
	switch {
	case access&elf.PF_W != 0:
		return elf.SHF_WRITE
	case access&elf.PF_X != 0:
		return elf.SHF_EXECINSTR
	}
	return 0
}

// hidesCode reports whether new code lies at the file offsets that a zeroed variable would have if it had any.
// perf looks symbols up by offset, and would give that code the variable's name unless the symbol has no type.
func (w *Writer) hidesCode(offset, size uint64) bool {
	return slices.ContainsFunc(w.added, func(s *NewSection) bool {
		return s.access&elf.PF_X != 0 && offset < s.offset+s.Size && offset+size >= s.offset
	})
}

// symbolTable returns the old symbols with the new ones, locals first. A stripped file's table starts from its
// dynamic symbols, because perf reads only one of the two tables.
func (w *Writer) symbolTable(f *front, newIndex []uint32) (symbols []Symbol, firstGlobal int) {
	old, stripped := w.img.Symbols, len(w.img.Symbols) == 0
	if stripped {
		old = w.img.DynSymbols
	}
	symbols = make([]Symbol, 1, len(old)+len(w.symbols)+2)
	var globals []Symbol
	for _, s := range old[min(1, len(old)):] {
		if stripped {
			s.Section = w.img.homeOf(&s)
		}
		if to, moved := w.moved[s.Name]; moved {
			s.Section, s.Value, s.Size = elf.SectionIndex(to.section.index), to.section.Addr+to.offset, to.size
		} else if s.Section != elf.SHN_UNDEF && int(s.Section) < len(newIndex) {
			section := &w.img.Sections[s.Section]
			if moved, _ := f.relocate(section.Addr, 0); section.Loaded() && s.Defined() {
				s.Value += moved - section.Addr
			}
			offset := f.offsetOf(section.Addr, section.Off) + s.Value - section.Addr
			if section.is(elf.SHT_NOBITS) && s.Type() == elf.STT_OBJECT && w.hidesCode(offset, s.Size) {
				s.Info = elf.ST_INFO(elf.ST_BIND(s.Info), elf.STT_NOTYPE)
			}
			if index := newIndex[s.Section]; index != 0 && index != rebuilt {
				s.Section = elf.SectionIndex(index)
			} else {
				continue
			}
		}
		switch {
		case stripped && !s.IsFunction():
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
