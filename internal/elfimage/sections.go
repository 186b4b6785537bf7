package elfimage

import (
	"debug/elf"
	"slices"
	"strings"
)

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
	sections, newIndex := w.keptSections(f)
	sections = append(w.appendNewSections(sections, f), w.unloaded...)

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
		if s := &sections[i]; s.Name != "" {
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

// keptSections returns the old sections that stay, and each old section's new index, which is zero if it goes.
// Loaded sections keep their indexes, which the dynamic symbols hold.
func (w *Writer) keptSections(f *front) (sections []plannedSection, newIndex []uint32) {
	img := w.img
	lastLoaded := 0
	for i := range img.Sections {
		if img.Sections[i].Loaded() {
			lastLoaded = i
		}
	}
	symtab := img.sectionOfType(elf.SHT_SYMTAB)
	newIndex = make([]uint32, len(img.Sections))
	for i := range img.Sections {
		old := &img.Sections[i]
		written := old == symtab || symtab != nil && int(symtab.Link) == i || i == int(img.Header.Shstrndx)
		if old.describesOldCode() || i > 0 && old.is(elf.SHT_NULL) || written && !old.Loaded() {
			if old == symtab {
				newIndex[i] = rebuilt
			}
			if i < lastLoaded {
				sections = append(sections, plannedSection{})
			}
			continue
		}
		s := plannedSection{Section: *old}
		switch {
		case old.Loaded():
			s.Addr, s.Off = f.relocate(old.Addr, old.Off)
			if old.InFile() {
				s.Size += f.growth(old.Addr)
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
	for i := range sections {
		sections[i].Link = newIndex[sections[i].Link]
	}
	return sections, newIndex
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
			size += uint64(len(w.img.Segments)) * segmentHeaderSize
		}
		add(".temper.old.header", elf.SHT_PROGBITS, 0, f.base+f.shift, f.shift, size, 8)
	}
	for _, p := range f.evicted {
		if start, end := max(p.from, f.base+f.end), p.from+uint64(len(p.data)); start < end {
			offset, _ := w.img.Offset(start, 1)
			add(vacantSection, elf.SHT_PROGBITS, 0, start, offset+f.shift, end-start, 1)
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
		switch {
		case s.Data == nil:
			add(s.name, elf.SHT_NOBITS, elf.SHF_WRITE, s.Addr, s.offset, s.Size, s.align)
		case s.access&elf.PF_W != 0:
			add(s.name, elf.SHT_PROGBITS, elf.SHF_WRITE, s.Addr, s.offset, s.Size, s.align)
		case s.access&elf.PF_X != 0:
			add(s.name, elf.SHT_PROGBITS, elf.SHF_EXECINSTR, s.Addr, s.offset, s.Size, s.align)
		default:
			add(s.name, elf.SHT_PROGBITS, 0, s.Addr, s.offset, s.Size, s.align)
		}
	}
	return sections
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
		if to, moved := w.moved[s.Name]; moved {
			s.Section, s.Value, s.Size = elf.SectionIndex(to.section.index), to.section.Addr+to.offset, to.size
		} else if s.Section != elf.SHN_UNDEF && int(s.Section) < len(newIndex) {
			section := &w.img.Sections[s.Section]
			if moved, _ := f.relocate(section.Addr, 0); section.Loaded() && s.Defined() {
				s.Value += moved - section.Addr
			}
			if section.is(elf.SHT_NOBITS) && s.Type() == elf.STT_OBJECT && w.hidesCode(section.Off+f.shift+s.Value-section.Addr, s.Size) {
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
