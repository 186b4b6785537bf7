package elfimage

import (
	"cmp"
	"debug/elf"
	"slices"
	"strings"
)

// paddingSection names bytes that only keep a segment as long as it is when the file is stripped.
const paddingSection = ".temper.padding"

const symbolNameSection = ".strtab"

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

// planSections makes the section table, and places the sections that are not loaded in the free space.
// The table's last entry holds the section names.
func (w *Writer) planSections(plan *headerPlan, free freeSpace) (sections []plannedSection, end uint64, err error) {
	for _, p := range plan.evicted {
		p.toOffset = p.home.offset
	}
	// The loaded sections come first, or an older eu-strip writes the others over them.
	newIndex := make([]uint32, len(w.img.Sections))
	sections = w.appendOldSections(make([]plannedSection, 1), plan, true, newIndex)
	sections = w.appendNewSections(sections, plan)
	sections = append(sections, w.padding(sections, plan)...)
	sections = w.appendOldSections(sections, plan, false, newIndex)
	sections = append(sections, w.unloaded...)
	relink(sections, newIndex)
	w.renumberDynamicSymbols(newIndex)
	w.plan, w.newIndex = plan, newIndex

	if sections, err = w.appendSymbols(sections, plan, newIndex); err != nil {
		return nil, 0, err
	}
	sections = appendSectionNames(sections)
	return sections, placeUnloaded(sections, free), nil
}

// appendSymbolSections appends the symbol table and its names, and links to it the sections that linked to the old one.
func appendSymbolSections(sections []plannedSection, symbols symbolTable) []plannedSection {
	index := uint32(len(sections))
	for i := range sections {
		if s := &sections[i]; s.Link == rebuilt {
			s.Link = index
		}
	}
	table, names := encodeSymbols(symbols.symbols)
	symtab := unloadedSection(".symtab", elf.SHT_SYMTAB, 8, table)
	symtab.Link = index + 1
	symtab.Info = uint32(symbols.firstGlobal)
	symtab.Entsize = symbolSize
	return append(sections, symtab, unloadedSection(symbolNameSection, elf.SHT_STRTAB, 1, names))
}

// appendSectionNames appends the table of names, and makes each header point into it.
func appendSectionNames(sections []plannedSection) []plannedSection {
	sections = append(sections, unloadedSection(".shstrtab", elf.SHT_STRTAB, 1, nil))
	names := []byte{0}
	for i := range sections {
		s := &sections[i]
		s.Section64.Name = 0
		if s.Name != "" {
			s.Section64.Name = uint32(len(names))
			names = append(append(names, s.Name...), 0)
		}
	}
	sections[len(sections)-1].data = names
	return sections
}

// freeSpace is where the file has room for the sections that are not loaded: in the padding before the new segments,
// and from the end of those on.
type freeSpace struct{ paddingStart, paddingEnd, end uint64 }

// placeUnloaded gives the sections that are not loaded their file offsets, and returns the end of all.
func placeUnloaded(sections []plannedSection, free freeSpace) (end uint64) {
	mayUsePadding := !hasPlainDWARF(sections)
	for i := range sections {
		s := &sections[i]
		if s.Loaded() || s.is(elf.SHT_NULL) {
			continue
		}
		if s.data != nil {
			s.Size = uint64(len(s.data))
		}
		next := &free.end
		fitsPadding := AlignUp(free.paddingStart, s.Addralign)+s.Size <= free.paddingEnd
		if fitsPadding && mayUsePadding {
			next = &free.paddingStart
		}
		s.Off = AlignUp(*next, s.Addralign)
		*next = s.Off + uint64(len(s.data))
	}
	return free.end
}

func unloadedSection(name string, kind elf.SectionType, align uint64, data []byte) plannedSection {
	return plannedSection{Section{elf.Section64{Type: uint32(kind), Addralign: align}, name}, data}
}

// rebuilt stands for the symbol table's index until that is known.
const rebuilt = ^uint32(0)

