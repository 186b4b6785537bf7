package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"slices"
)

// front is the plan for the program header table, and for the parts that make way for it.
type front struct {
	base  uint64 // the address that the start of the file stands for
	host  uint64 // the address of the old segment that gets the table, unless spread is set
	table uint64 // its file offset
	count int    // its length
	end   uint64 // the file offset after it and the slid parts

	// A new first page moves the old contents up in the file by shift, and lies below them in memory by lowered.
	shift, lowered uint64
	// spread says that every segment is as far from its file offset as the first, and has all its bytes in the file.
	spread bool

	slid    []*part
	evicted []*part
	newNote *part // the build id of a program that had none; also in slid
}

const buildIDSize = 20

func (w *Writer) newFront(evicted []*part) *front {
	f := &front{base: w.img.base(), count: w.segmentCount(), evicted: evicted}
	if id, _ := w.img.BuildID(); id == nil {
		id := note{owner: "GNU", kind: noteBuildID, description: make([]byte, buildIDSize)}
		f.newNote = &part{align: 4, data: appendNote(nil, id)}
		f.slid = append(f.slid, f.newNote)
	}
	return f
}

func (f *front) tableSize() uint64 { return uint64(f.count) * segmentHeaderSize }

// pack places the slid parts after the table.
func (f *front) pack() {
	f.end = f.table + f.tableSize()
	for _, p := range f.slid {
		p.toOffset = p.placeFrom(f.end)
		p.to, f.end = f.base+p.toOffset, p.toOffset+uint64(len(p.data))
	}
}

// houseEvicted puts the evicted tables at the end of the last segment.
func (w *Writer) houseEvicted(f *front) {
	for i, p := range f.evicted {
		if p.tag == elf.DT_STRTAB && i == len(f.evicted)-1 {
			p.extra = []byte{0} // Clang's control-flow integrity wants the names to end before their segment does
		}
		// Nameless, since the table keeps its own section header.
		p.home = w.Add("", elf.PF_R, 1)
		p.home.Addr = p.placeFrom(p.home.Addr)
		p.to = p.home.Fill(slices.Concat(p.data, p.extra)).Addr
	}
}

// pointAtMoved makes the dynamic section lead to the tables' new places.
func (w *Writer) pointAtMoved(f *front) {
	for _, p := range slices.Concat(f.slid, f.evicted) {
		if p.tag != elf.DT_NULL {
			w.setDynamic(w.img.tagIndex(p.tag), p.tag, p.to)
		}
	}
}

// offsetOf returns the new file offset of old bytes that keep their address.
func (f *front) offsetOf(addr, offset uint64) uint64 {
	if f.spread {
		return max(addr, f.base) - f.base
	}
	return offset + f.shift
}

// relocate returns the new address and file offset of what was at the given ones.
func (f *front) relocate(addr, offset uint64) (newAddr, newOffset uint64) {
	for _, parts := range [][]*part{f.slid, f.evicted} {
		for _, p := range parts {
			if p != f.newNote && addr-p.from < uint64(len(p.data)) {
				return addr - p.from + p.to, addr - p.from + p.toOffset
			}
		}
	}
	return addr, f.offsetOf(addr, offset)
}

// growth returns by how much the section at an old address grows.
func (f *front) growth(addr uint64) uint64 {
	if i := slices.IndexFunc(f.evicted, func(p *part) bool { return p.from == addr }); i >= 0 {
		return uint64(len(f.evicted[i].extra))
	}
	return 0
}

// adjustLoad returns the segments that an old one becomes.
func (f *front) adjustLoad(img *Image, p elf.Prog64) []elf.Prog64 {
	end, padded := f.paddedEnd(img, p)
	switch {
	case padded:
		p.Memsz = end - p.Vaddr
		p.Off, p.Filesz = p.Vaddr-f.base, p.Memsz
	case p.Vaddr != f.host:
		p.Off += f.shift
	case f.lowered != f.shift:
		p.Off += f.shift
		return []elf.Prog64{readOnlySegment(elf.PT_LOAD, f.base, 0, f.end, PageSize), p}
	default:
		p.Vaddr, p.Paddr = p.Vaddr-f.shift, p.Paddr-f.shift
		p.Filesz, p.Memsz = max(p.Filesz+f.shift, f.end-p.Off), max(p.Memsz+f.shift, f.end-p.Off)
	}
	return []elf.Prog64{p}
}

// paddedEnd returns where an old segment ends, if it must keep its length in the file when that is stripped.
// It reaches up to the next one's page if the table is there, or if strip would close the gap between them.
func (f *front) paddedEnd(img *Image, p elf.Prog64) (end uint64, padded bool) {
	next := elf.Prog64{Vaddr: alignUp(img.End(), PageSize)}
	loads := img.loads()
	if i := slices.Index(loads, p); i+1 < len(loads) {
		next = loads[i+1]
	}
	padded = f.spread || p.Vaddr < f.host
	if next.Vaddr == f.host || padded && img.leavesGap(p, next) {
		return max(p.Vaddr+p.Memsz, next.Vaddr&^(PageSize-1)), true
	}
	return p.Vaddr + p.Memsz, padded
}

// move takes the parts from their old places in out, where they have been edited, to their new ones.
func (f *front) move(img *Image, out []byte) {
	take := func(p *part) []byte {
		offset, _ := img.Offset(p.from, 1)
		old := out[f.offsetOf(p.from, offset):][:len(p.data)]
		defer clear(old)
		return slices.Clone(old)
	}
	for _, p := range f.evicted {
		copy(out[p.toOffset:], take(p))
	}
	for _, p := range f.slid {
		if p != f.newNote {
			p.data = take(p)
		}
	}
	clear(out[f.table:f.end])
	for _, p := range f.slid {
		copy(out[p.toOffset:], p.data)
	}
}

// forwardOldHeader makes the old ELF header, which stays where __ehdr_start points, lead to the program headers in
// force. They lie before it, so the offset is negative.
func (f *front) forwardOldHeader(out []byte, header elf.Header64) error {
	if f.shift == 0 {
		return nil
	}
	header.Phoff -= f.lowered
	_, err := binary.Encode(out[f.shift:], binary.LittleEndian, header)
	return err
}

// buildID returns the build id's bytes within the new file.
func (f *front) buildID(img *Image, out []byte) []byte {
	if n := f.newNote; n != nil {
		return out[n.toOffset+uint64(len(n.data))-buildIDSize:][:buildIDSize]
	}
	id, addr := img.BuildID()
	offset, _ := img.Offset(addr, 1)
	_, offset = f.relocate(addr, offset)
	return out[offset:][:len(id)]
}
