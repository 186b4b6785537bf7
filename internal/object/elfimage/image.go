// Package elfimage reads a linked 64-bit ELF file, and writes it again with more segments.
package elfimage

import (
	"bytes"
	"debug/elf"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/temper-opt/temper/internal/isa"
)

const (
	// AddressLimit bounds every address of a program and of its copies, so that 32 signed bits reach them all.
	AddressLimit = 1<<31 - 1<<24

	headerSize        = 64
	segmentHeaderSize = 56
	sectionHeaderSize = 64
)

// Image is a parsed ELF file. Every loaded segment and every section that it lists lies within Data.
type Image struct {
	Arch        *isa.Arch
	Data        []byte
	Header      elf.Header64
	Segments    []elf.Prog64
	Sections    []Section
	Dynamic     []elf.Dyn64  // up to the first DT_NULL
	Relocations []Relocation // the dynamic ones, by address
	Symbols     []Symbol     // of .symtab, by index
	DynSymbols  []Symbol     // of .dynsym, by index

	source      *source // nil unless Open made the image
	fingerprint func() Fingerprint
	pageSize    uint64
	limitFactor int // what the size limits are multiplied by
}

// Section is a section header with its name.
type Section struct {
	elf.Section64
	Name string
}

// Loaded reports whether the section takes up memory in the running program.
func (s *Section) Loaded() bool { return elf.SectionFlag(s.Flags)&elf.SHF_ALLOC != 0 }

// Executable reports whether the section holds code.
func (s *Section) Executable() bool {
	return s.Loaded() && elf.SectionFlag(s.Flags)&elf.SHF_EXECINSTR != 0 && s.InFile()
}

// InFile reports whether the section has bytes in the file.
func (s *Section) InFile() bool { return s.Size > 0 && !s.is(elf.SHT_NOBITS) && !s.is(elf.SHT_NULL) }

// Contains reports whether addr lies in the section.
func (s *Section) Contains(addr uint64) bool { return addr-s.Addr < s.Size }

// isZeroed reports whether the section is memory that starts as zeros and has no bytes in the file.
func (s *Section) isZeroed() bool {
	return s.Loaded() && s.is(elf.SHT_NOBITS) && elf.SectionFlag(s.Flags)&elf.SHF_TLS == 0
}

// takesMemory reports whether the section has addresses of its own, which .tbss has not.
func (s *Section) takesMemory() bool { return s.Loaded() && s.InFile() || s.isZeroed() }

func (s *Section) is(t elf.SectionType) bool { return elf.SectionType(s.Type) == t }

