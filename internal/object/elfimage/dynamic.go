package elfimage

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
)

const (
	dynamicEntrySize = 16
	relocationSize   = 24

	tagRELRSize elf.DynTag      = 35
	tagRELR     elf.DynTag      = 36
	typeRELR    elf.SectionType = 19

	noRelocation isa.RelocationType = 0 // on every architecture
)

// Relocation is a place that the loader writes to.
type Relocation struct {
	Addr   uint64
	Addend uint64
	Type   isa.RelocationType
	Symbol uint32 // index into DynSymbols
	// AddendAt is the address of the addend in the table, or zero where the place itself holds it.
	AddendAt uint32
}

func (img *Image) readDynamic() error {
	p := img.Segment(elf.PT_DYNAMIC)
	if p == nil {
		return nil
	}
	// The loader goes by the address, and reads up to the terminator.
	entries := img.From(p.Vaddr)
	if offset, ok := img.span(p.Vaddr, p.Filesz); ok && p.Filesz > uint64(len(entries)) {
		entries = img.Data[offset:][:p.Filesz]
	}
	if p.Filesz == 0 {
		entries = nil
	}
	for ; len(entries) >= dynamicEntrySize; entries = entries[dynamicEntrySize:] {
		d := elf.Dyn64{Tag: int64(binary.LittleEndian.Uint64(entries)), Val: binary.LittleEndian.Uint64(entries[8:])}
		if elf.DynTag(d.Tag) == elf.DT_NULL {
			return nil
		}
		img.Dynamic = append(img.Dynamic, d)
	}
	return errors.New("has no usable dynamic section, as a separate debug file; give the program itself")
}

// Tag returns the value of a dynamic entry.
func (img *Image) Tag(tag elf.DynTag) (value uint64, ok bool) {
	if i := img.tagIndex(tag); i >= 0 {
		return img.Dynamic[i].Val, true
	}
	return 0, false
}

func (img *Image) tagIndex(tag elf.DynTag) int {
	return slices.IndexFunc(img.Dynamic, func(d elf.Dyn64) bool { return elf.DynTag(d.Tag) == tag })
}

// Soname returns the name that a shared library gives itself, if any.
func (img *Image) Soname() string {
	at, ok := img.Tag(elf.DT_SONAME)
	if !ok {
		return ""
	}
	strings, _ := img.Tag(elf.DT_STRTAB)
	return string(cString(img.From(strings), at))
}

// IsLibrary reports whether the file is a shared library. Some of those, like libc, can also be run.
func (img *Image) IsLibrary() bool {
	flags, _ := img.Tag(elf.DT_FLAGS_1)
	if !img.Movable() || elf.DynFlag1(flags)&elf.DF_1_PIE != 0 {
		return false
	}
	_, debugged := img.Tag(elf.DT_DEBUG) // linkers too old to set DF_1_PIE still give this only to executables
	return !debugged && img.Dynamic != nil
}

func (img *Image) readRelocations() error {
	var tables [][]byte
	var addrs []uint64
	for _, tags := range [][2]elf.DynTag{{elf.DT_RELA, elf.DT_RELASZ}, {elf.DT_JMPREL, elf.DT_PLTRELSZ}, {tagRELR, tagRELRSize}} {
		addr, _ := img.Tag(tags[0])
		size, _ := img.Tag(tags[1])
		offset, loaded := img.span(addr, size)
		if size > 0 && !loaded {
			return damaged("its relocations lie outside the file")
		}
		tables, addrs = append(tables, img.Data[offset:][:size]), append(addrs, addr)
	}
	if _, ok := img.Tag(elf.DT_REL); ok {
		return errors.New("uses REL relocations, which x86-64 loaders need not support; link it without -z rel")
	}
	if img.Dynamic == nil { // a static program finds its IFUNC relocations by symbol
		for i := range img.Sections {
			if s := &img.Sections[i]; s.Loaded() && s.is(elf.SHT_RELA) {
				img.readRELA(img.Content(s), s.Addr)
			}
		}
	}
	img.readRELA(tables[0], addrs[0])
	img.readRELA(tables[1], addrs[1])
	if err := img.readRELR(tables[2]); err != nil {
		return err
	}
	slices.SortFunc(img.Relocations, func(a, b Relocation) int { return cmp.Compare(a.Addr, b.Addr) })
	return nil
}

