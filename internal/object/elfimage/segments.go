package elfimage

import (
	"debug/elf"
	"slices"
)

// placeSegments gives the new sections file offsets, and returns their segments and the room that is left.
func (w *Writer) placeSegments(plan *headerPlan) (loads []elf.Prog64, free freeSpace) {
	gap := w.planGap(plan, max(w.img.segmentsEnd()+plan.shift, plan.end))
	end := gap.end
	for i, s := range w.added {
		if w.startsSegment(i) {
			offset, inGap := gap.segments[i]
			switch {
			case plan.mirrorsMemory:
				offset = s.Addr - plan.base
			case !inGap:
				offset = w.offsetAfter(end, i)
			}
			loads = append(loads, elf.Prog64{
				Type: uint32(elf.PT_LOAD), Flags: uint32(s.access), Align: w.img.pageSize,
				Vaddr: s.Addr, Paddr: s.Addr, Off: offset,
			})
		}
		load := &loads[len(loads)-1]
		s.offset = load.Off + s.Addr - load.Vaddr
		load.Memsz = s.Addr + s.Size - load.Vaddr
		if s.Data != nil {
			load.Filesz = load.Memsz
		}
		end = max(end, load.Off+load.Filesz)
	}
	return loads, freeSpace{gap.start, gap.end, end}
}

// offsetAfter returns the first file offset in a page after end that suits the segment which starts with a section.
func (w *Writer) offsetAfter(end uint64, first int) uint64 {
	offset := w.img.smallPageEnd(end)
	return offset + (w.added[first].Addr-offset)%w.congruence(first)
}

// faultWindow is how much Linux maps around a page of a file that is touched. It rounds the address to that, and recent
// kernels also map the whole of each folio that they meet, whose bounds are round in the file.
const faultWindow = 64 << 10

// congruence returns the modulus in which offsets and addresses agree, in the segment that starts with a section.
// Where they disagree, a touch makes two windows resident instead of one. A movable file's address cannot be known.
func (w *Writer) congruence(first int) uint64 {
	for _, s := range w.added[first:w.segmentEnd(first)] {
		if s.Sparse && !w.img.Movable() {
			return max(faultWindow, w.img.pageSize)
		}
	}
	return w.img.pageSize
}

func (w *Writer) startsSegment(i int) bool {
	return i == 0 || w.added[i].access != w.added[i-1].access || w.added[i].apart
}

// segmentEnd returns the index after the last section of the segment that starts with a section.
func (w *Writer) segmentEnd(first int) int {
	end := first + 1
	for end < len(w.added) && !w.startsSegment(end) {
		end++
	}
	return end
}

func (w *Writer) addedNamed(name string) *NewSection {
	if i := slices.IndexFunc(w.added, func(s *NewSection) bool { return s.name == name }); i >= 0 {
		return w.added[i]
	}
	return nil
}

// segmentCount returns how many headers segmentTable will make, if the table needs no segment of its own.
func (w *Writer) segmentCount() int {
	n := len(slices.DeleteFunc(slices.Clone(w.img.Segments), isUnused)) + len(w.vacancies)
	for i := range w.added {
		if w.startsSegment(i) {
			n++
		}
	}
	if w.addedNamed(FrameIndexSection) != nil && w.img.Segment(elf.PT_GNU_EH_FRAME) == nil {
		n++
	}
	if id, _ := w.img.BuildID(); id == nil {
		n++
	}
	return n
}

func (w *Writer) segmentTable(plan *headerPlan, loads []elf.Prog64) []elf.Prog64 {
	var table []elf.Prog64
	afterLoads := 0
	for _, p := range w.img.Segments {
		switch t := elf.ProgType(p.Type); {
		case isUnused(p):
			continue
		case t == elf.PT_PHDR:
			p = withFlagsOf(p, readOnlySegment(t, plan.base+plan.table, plan.table, plan.tableSize(), 8))
		case t == elf.PT_LOAD:
			table = append(table, plan.adjustLoad(w.img, p)...)
			for _, v := range w.vacancies {
				if v.Vaddr == p.Vaddr+p.Memsz {
					table = append(table, v.Prog64)
				}
			}
			afterLoads = len(table)
			continue
		case t == SegmentSFrame && w.addedNamed(SFrameSection) != nil:
			s := w.addedNamed(SFrameSection)
			p = withFlagsOf(p, readOnlySegment(t, s.Addr, s.offset, s.Size, s.align))
		case t == SegmentSFrame && w.addedNamed(FrameSection) != nil:
			p = elf.Prog64{} // it lacks the copies, and its readers turn to .eh_frame without it
		case t == elf.PT_INTERP && plan.mirrorsMemory: // the kernel goes by its offset alone
			addr, _ := w.img.addressOf(p.Off)
			p.Off = addr - plan.base
		case p.Filesz > 0 || p.Memsz > 0 && t != elf.PT_GNU_STACK:
			oldAddr := p.Vaddr
			p.Vaddr, p.Off = plan.relocate(p.Vaddr, p.Off)
			p.Paddr += p.Vaddr - oldAddr
		}
		table = append(table, p)
	}
	table = slices.Insert(table, afterLoads, loads...) // loaders want them in the order of their addresses
	if s := w.addedNamed(FrameIndexSection); s != nil {
		index := readOnlySegment(elf.PT_GNU_EH_FRAME, s.Addr, s.offset, s.Size, s.align)
		if i := slices.IndexFunc(table, func(p elf.Prog64) bool { return p.Type == index.Type }); i >= 0 {
			table[i] = withFlagsOf(table[i], index)
		} else {
			table = append(table, index)
		}
	}
	if n := plan.newNote; n != nil {
		table = append(table, readOnlySegment(elf.PT_NOTE, n.to, n.toOffset, uint64(len(n.data)), n.align))
	}
	return table
}

func readOnlySegment(t elf.ProgType, addr, offset, size, align uint64) elf.Prog64 {
	return elf.Prog64{
		Type: uint32(t), Flags: uint32(elf.PF_R), Align: align,
		Vaddr: addr, Paddr: addr, Off: offset, Filesz: size, Memsz: size,
	}
}

func withFlagsOf(old, p elf.Prog64) elf.Prog64 {
	p.Flags = old.Flags
	return p
}