// Parse reads an ELF file from data. An error reads as the rest of a sentence that starts with the file's name.
func Parse(data []byte) (*Image, error) {
	img := &Image{Data: data}
	img.fingerprint = sync.OnceValue(img.hashCode)
	for _, step := range []func() error{
		img.readHeader, img.checkCounts, img.readSegments, img.readSections, img.findPageSize,
		img.readSectionNames, img.checkLimits, img.readSymbols, img.readDynamic, img.readRelocations,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return img, nil
}

// fileRange returns size bytes at offset off, if the file has them.
func (img *Image) fileRange(off, size uint64) ([]byte, bool) {
	if total := uint64(len(img.Data)); off > total || size > total-off {
		return nil, false
	}
	return img.Data[off : off+size : off+size], true
}

func cString(table []byte, at uint64) []byte {
	if at >= uint64(len(table)) {
		return nil
	}
	name, _, _ := bytes.Cut(table[at:], []byte{0})
	return name
}

// Section returns the first section with the given name, or nil.
func (img *Image) Section(name string) *Section {
	for i := range img.Sections {
		if img.Sections[i].Name == name {
			return &img.Sections[i]
		}
	}
	return nil
}

// SectionAt returns the loaded section whose bytes hold addr, or nil.
func (img *Image) SectionAt(addr uint64) *Section {
	for i := range img.Sections {
		if s := &img.Sections[i]; s.Contains(addr) && s.Loaded() && s.InFile() {
			return s
		}
	}
	return nil
}

// Content returns the bytes of a section. A nil section has none.
func (img *Image) Content(s *Section) []byte {
	if s == nil || !s.InFile() {
		return nil
	}
	return img.Data[s.Off : s.Off+s.Size : s.Off+s.Size]
}

// Segment returns the first segment of the given type, or nil.
func (img *Image) Segment(t elf.ProgType) *elf.Prog64 {
	for i := range img.Segments {
		if elf.ProgType(img.Segments[i].Type) == t {
			return &img.Segments[i]
		}
	}
	return nil
}

// loads returns the segments that load anything, which are in the order of their addresses.
func (img *Image) loads() []elf.Prog64 {
	return slices.DeleteFunc(slices.Clone(img.Segments), func(p elf.Prog64) bool { return !isLoad(p) || isUnused(p) })
}

// base returns the address that the start of the file stands for, going by the first segment.
func (img *Image) base() uint64 {
	first := img.loads()[0]
	return first.Vaddr - first.Off
}

func (img *Image) loadAt(addr uint64) *elf.Prog64 {
	for i := range img.Segments {
		if p := &img.Segments[i]; addr-p.Vaddr < p.Filesz && isLoad(*p) {
			return p
		}
	}
	return nil
}

// Offset returns where in the file the size bytes at addr are, if one segment loads them all.
func (img *Image) Offset(addr, size uint64) (uint64, bool) {
	p := img.loadAt(addr)
	if p == nil || size > p.Filesz-(addr-p.Vaddr) {
		return 0, false
	}
	return addr - p.Vaddr + p.Off, true
}

// From returns the bytes that the file loads from addr to the end of their segment.
func (img *Image) From(addr uint64) []byte {
	p := img.loadAt(addr)
	if p == nil {
		return nil
	}
	return img.Data[addr-p.Vaddr+p.Off : p.Off+p.Filesz : p.Off+p.Filesz]
}

// Constant reports whether the size bytes at addr come from the file and are read-only once the program runs.
func (img *Image) Constant(addr, size uint64) bool {
	if _, ok := img.Offset(addr, size); !ok {
		return false
	}
	if elf.ProgFlag(img.loadAt(addr).Flags)&elf.PF_W == 0 {
		return true
	}
	relro := img.Segment(elf.PT_GNU_RELRO)
	return relro != nil && addr >= relro.Vaddr && addr+size <= relro.Vaddr+relro.Memsz
}

// End returns the address after the last that the file loads.
func (img *Image) End() (end uint64) {
	for _, p := range img.Segments {
		if isLoad(p) && !isUnused(p) {
			end = p.Vaddr + p.Memsz
		}
	}
	return end
}

// Movable reports whether the file is position-independent.
func (img *Image) Movable() bool { return elf.Type(img.Header.Type) == elf.ET_DYN }

// Fingerprint identifies a build by its code, so that it is the same with and without symbols.
type Fingerprint [16]byte

// Fingerprint returns the hash of the code and its addresses.
func (img *Image) Fingerprint() Fingerprint { return img.fingerprint() }

func (img *Image) hashCode() Fingerprint {
	var hashes []byte
	for i := range img.Sections {
		if s := &img.Sections[i]; s.Executable() {
			sum := xxh3.Hash128Seed(img.Content(s), s.Addr).Bytes()
			hashes = append(hashes, sum[:]...)
		}
	}
	return xxh3.Hash128(hashes).Bytes()
}

// Payload returns how many bytes follow everything that the headers describe, not counting plain padding.
func (img *Image) Payload() int {
	end := img.Header.Shoff + uint64(len(img.Sections))*sectionHeaderSize
	end = max(end, img.Header.Phoff+uint64(len(img.Segments))*segmentHeaderSize, img.segmentsEnd())
	for i := range img.Sections {
		if s := &img.Sections[i]; s.InFile() {
			end = max(end, s.Off+s.Size)
		}
	}
	return len(bytes.TrimRight(img.Data[end:], "\x00"))
}

// segmentsEnd returns the file offset after the last byte of any segment.
func (img *Image) segmentsEnd() (end uint64) {
	for _, p := range img.Segments {
		_, inFile := img.fileRange(p.Off, p.Filesz)
		// The bytes of the unwind tables may have left a Writer's image.
		t := elf.ProgType(p.Type)
		if inFile && p.Filesz > 0 && !isUnused(p) && t != elf.PT_GNU_EH_FRAME && t != SegmentSFrame {
			end = max(end, p.Off+p.Filesz)
		}
	}
	return end
}

// AlignUp rounds v up to a multiple of a power of two. As in an ELF header, zero means no alignment.
func AlignUp(v, to uint64) uint64 {
	to = max(to, 1)
	return (v + to - 1) &^ (to - 1)
}

// LoadedBytes returns how much of the file is loaded, which leaves out its symbols and debug information.
func (img *Image) LoadedBytes() (size uint64) {
	for _, p := range img.loads() {
		size += p.Filesz
	}
	return size
}
