package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

// DebugLinkSection names a program's debug file, and has that file's checksum.
const DebugLinkSection = ".gnu_debuglink"

// Unloaded is a section that is only in a file.
type Unloaded struct {
	Section
	Data []byte
}

// SymbolTable is a table for the debug file of a Writer's file.
type SymbolTable symbolTable

// SymbolsIn returns the symbols in a program's debug file, with the indexes of the program's own sections.
func (img *Image) SymbolsIn(debug *Image) (symbols []Symbol) {
	counterparts := make([]int, len(debug.Sections))
	for i := range debug.Sections {
		counterparts[i] = img.counterpartOf(&debug.Sections[i])
	}
	for _, s := range debug.Symbols[min(1, len(debug.Symbols)):] {
		if s.Section != elf.SHN_UNDEF && s.Section < elf.SHN_LORESERVE {
			if int(s.Section) >= len(counterparts) || counterparts[s.Section] < 0 {
				continue
			}
			home := counterparts[s.Section]
			if s.Defined() { // patchelf moves a few sections
				s.Value += img.Sections[home].Addr - debug.Sections[s.Section].Addr
			}
			s.Section = elf.SectionIndex(home)
		}
		symbols = append(symbols, s)
	}
	return symbols
}

// counterpartOf returns the index of the section that one of a debug file stands for, or -1.
func (img *Image) counterpartOf(described *Section) int {
	hasName := func(s Section) bool { return s.Name == described.Name && s.Loaded() == described.Loaded() }
	isSame := func(s Section) bool { return hasName(s) && s.Addr == described.Addr }
	if i := slices.IndexFunc(img.Sections, isSame); i >= 0 {
		return i
	}
	return slices.IndexFunc(img.Sections, hasName)
}

// ExpectDebugLink lays the file out as one that has DWARF, for readers that will find it in a debug file.
// No unloaded section may be added after it.
func (w *Writer) ExpectDebugLink() {
	w.unloaded = append(w.unloaded, unloadedSection(DebugLinkSection, elf.SHT_PROGBITS, 4, []byte{}))
}

// AddedSymbols returns what [Writer.AddSymbols] was given.
func (w *Writer) AddedSymbols() []NewSymbol { return w.symbols.added }

// SymbolsFor joins old symbols with new ones, for the file that Bytes has made.
func (w *Writer) SymbolsFor(old []Symbol, added []NewSymbol) SymbolTable {
	other := *w
	other.symbols = symbolOrders{added: added}
	return SymbolTable(other.symbolTable(old, w.plan, w.newIndex))
}

// A writtenFile is the file from [Writer.Bytes], with its headers exactly as they were written.
type writtenFile struct {
	*Image
	segments []elf.Prog64
}

func parseWritten(file []byte) (writtenFile, error) {
	img, err := ParseDebug(file)
	if err != nil {
		return writtenFile{}, err
	}
	segments := make([]elf.Prog64, img.Header.Phnum)
	_, err = binary.Decode(file[img.Header.Phoff:], binary.LittleEndian, segments)
	return writtenFile{img, segments}, err
}

// planned returns the sections but for their names' table, which is last. Before that come the symbols.
func (f writtenFile) planned(withSymbols bool) []plannedSection {
	kept := f.Sections[:f.Header.Shstrndx]
	isSymbolTable := func(s Section) bool { return s.is(elf.SHT_SYMTAB) && !s.Loaded() }
	if i := slices.IndexFunc(kept, isSymbolTable); i >= 0 && !withSymbols {
		kept = kept[:i]
	}
	sections := make([]plannedSection, len(kept))
	for i, s := range kept {
		sections[i].Section = s
		if int(s.Link) >= len(kept) {
			sections[i].Link = 0
		}
	}
	return sections
}

// DebugFileOf returns the separate debug file for a file from [Writer.Bytes]. It has that file's headers, but of what
// is loaded only the notes, by which readers match the two.
func DebugFileOf(file []byte, symbols SymbolTable, more []Unloaded) ([]byte, error) {
	f, err := parseWritten(file)
	if err != nil {
		return nil, err
	}
	sections := slices.DeleteFunc(f.planned(false), isDebugLink)
	for i := range sections {
		sections[i].hollow(f.Image)
	}
	for _, s := range more {
		if f.Section(s.Name) == nil {
			s.Link, s.Info = 0, 0
			sections = append(sections, plannedSection{s.Section, s.Data})
		}
	}
	if len(symbols.symbols) > 0 {
		sections = appendSymbolSections(sections, symbolTable(symbols))
	}
	sections = appendSectionNames(sections)
	end := placeInOrder(sections[1:], headerSize+uint64(len(f.segments))*segmentHeaderSize)

	header := f.Header
	header.Phoff = headerSize
	out, err := finishFile(nil, header, sections, end)
	_, segmentsErr := binary.Encode(out[headerSize:], binary.LittleEndian, hollowSegments(f.segments, sections))
	return out, errors.Join(err, segmentsErr)
}

