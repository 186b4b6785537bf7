package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
)

// Pointer returns the address in this file that the 8 bytes at addr hold when the program starts.
func (img *Image) Pointer(addr uint64) (uint64, bool) {
	word := img.From(addr)
	relocations := img.RelocationsIn(addr, addr+8)
	switch {
	case len(word) < 8:
	case len(relocations) == 0 && !img.Movable():
		return binary.LittleEndian.Uint64(word), true
	case len(relocations) == 1 && relocations[0].Addr == addr && relocations[0].Type == img.Arch.Relocations.Relative:
		return relocations[0].Addend, true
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
		info := elf.R_INFO(0, uint32(w.img.Arch.Relocations.Relative))
		for _, field := range []uint64{s.Addr + offset, info, target} {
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
	if size > 0 && !slices.ContainsFunc(tables[stay:], (*part).isFixed) && !img.separatesSymbolTables(tables, stay) {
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
	offset, _ := w.img.offsetAcross(addr, size)
	data := slices.Clone(w.img.Data[offset:][:size])
	edited := w.edited
	for _, e := range w.edits {
		if at := uint64(e.addr) - addr; at < uint64(len(data)) {
			copy(data[at:], edited[:e.size])
		}
		edited = edited[e.size:]
	}
	return data
}
