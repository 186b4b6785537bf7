package elfimage

import "debug/elf"

// patchelf leaves headers that loaders take, but that say less than what is loaded or say it twice. The functions here
// restate them, and change nothing about the running program.

// canJoin reports whether two segments touch or overlap, and load what a single one would.
func canJoin(first, second elf.Prog64) bool {
	return first.Flags == second.Flags && first.Vaddr-first.Off == second.Vaddr-second.Off &&
		first.Filesz == first.Memsz && second.Vaddr-first.Vaddr <= first.Memsz &&
		(second.Filesz == second.Memsz || second.Vaddr+second.Filesz >= first.Vaddr+first.Memsz) &&
		(second.Align <= first.Align || (first.Vaddr-first.Off)%second.Align == 0)
}

// join makes the first segment load all that both did, and the second header unused.
func join(first, second *elf.Prog64) {
	distance := second.Vaddr - first.Vaddr
	first.Filesz = max(first.Filesz, distance+second.Filesz)
	first.Memsz = max(first.Memsz, distance+second.Memsz)
	first.Align = max(first.Align, second.Align)
	*second = elf.Prog64{}
}

// joinAround makes one segment of those that each hold a part of a section. strip would drop such a section.
func (img *Image) joinAround(s *Section) {
	for first := img.loadAt(s.Addr); first != nil && s.Contains(first.Vaddr+first.Memsz); {
		second := img.loadAt(first.Vaddr + first.Memsz)
		if second == nil || !canJoin(*first, *second) {
			return
		}
		join(first, second)
	}
}

// stretchOver lengthens the segments over a section that lies in the rest of their first or last pages.
// Segments are mapped by whole pages, so such a section is loaded, and patchelf relies on that.
func (img *Image) stretchOver(s *Section) {
	_, inFile := img.fileRange(s.Off, s.Size)
	if _, inSegment := img.Offset(s.Addr, s.Size); inSegment || !inFile {
		return
	}
	for i := range img.Segments {
		p := &img.Segments[i]
		if !isLoad(*p) || p.Filesz == 0 || s.Addr-s.Off != p.Vaddr-p.Off {
			continue
		}
		start, end := p.Vaddr, p.Vaddr+p.Memsz
		pagesStart, pagesEnd := img.smallPageStart(start), img.smallPageEnd(end)
		from, to := max(s.Addr, pagesStart), min(s.Addr+s.Size, pagesEnd)
		if from >= to {
			continue
		}
		if from < start && !img.overlapsMemory(pagesStart, start-pagesStart) {
			extendDown(p, start-from)
		}
		if to > end && p.Filesz == p.Memsz && !img.overlapsMemory(end, pagesEnd-end) {
			p.Filesz, p.Memsz = to-p.Vaddr, to-p.Vaddr
		}
	}
}

func extendDown(p *elf.Prog64, by uint64) {
	p.Vaddr -= by
	p.Paddr -= by
	p.Off -= by
	p.Filesz += by
	p.Memsz += by
}

// stretchOverHeader does the same for the ELF header, which ld -N leaves in the first page of the first segment.
func (img *Image) stretchOverHeader() {
	if p := img.loadAt(img.loads()[0].Vaddr); p != nil && p.Off == p.Vaddr%img.Arch.MinPageSize {
		extendDown(p, p.Off)
	}
}

// locateThreadZeros puts .tbss back in its segment. In a Go program patchelf moves it out, and GNU strip would then
// empty the segment.
func (img *Image) locateThreadZeros(s *Section) {
	if p := img.Segment(elf.PT_TLS); p != nil && p.Vaddr == 0 && s.Size == p.Memsz {
		s.Addr, s.Off = p.Vaddr, p.Off
	}
}
