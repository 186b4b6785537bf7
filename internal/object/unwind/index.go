package unwind

import (
	"debug/elf"
	"errors"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// indexHeader is the start of the only form of .eh_frame_hdr that every unwinder can search:
// its version, and the encodings of the section's address, of the count and of the entries.
const indexHeader = "\x01" + string(rune(pcrel|sdata4)) + string(rune(udata4)) + string(rune(datarel|sdata4))

// IndexEntry pairs the start of some code with the address of its FDE.
type IndexEntry struct{ Start, FDE uint64 }

// encodeIndex returns the .eh_frame_hdr at addr for the section at frames. The entries ascend.
func encodeIndex(addr, frames uint64, entries []IndexEntry) []byte {
	b := append(make([]byte, 0, 12+8*len(entries)), indexHeader...)
	b = appendPointer(b, addr, pcrel|sdata4, frames)
	b = wire.AppendFixed(b, uint64(len(entries)), 4)
	for _, entry := range entries {
		b = wire.AppendFixed(b, entry.Start-addr, 4)
		b = wire.AppendFixed(b, entry.FDE-addr, 4)
	}
	return b
}

// ReadIndex returns the search table that unwinders find through the program headers, and the address that it
// gives for .eh_frame.
func ReadIndex(img *elfimage.Image) (entries []IndexEntry, frames uint64, err error) {
	segment := img.Segment(elf.PT_GNU_EH_FRAME)
	if segment == nil {
		return nil, 0, errors.New("no program header leads to the unwind index")
	}
	data := img.From(segment.Vaddr)
	c := newCursor(data[:min(uint64(len(data)), segment.Filesz)], segment.Vaddr, 0)
	if string(c.Bytes(4)) != indexHeader {
		c.Fail()
	}
	frames = c.pointer(pcrel | sdata4)
	for n := c.Fixed(4); n > 0 && !c.Failed(); n-- {
		start := segment.Vaddr + c.number(sdata4)
		fde := segment.Vaddr + c.number(sdata4)
		entries = append(entries, IndexEntry{Start: start, FDE: fde})
	}
	if c.Failed() {
		return nil, 0, errors.New("the unwind index is damaged")
	}
	return entries, frames, nil
}

// CheckComplete shows that a table made from these FDEs and those of the copies would lose nothing.
// An error reads as Read's do.
func (f *Frames) CheckComplete() error {
	end := f.img.End()
	leadsOutside := func(fde FDE) bool { return max(fde.Start, fde.LSDA, f.CIEs[fde.CIE].Personality) >= end }
	if slices.ContainsFunc(f.FDEs, leadsOutside) {
		return errors.New("is damaged: .eh_frame has an address beyond the file; copy or build it again")
	}
	entries, _, _ := ReadIndex(f.img) // unwinders read .eh_frame itself if they cannot search the index
	for _, entry := range entries {
		if len(f.FDEs) > 0 && entry.FDE-f.addr >= uint64(len(f.data)) {
			return errors.New("has an unwind index that leads outside .eh_frame; give the file as the linker wrote it")
		}
	}
	return nil
}
