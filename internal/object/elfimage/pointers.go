package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
)

// Pointer returns the address in this file that the 8 bytes at addr hold when the program starts.
func (img *Image) Pointer(addr uint64) (uint64, bool) {
	switch rs, word := img.RelocationsIn(addr, addr+8), img.From(addr); {
	case len(word) < 8:
	case len(rs) == 0 && !img.Movable():
		return binary.LittleEndian.Uint64(word), true
	case len(rs) == 1 && rs[0].Addr == addr && rs[0].Type == img.Arch.Relocations.Relative:
		return rs[0].Addend, true
	}
	return 0, false
}

// SetPointer makes an old word, which [Image.Pointer] can read, start out with another address.
func (w *Writer) SetPointer(addr, target uint64) {
	word := binary.LittleEndian.AppendUint64(nil, target)
	w.Edit(addr, word)
	for _, r := range w.img.RelocationsIn(addr, addr+8) {
		if r.AddendAt != 0 {
			w.Edit(uint64(r.AddendAt), word)
		}
	}
}

// AddPointer makes a word of a new section start out with an address. In a position-independent file
// the loader writes it, so there the section must be writable.
func (w *Writer) AddPointer(s *NewSection, offset, target uint64) {
	binary.LittleEndian.PutUint64(s.Data[offset:], target)
	if w.img.Movable() {
		for _, field := range []uint64{s.Addr + offset, elf.R_INFO(0, uint32(w.img.Arch.Relocations.Relative)), target} {
			w.relocations = binary.LittleEndian.AppendUint64(w.relocations, field)
		}
	}
}

// extendRelocations gives the table of relocations its new entries, if there are any.
// It returns how many of the tables, from the first on, can then stay.
func (w *Writer) extendRelocations(tables []*part) (stay int, err error) {
	if len(w.relocations) == 0 {
		return len(tables), nil
	}
	img := w.img
	addr, hasTable := img.Tag(elf.DT_RELA)
	size, hasSize := img.Tag(elf.DT_RELASZ)
	stay = slices.IndexFunc(tables, func(p *part) bool { return p.tag == elf.DT_RELA })
	if !hasTable || !hasSize {
		return 0, errors.New("it has no table of relocations to extend; link it without -z pack-relative-relocs")
	}
	if size > 0 && (stay < 0 || tables[stay].isFixed()) {
		return 0, errors.New("its table of relocations cannot be extended, since the program may read it itself")
	}
	w.setDynamic(img.tagIndex(elf.DT_RELASZ), elf.DT_RELASZ, size+uint64(len(w.relocations)))
	if size > 0 && !slices.ContainsFunc(tables[stay:], (*part).isFixed) && !img.partsSymbolTables(tables, stay) {
		tables[stay].extra = w.relocations
		return stay, nil
	}
	// The table is empty, or those after it cannot follow. So it stays, and the loader gets a longer copy.
	if size > 0 {
		tables[stay].fixed = true
	}
	longer := w.Add(RelocationSection, elf.PF_R, 8).Fill(append(w.editedBytes(addr, size), w.relocations...))
	w.setDynamic(img.tagIndex(elf.DT_RELA), elf.DT_RELA, longer.Addr)
	return len(tables), nil
}

// RelocationSection holds a longer copy of a table of relocations that could not move.
const RelocationSection = ".temper.relocations"

// editedBytes returns a copy of old bytes, with the edits that lie within them.
func (w *Writer) editedBytes(addr, size uint64) []byte {
	offset, _ := w.img.span(addr, size)
	data, edited := slices.Clone(w.img.Data[offset:][:size]), w.edited
	for _, e := range w.edits {
		if at := uint64(e.addr) - addr; at < uint64(len(data)) {
			copy(data[at:], edited[:e.size])
		}
		edited = edited[e.size:]
	}
	return data
}