func (img *Image) readRELA(table []byte, addr uint64) {
	img.Relocations = slices.Grow(img.Relocations, len(table)/relocationSize)
	for ; len(table) >= relocationSize; table, addr = table[relocationSize:], addr+relocationSize {
		info := binary.LittleEndian.Uint64(table[8:])
		if t := isa.RelocationType(elf.R_TYPE64(info)); t != noRelocation {
			img.Relocations = append(img.Relocations, Relocation{
				Addr: binary.LittleEndian.Uint64(table), Addend: binary.LittleEndian.Uint64(table[16:]),
				Type: t, Symbol: elf.R_SYM64(info), AddendAt: uint32(addr + 16),
			})
		}
	}
}

// readRELR expands the packed form: an even word is an address, and an odd one a bitmap of the 63 words that follow.
func (img *Image) readRELR(table []byte) error {
	var next uint64
	for ; len(table) >= 8; table = table[8:] {
		word := binary.LittleEndian.Uint64(table)
		first, bitmap := next, word>>1
		if next += 63 * 8; word&1 == 0 {
			first, bitmap, next = word, 1, word+8
		}
		for ; bitmap != 0; bitmap &= bitmap - 1 {
			addr := first + 8*uint64(bits.TrailingZeros64(bitmap))
			if len(img.Relocations) > len(img.Data)/8 {
				return errors.New("has more packed relocations than words; give the file as the linker wrote it")
			}
			var slot [8]byte // zeros, beyond the file's part of a segment
			copy(slot[:], img.From(addr))
			img.Relocations = append(img.Relocations, Relocation{
				Addr: addr, Addend: binary.LittleEndian.Uint64(slot[:]), Type: img.Arch.Relocations.Relative,
			})
		}
	}
	return nil
}

// RelocationsIn returns the relocations that write to any byte from start up to end.
func (img *Image) RelocationsIn(start, end uint64) []Relocation {
	search := func(addr uint64) int {
		i, _ := slices.BinarySearchFunc(img.Relocations, addr, func(r Relocation, a uint64) int { return cmp.Compare(r.Addr, a) })
		return i
	}
	first := search(max(start, 7) - 7)
	if first == len(img.Relocations) || img.Relocations[first].Addr >= max(start, end) {
		return nil
	}
	return img.Relocations[first:search(max(start, end))]
}

// Pointee returns the address in this file that a relocation stores, unless another module overrides it.
func (img *Image) Pointee(r Relocation) (uint64, bool) {
	types := &img.Arch.Relocations
	switch r.Type {
	case types.Relative, types.IRelative:
		return r.Addend, true
	case types.Absolute, types.GlobDat, types.JumpSlot:
		if int(r.Symbol) < len(img.DynSymbols) && img.DynSymbols[r.Symbol].Defined() {
			return img.DynSymbols[r.Symbol].Value + r.Addend, true
		}
	}
	return 0, false
}

// ConstantPointer returns the address in this file that the 8 bytes at addr hold in every run.
func (img *Image) ConstantPointer(addr uint64) (uint64, bool) {
	if !img.Constant(addr, 8) {
		return 0, false
	}
	return img.Pointer(addr)
}

// ConstantOffset returns the signed number that the 4 bytes at addr hold in every run.
func (img *Image) ConstantOffset(addr uint64) (int64, bool) {
	if !img.Constant(addr, 4) || len(img.RelocationsIn(addr, addr+4)) > 0 {
		return 0, false
	}
	return int64(int32(binary.LittleEndian.Uint32(img.From(addr)))), true
}

// ImportIn returns the symbol whose address the loader puts in a GOT slot, or nothing.
func (img *Image) ImportIn(slot uint64) string {
	for _, r := range img.RelocationsIn(slot, slot+1) {
		if int(r.Symbol) < len(img.DynSymbols) {
			return img.DynSymbols[r.Symbol].Name
		}
	}
	return ""
}