func isDebugLink(s plannedSection) bool { return s.Name == DebugLinkSection }

// hollow gives a section the content that it has in a debug file.
func (s *plannedSection) hollow(from *Image) {
	staysInProgram := s.Loaded() && !s.is(elf.SHT_NOTE) ||
		s.Name == PackedSection || strings.HasPrefix(s.Name, ".temper.")
	switch {
	case s.is(elf.SHT_NULL):
	case staysInProgram:
		s.Type = uint32(elf.SHT_NOBITS)
	default:
		s.data = from.Content(&s.Section)
	}
}

// placeInOrder gives sections their offsets from a start on, and returns the end of all.
func placeInOrder(sections []plannedSection, next uint64) (end uint64) {
	for i := range sections {
		s := &sections[i]
		s.Off = next
		if s.data != nil {
			s.Off, s.Size = AlignUp(next, s.Addralign), uint64(len(s.data))
			next = s.Off + s.Size
		}
	}
	return next
}

// hollowSegments returns the program headers of a debug file. The loaded segments keep their offsets, since perf
// takes them for the program's.
func hollowSegments(segments []elf.Prog64, sections []plannedSection) []elf.Prog64 {
	hollow := slices.Clone(segments)
	for i := range hollow {
		p := &hollow[i]
		first := slices.IndexFunc(sections, func(s plannedSection) bool {
			return s.Loaded() && s.is(elf.SHT_NOTE) && s.Addr == p.Vaddr
		})
		switch t := elf.ProgType(p.Type); {
		case t == elf.PT_PHDR: // readers want a segment to hold what this leads to
			*p = elf.Prog64{}
		case (t == elf.PT_NOTE || t == elf.PT_GNU_PROPERTY) && first >= 0:
			p.Off = sections[first].Off
		default:
			p.Filesz = 0
		}
	}
	return hollow
}

// A SymbolFilter says which of a program's symbols stay in it beside a debug file. With nil, it gets no table at all.
type SymbolFilter func(*Symbol) bool

// WithDebugLink returns a file from [Writer.Bytes] with the content of a [DebugLinkSection]. Of what the segments
// hold, only the ELF header's account of the sections changes.
func WithDebugLink(file, link []byte, stays SymbolFilter) ([]byte, error) {
	f, err := parseWritten(file)
	if err != nil {
		return nil, err
	}
	sections := f.planned(stays != nil)
	var end uint64
	for _, p := range f.segments {
		if p.Filesz > 0 && isLoad(p) {
			end = max(end, p.Off+p.Filesz)
		}
	}
	for i := range sections {
		if s := &sections[i]; s.InFile() {
			end = max(end, s.Off+s.Size)
		}
	}
	kept := len(sections)
	if !slices.ContainsFunc(sections, isDebugLink) {
		sections = append(sections, unloadedSection(DebugLinkSection, elf.SHT_PROGBITS, 4, nil))
	}
	sections = appendSectionNames(sections)
	at := slices.IndexFunc(sections, isDebugLink)
	sections[at].data = link
	newEnd := placeInOrder(sections[len(sections)-1:], placeInOrder(sections[at:at+1], end))
	for i := range sections[:kept] {
		if s := &sections[i]; s.is(elf.SHT_SYMTAB) && !s.Loaded() {
			s.filterSymbols(f.Image, stays)
		}
	}
	out, err := finishFile(file[:end], f.Header, sections, newEnd)
	for _, s := range f.Sections[kept:] {
		if s.Off < end { // the symbols may have lain in padding
			clear(out[s.Off:][:s.Size])
		}
	}
	return out, err
}

// filterSymbols shortens the file's symbol table where it lies.
func (s *plannedSection) filterSymbols(file *Image, stays SymbolFilter) {
	old := file.Content(&s.Section)
	s.data, s.Size, s.Info = make([]byte, len(old)), 0, 0
	for i := range file.Symbols {
		if symbol := &file.Symbols[i]; stays(symbol) {
			s.Size += uint64(copy(s.data[s.Size:], old[i*symbolSize:][:symbolSize]))
			if symbol.Local() {
				s.Info++
			}
		}
	}
}

// finishFile returns a file that starts with some bytes, and has the sections' content up to an end.
func finishFile(start []byte, header elf.Header64, sections []plannedSection, end uint64) ([]byte, error) {
	header.Shoff = AlignUp(end, 8)
	header.Shnum = uint16(len(sections))
	header.Shstrndx = header.Shnum - 1
	out := make([]byte, header.Shoff+uint64(len(sections))*sectionHeaderSize)
	copy(out, start)
	headers := make([]elf.Section64, len(sections))
	for i, s := range sections {
		if s.data != nil {
			copy(out[s.Off:], s.data)
		}
		headers[i] = s.Section64
	}
	_, headerErr := binary.Encode(out, binary.LittleEndian, header)
	_, sectionsErr := binary.Encode(out[header.Shoff:], binary.LittleEndian, headers)
	return out, errors.Join(headerErr, sectionsErr)
}
