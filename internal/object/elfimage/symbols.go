package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"slices"
	"strings"
)

const symbolSize = 24

// Symbol is an entry of a symbol table.
type Symbol struct {
	Name        string
	Value, Size uint64
	Section     elf.SectionIndex
	Info, Other uint8
}

// Type returns what kind of thing the symbol names.
func (s *Symbol) Type() elf.SymType { return elf.ST_TYPE(s.Info) }

// Local reports whether the symbol is private to its object file.
func (s *Symbol) Local() bool { return elf.ST_BIND(s.Info) == elf.STB_LOCAL }

// Defined reports whether the symbol's value is an address in this file.
func (s *Symbol) Defined() bool {
	return s.Section != elf.SHN_UNDEF && s.Section < elf.SHN_LORESERVE && s.Type() != elf.STT_TLS
}

// IsFunction reports whether the symbol names a function of this file.
func (s *Symbol) IsFunction() bool {
	return s.Defined() && (s.Type() == elf.STT_FUNC || s.Type() == elf.STT_GNU_IFUNC)
}

// IsMapping reports whether the symbol only says that code or data starts at its address, and names nothing.
func (img *Image) IsMapping(s *Symbol) bool {
	marks := img.Arch.MappingSymbols
	name, _, _ := strings.Cut(s.Name, ".")
	return name != "" && (name == marks.Code || name == marks.Data) && s.Type() == elf.STT_NOTYPE
}

func (img *Image) readSymbols() (err error) {
	img.Symbols, err = img.readSymbolTable(img.sectionOfType(elf.SHT_SYMTAB))
	if err != nil {
		return err
	}
	img.DynSymbols, err = img.readSymbolTable(img.sectionOfType(elf.SHT_DYNSYM))
	return err
}

// placed returns those of another table's symbols that name something in memory, with the indexes of this file's
// sections.
func (img *Image) placed(table []Symbol) (placed []Symbol) {
	for _, s := range table {
		if s.Defined() && s.Name != "" && s.Type() != elf.STT_SECTION {
			s.Section = img.sectionIndexOf(&s)
			placed = append(placed, s)
		}
	}
	return placed
}

// sectionIndexOf returns the index of the loaded section that holds a dynamic symbol. The index that the symbol gives
// may be stale, since GNU strip removes sections and leaves the dynamic symbols as they are.
func (img *Image) sectionIndexOf(symbol *Symbol) elf.SectionIndex {
	if symbol.Section == elf.SHN_UNDEF || symbol.Section >= elf.SHN_LORESERVE {
		return symbol.Section
	}
	holds := func(s Section) bool {
		if symbol.Type() == elf.STT_TLS {
			return s.Loaded() && elf.SectionFlag(s.Flags)&elf.SHF_TLS != 0
		}
		return s.takesMemory() && symbol.Value-s.Addr <= s.Size
	}
	inTable := int(symbol.Section) < len(img.Sections)
	if inTable && holds(img.Sections[symbol.Section]) {
		return symbol.Section
	}
	if i := slices.IndexFunc(img.Sections, holds); i >= 0 {
		return elf.SectionIndex(i)
	}
	if inTable && img.Sections[symbol.Section].Loaded() {
		return symbol.Section
	}
	// A linker's symbol may lie outside all sections. Loaders ask only that it names one.
	return elf.SectionIndex(max(1, slices.IndexFunc(img.Sections, func(s Section) bool { return s.Executable() })))
}

func (img *Image) sectionOfType(t elf.SectionType) *Section {
	for i := range img.Sections {
		if img.Sections[i].is(t) {
			return &img.Sections[i]
		}
	}
	return nil
}

func (img *Image) readSymbolTable(s *Section) ([]Symbol, error) {
	if s == nil {
		return nil, nil
	}
	table := img.Content(s)
	names := img.Names(string(img.Content(&img.Sections[s.Link])))
	symbols := make([]Symbol, len(table)/symbolSize)
	for i := range symbols {
		entry := table[i*symbolSize:]
		symbols[i] = Symbol{
			Name:    names.At(binary.LittleEndian.Uint32(entry)),
			Info:    entry[4],
			Other:   entry[5],
			Section: elf.SectionIndex(binary.LittleEndian.Uint16(entry[6:])),
			Value:   binary.LittleEndian.Uint64(entry[8:]),
			Size:    binary.LittleEndian.Uint64(entry[16:]),
		}
	}
	if names.Exhausted() {
		return nil, excessive("the names of its symbols take", maxNameCover)
	}
	return symbols, nil
}

// Defines reports whether either symbol table defines the name.
func (img *Image) Defines(name string) bool {
	for _, table := range [][]Symbol{img.DynSymbols, img.Symbols} {
		for i := range table {
			if table[i].Name == name && table[i].Defined() {
				return true
			}
		}
	}
	return false
}

// Imports reports whether the file takes the name from another.
func (img *Image) Imports(name string) bool {
	return slices.ContainsFunc(img.DynSymbols, func(s Symbol) bool { return s.Name == name && !s.Defined() })
}
