package elfimage

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"slices"
)

// part is a range of the old file that moves as one, and that only headers or the dynamic section point to.
type part struct {
	from, to uint64 // its old and new address
	toOffset uint64
	align    uint64
	data     []byte
	fixed    bool        // it cannot move after all
	tag      elf.DynTag  // the dynamic entry that points to it, for a table
	extra    []byte      // what an evicted table grows by
	home     *NewSection // of an evicted table
	tail     tail
	mustMove bool // it has a tail, or belongs next to a table that has
	retired  bool // the loader gets another table, so this one need not keep its place among the others
}

// tail is a new section that directly follows a table.
type tail struct {
	name string
	data []byte
}

// oldEnd returns the address after the part's old place.
func (p *part) oldEnd() uint64 { return p.from + uint64(len(p.data)) }

func (p *part) isFixed() bool { return p.fixed }

// placeFrom returns the first place for the part from an address or offset on.
// Tables move by whole words, so that neighbours keep their distance: some readers count symbols by it.
func (p *part) placeFrom(free uint64) uint64 {
	if p.tag == elf.DT_NULL {
		return free + (p.from-free)%max(p.align, 1)
	}
	return free + (p.from-free)%max(p.align, 8)
}

// notesAt returns the notes or the interpreter's name that start with a section, or nil.
func (w *Writer) notesAt(s *Section) *part {
	img := w.img
	p := &part{from: s.Addr, align: s.Addralign, data: img.Content(s)}
	found := s.is(elf.SHT_NOTE)
	for _, segment := range img.Segments {
		if t := elf.ProgType(segment.Type); (t == elf.PT_NOTE || t == elf.PT_INTERP) && segment.Off == s.Off {
			if whole, _ := img.fileRange(s.Off, segment.Filesz); len(whole) > len(p.data) {
				p.data = whole
			}
			p.align = max(p.align, min(segment.Align, 8))
			found = true
		}
	}
	if !found {
		return nil
	}
	end := p.oldEnd()
	_, loaded := img.Offset(p.from, end-p.from)
	interpreter := img.Segment(elf.PT_INTERP)
	isOther := func(i int) bool {
		return !img.Sections[i].is(elf.SHT_NOTE) && (interpreter == nil || interpreter.Vaddr != img.Sections[i].Addr)
	}
	p.fixed = !loaded || slices.ContainsFunc(img.sectionsIn(p.from, end), isOther) ||
		w.referenced(p.from, end) || len(img.RelocationsIn(p.from, end)) > 0 || img.HasRelativeNote(p.from, end)
	return p
}

// HasRelativeNote reports whether a note from start up to end may give something's distance from itself, as Crashpad's
// does: it is of an unknown kind, and has a word that leads to code or data if it is read so.
func (img *Image) HasRelativeNote(start, end uint64) bool {
	for _, i := range img.sectionsIn(start, end) {
		if !img.Sections[i].is(elf.SHT_NOTE) {
			continue
		}
		for _, r := range img.unknownNotes(&img.Sections[i]) {
			for at := 0; at+4 <= len(r.Data); at += 4 {
				distance := int32(binary.LittleEndian.Uint32(r.Data[at:]))
				if img.isCodeOrData(r.Addr + uint64(at) + uint64(distance)) {
					return true
				}
			}
		}
	}
	return false
}

func (img *Image) isCodeOrData(addr uint64) bool {
	return slices.ContainsFunc(img.Sections, func(s Section) bool {
		return s.Loaded() && s.Contains(addr) && (s.is(elf.SHT_PROGBITS) || s.is(elf.SHT_NOBITS))
	})
}

// tableKind is the dynamic entry that points to a table, and the one with its size if it has one.
type tableKind struct{ tag, size elf.DynTag }

func tableKinds() []tableKind {
	return []tableKind{
		{elf.DT_HASH, 0}, {elf.DT_GNU_HASH, 0}, {elf.DT_SYMTAB, 0}, {elf.DT_STRTAB, 0},
		{elf.DT_VERSYM, 0}, {elf.DT_VERNEED, 0}, {elf.DT_VERDEF, 0},
		{elf.DT_RELA, elf.DT_RELASZ}, {elf.DT_JMPREL, elf.DT_PLTRELSZ}, {tagRELR, tagRELRSize},
	}
}

// dynamicTables returns the tables that the dynamic section points to, by address.
func (w *Writer) dynamicTables() (tables []*part) {
	img := w.img
	for _, kind := range tableKinds() {
		addr, _ := img.Tag(kind.tag)
		size, sized := img.Tag(kind.size)
		s := img.SectionAt(addr)
		if addr == 0 || s == nil || sized && size == 0 {
			continue
		}
		p := &part{from: addr, align: s.Addralign, data: img.Content(s), tag: kind.tag}
		// Numbers, biased indexes and data among the code may all seem to lead into a table, so only its start counts.
		// But a static program that relocates itself may have the linker's symbols for a part of one.
		end := addr + 1
		if img.Movable() && !img.IsLibrary() && img.Segment(elf.PT_INTERP) == nil {
			end = addr + s.Size
		}
		isWholeSection := s.Addr == addr && (!sized || size == s.Size)
		isPlainData := !s.Executable() && s.Addralign <= img.Arch.MinPageSize
		p.fixed = !isWholeSection || !isPlainData || w.referenced(addr, end) || !w.described
		tables = append(tables, p)
	}
	slices.SortStableFunc(tables, func(a, b *part) int { return cmp.Compare(a.from, b.from) })
	for i := 1; i < len(tables); i++ {
		if tables[i].from == tables[i-1].from {
			tables[i].fixed, tables[i-1].fixed = true, true
		}
	}
	return tables
}

// separatesSymbolTables reports whether a cut before a table would come between the symbols and their names, which
// shared a segment. Clang's control-flow integrity reads from one to the other, and checks nothing in a module where
// it cannot.
func (img *Image) separatesSymbolTables(tables []*part, cut int) bool {
	isEither := func(p *part) bool { return p.tag == elf.DT_SYMTAB || p.tag == elf.DT_STRTAB }
	return img.hasSymbolsByNames() &&
		slices.ContainsFunc(tables[:cut], isEither) && slices.ContainsFunc(tables[cut:], isEither)
}

// hasSymbolsByNames reports whether the dynamic symbols share a segment with their names.
func (img *Image) hasSymbolsByNames() bool {
	symbols, _ := img.Tag(elf.DT_SYMTAB)
	names, _ := img.Tag(elf.DT_STRTAB)
	_, together := img.Offset(min(symbols, names), max(symbols, names)-min(symbols, names))
	return together
}