// appendOldSections appends those that stay, of the loaded sections or of the others.
// It notes each one's new index, which remains zero for one that goes.
func (w *Writer) appendOldSections(
	sections []plannedSection, plan *headerPlan, loaded bool, newIndex []uint32,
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
			s.Section = w.adjustLoaded(plan, old)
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

// adjustLoaded returns the header that an old loaded section has in the new file.
func (w *Writer) adjustLoaded(plan *headerPlan, old *Section) Section {
	s := *old
	s.Addr, s.Off = plan.relocate(old.Addr, old.Off)
	if old.InFile() {
		s.Size += plan.growth(old.Addr)
	}
	if plan.mirrorsMemory && w.img.holdsZeroed(old) { // or strip would take the zeros out again
		s.Type = uint32(elf.SHT_PROGBITS)
	}
	if old.Name != "" && w.addedNamed(old.Name) != nil {
		s.Name, s.Type = ".temper.old"+old.Name, uint32(elf.SHT_PROGBITS)
	}
	if old.Name == SFrameSection && w.addedNamed(FrameSection) != nil {
		s.Name, s.Type = ".temper.old.rows", uint32(elf.SHT_PROGBITS)
	}
	return s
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

func (w *Writer) appendNewSections(sections []plannedSection, plan *headerPlan) []plannedSection {
	add := func(name string, kind elf.SectionType, flags elf.SectionFlag, addr, offset, size, align uint64) {
		header := elf.Section64{
			Type: uint32(kind), Flags: uint64(flags | elf.SHF_ALLOC),
			Addr: addr, Off: offset, Size: size, Addralign: align,
		}
		sections = append(sections, plannedSection{Section: Section{header, name}})
	}
	if n := plan.newNote; n != nil {
		add(".note.gnu.build-id", elf.SHT_NOTE, 0, n.to, n.toOffset, uint64(len(n.data)), n.align)
	}
	if plan.shift > 0 { // strip keeps only what a section covers, and __ehdr_start still points here
		size := uint64(headerSize)
		if w.img.Header.Phoff == headerSize {
			size += uint64(w.img.Header.Phnum) * segmentHeaderSize
		}
		add(".temper.old.header", elf.SHT_PROGBITS, 0, plan.base+plan.lowered, plan.shift, size, 8)
	}
	isThreadLocal := func(s plannedSection) bool { return elf.SectionFlag(s.Flags)&elf.SHF_TLS != 0 }
	if p := w.img.Segment(elf.PT_TLS); p != nil && p.Filesz == 0 && !slices.ContainsFunc(sections, isThreadLocal) {
		// An older patchelf loses this section of a Go program, and GNU strip would then empty the segment.
		offset := plan.offsetOf(p.Vaddr, p.Off)
		add(".tbss", elf.SHT_NOBITS, elf.SHF_WRITE|elf.SHF_TLS, p.Vaddr, offset, p.Memsz, p.Align)
	}
	if plan.table != headerSize {
		// eu-strip clears the bytes between sections, and GNU strip allows no section over the program headers.
		// An inactive section header suits both, since only the first heeds it.
		add(".temper.headers", elf.SHT_NULL, 0, plan.base+plan.table, plan.table, plan.tableSize(), 8)
	}
	for _, p := range plan.evicted {
		start, end := p.from, p.oldEnd()
		if end > plan.base+plan.table && start < plan.base+plan.end {
			start = max(start, plan.base+plan.end)
		}
		if start < end {
			offset, _ := w.img.Offset(start, 1)
			add(vacantSection, elf.SHT_PROGBITS, 0, start, plan.offsetOf(start, offset), end-start, 1)
		}
	}
	for _, p := range slices.Concat(plan.slid, plan.evicted) {
		if size := uint64(len(p.data)); p.tail.data != nil {
			add(p.tail.name, elf.SHT_PROGBITS, 0, p.to+size, p.toOffset+size, uint64(len(p.tail.data)), 1)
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
		kind := cmp.Or(s.Type, elf.SHT_PROGBITS)
		if s.Data == nil {
			kind = elf.SHT_NOBITS
		}
		add(s.name, kind, flagsFor(s.access), s.Addr, s.offset, s.Size, s.align)
	}
	return sections
}

// padding returns sections for the ends of old segments that have none. GNU strip ends a segment with its last section,
// which must neither unmap a page nor move what follows.
func (w *Writer) padding(sections []plannedSection, plan *headerPlan) (padding []plannedSection) {
	for _, old := range w.img.loads() {
		adjusted := plan.adjustLoad(w.img, old)
		p := adjusted[len(adjusted)-1]
		start, end := p.Vaddr, p.Vaddr+p.Memsz
		if plan.table-p.Off < p.Filesz {
			start = plan.base + plan.end
		}
		for i := range sections {
			if s := &sections[i]; s.takesMemory() && s.Addr < end && s.Addr+s.Size > p.Vaddr {
				start = max(start, s.Addr+s.Size)
			}
		}
		_, exact := plan.paddedEnd(w.img, old)
		losesPage := start == p.Vaddr || w.img.smallPageEnd(start) < end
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
