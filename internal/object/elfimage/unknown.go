package elfimage

import (
	"debug/elf"
	"slices"
	"strings"
)

// Region is a part of a file whose format is not known. It may list pcs, for a reader that is not known either.
type Region struct {
	Addr uint64 // zero if it is not loaded
	Data []byte
}

// SegmentSFrame is PT_GNU_SFRAME, which leads to a second set of unwind tables.
const SegmentSFrame elf.ProgType = 0x6474e554

// UnknownRegions returns the sections, notes and segments of kinds that are not on the lists below.
func (img *Image) UnknownRegions() (regions []Region) {
	for i := range img.Sections {
		s := &img.Sections[i]
		addr := s.Addr
		if !s.Loaded() {
			addr = 0
		}
		switch {
		case s.is(elf.SHT_NOTE):
			regions = append(regions, img.unknownNotes(s)...)
		case s.InFile() && !s.Executable() && !s.isKnown():
			regions = append(regions, Region{addr, img.Content(s)})
		}
	}
	for _, p := range img.Segments {
		if data, _ := img.fileRange(p.Off, p.Filesz); len(data) > 0 && !isKnownSegment(elf.ProgType(p.Type)) {
			regions = append(regions, Region{p.Vaddr, data})
		}
	}
	return regions
}

func (img *Image) unknownNotes(s *Section) (regions []Region) {
	for n := range img.notes(s) {
		if n.isKnown() {
			continue
		}
		r := Region{Data: n.description}
		if s.Loaded() {
			r.Addr = n.offset - s.Off + s.Addr
		}
		regions = append(regions, r)
	}
	return regions
}

// isKnown reports whether a note holds no address, or only those that probes and annobin's checks of a build use.
func (n *note) isKnown() bool {
	owners := []string{"GNU", "Go", "FDO", "Android", "stapsdt"}
	return slices.Contains(owners, n.owner) || strings.HasPrefix(n.owner, "GA")
}

func isKnownSegment(t elf.ProgType) bool {
	switch t {
	case elf.PT_NULL, elf.PT_LOAD, elf.PT_DYNAMIC, elf.PT_INTERP, elf.PT_NOTE, elf.PT_PHDR, elf.PT_TLS,
		elf.PT_GNU_EH_FRAME, elf.PT_GNU_STACK, elf.PT_GNU_RELRO, elf.PT_GNU_PROPERTY, SegmentSFrame:
		return true
	}
	return false
}

// isKnown reports whether a section is ordinary data, or a table by which no program looks up a pc in a copy.
func (s *Section) isKnown() bool {
	switch elf.SectionType(s.Type) {
	case elf.SHT_SYMTAB, elf.SHT_DYNSYM, elf.SHT_STRTAB, elf.SHT_SYMTAB_SHNDX, elf.SHT_RELA, elf.SHT_REL, typeRELR,
		elf.SHT_HASH, elf.SHT_GNU_HASH, elf.SHT_DYNAMIC, elf.SHT_GNU_VERSYM, elf.SHT_GNU_VERNEED, elf.SHT_GNU_VERDEF,
		elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY:
		return true
	}
	return s.IsDebugInfo() || slices.ContainsFunc(knownSections(), func(name string) bool {
		rest, found := strings.CutPrefix(s.Name, name)
		return found && (rest == "" || rest[0] == '.' || strings.HasSuffix(name, "_"))
	})
}

// knownSections lists names.
// Each also stands for those that go on with a dot, or with anything after a last underscore.
func knownSections() []string {
	return []string{
		// What compilers and linkers make of a program's data.
		".rodata", ".lrodata", ".data", ".ldata", ".tdata", ".got", ".interp", ".ctors", ".dtors", ".jcr",
		".tm_clone_table", ".gnu", ".comment", ".stapsdt.base", ".probes",
		// Tables that are rebuilt.
		FrameSection, FrameIndexSection, ".gcc_except_table", SFrameSection, ".gopclntab",
		// Data of glibc, Go, CPython and LLVM's counters, whose pointers to functions are only called or compared.
		"__libc_", ".noptrdata", ".typelink", ".itablink", ".gosymtab", ".go", ".PyRuntime", "__llvm_prf_",
		// Descriptions that only tools read.
		".gnu_debugdata", ".stack_sizes", ".llvm_bb_addr_map", ".llvm_addrsig", ".BTF", ".ctf", ".rustc", ".bolt.org",
		".ARM.attributes",
		// Files that a program carries, in which any number occurs.
		".gresource", ".nv_fatbin", ".hip_fatbin",
	}
}
