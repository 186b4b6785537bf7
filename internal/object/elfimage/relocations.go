package elfimage

import (
	"cmp"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
)

const (
	relocationSize = 24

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

func (img *Image) readRelocations() error {
	general, generalOK := img.dynamicTable(elf.DT_RELA, elf.DT_RELASZ)
	plt, pltOK := img.dynamicTable(elf.DT_JMPREL, elf.DT_PLTRELSZ)
	packed, packedOK := img.dynamicTable(tagRELR, tagRELRSize)
	if !generalOK || !pltOK || !packedOK {
		return damaged("its relocations lie outside the file")
	}
	if _, ok := img.Tag(elf.DT_REL); ok {
		return fmt.Errorf("uses REL relocations, which %s loaders need not support; link it without -z rel",
			img.Arch.Name)
	}
	if img.Dynamic == nil { // a static program finds its IFUNC relocations by symbol
		for i := range img.Sections {
			if s := &img.Sections[i]; s.Loaded() && s.is(elf.SHT_RELA) {
				img.readRELA(img.Content(s), s.Addr)
			}
		}
	}
	img.readRELA(general.Data, general.Addr)
	img.readRELA(plt.Data, plt.Addr)
	if err := img.readRELR(packed.Data); err != nil {
		return err
	}
	slices.SortFunc(img.Relocations, func(a, b Relocation) int { return cmp.Compare(a.Addr, b.Addr) })
	return nil
}

// dynamicTable returns the table whose address and size two dynamic entries give, if it is empty or in the file.
func (img *Image) dynamicTable(addrTag, sizeTag elf.DynTag) (table Region, ok bool) {
	addr, _ := img.Tag(addrTag)
	size, _ := img.Tag(sizeTag)
	offset, loaded := img.offsetAcross(addr, size)
	if !loaded {
		return Region{}, size == 0
	}
	return Region{Addr: addr, Data: img.Data[offset:][:size]}, true
}

func (img *Image) readRELA(table []byte, addr uint64) {
	img.Relocations = slices.Grow(img.Relocations, len(table)/relocationSize)
	for ; len(table) >= relocationSize; table, addr = table[relocationSize:], addr+relocationSize {
		info := binary.LittleEndian.Uint64(table[8:])
		if t := isa.RelocationType(elf.R_TYPE64(info)); t != noRelocation {
			img.Relocations = append(img.Relocations, Relocation{
				Addr:     binary.LittleEndian.Uint64(table),
				Addend:   binary.LittleEndian.Uint64(table[16:]),
				Type:     t,
				Symbol:   elf.R_SYM64(info),
				AddendAt: uint32(addr + 16),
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
		next += 63 * 8
		if word&1 == 0 {
			first, bitmap = word, 1
			next = word + 8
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
		i, _ := slices.BinarySearchFunc(img.Relocations, addr, func(r Relocation, addr uint64) int {
			return cmp.Compare(r.Addr, addr)
		})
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

// ImportIn returns the symbol whose address the loader puts in a GOT slot, or nothing.
func (img *Image) ImportIn(slot uint64) string {
	for _, r := range img.RelocationsIn(slot, slot+1) {
		if int(r.Symbol) < len(img.DynSymbols) {
			return img.DynSymbols[r.Symbol].Name
		}
	}
	return ""
}

// GOTBases returns the addresses that the symbol _GLOBAL_OFFSET_TABLE_ may have had, which depends on the linker.
func (img *Image) GOTBases() (bases []uint64) {
	for _, name := range []string{".got.plt", ".got"} {
		if s := img.Section(name); s != nil {
			bases = append(bases, s.Addr)
		}
	}
	if addr, ok := img.Tag(elf.DT_PLTGOT); ok && !slices.Contains(bases, addr) {
		bases = append(bases, addr)
	}
	return bases
}
