package elfimage

import (
	"debug/elf"
	"slices"
)

// Drop leaves a read-only section out of the new file, whose segment is split around it.
// It does nothing if the program may use the section, or no page would be saved.
func (w *Writer) Drop(s *Section) {
	if !w.referenced(s.Addr, s.Addr+s.Size) {
		w.cut(s)
	}
}

// DropOldFrames does that for .eh_frame and its index, once new ones have been added, if they are large.
func (w *Writer) DropOldFrames() {
	const large = 64 << 10
	img := w.img
	frames, index := img.Section(FrameSection), img.Section(FrameIndexSection)
	if frames == nil || index == nil || frames.Size < large || w.mayRead(frames) || w.mayRead(index) {
		return
	}
	for _, p := range img.Segments {
		// A hole would cost such a segment its alignment. A program that knows etext may read on from there.
		end := p.Vaddr + p.Memsz
		if isLoad(p) && (p.Align > PageSize || elf.ProgFlag(p.Flags)&elf.PF_X != 0 && w.referenced(end, end+1)) {
			return
		}
	}
	if frames.Addr < index.Addr { // the later goes first, since a segment must keep its start
		frames, index = index, frames
	}
	w.cut(frames)
	w.cut(w.img.Section(index.Name))
}

// mayRead reports whether the program knows where an unwind table is. In a fixed-address program many a number
// looks like an address, so only those count that start-up code and linkers' symbols give: near its start and end.
func (w *Writer) mayRead(s *Section) bool {
	end := s.Addr + s.Size
	if w.img.Movable() {
		return w.referenced(s.Addr, end)
	}
	return w.referenced(s.Addr, min(s.Addr+PageSize, end)) || w.referenced(end-8, end)
}

func (w *Writer) cut(s *Section) {
	img, end := w.img, s.Addr+s.Size
	index := slices.IndexFunc(img.Segments, func(p elf.Prog64) bool { return isLoad(p) && s.Addr > p.Vaddr && end <= p.Vaddr+p.Filesz })
	if index < 0 || s.Size < 2*PageSize || slices.ContainsFunc(img.DynSymbols, func(d Symbol) bool { return d.Defined() && s.Contains(d.Value) }) {
		return
	}
	if p := img.Segments[index]; elf.ProgFlag(p.Flags)&elf.PF_W == 0 && p.Filesz == p.Memsz {
		w.img, w.ownsData = img.without(s, index, w.ownsData), true
	}
}

// without returns the image that is left when a section is cut from the segment at index.
// Whole pages leave the file, so that offsets still agree with addresses.
func (img *Image) without(s *Section, index int, inPlace bool) *Image {
	cut, end := s.Size&^(PageSize-1), s.Addr+s.Size
	shifted := func(offset uint64) uint64 {
		if offset >= s.Off+s.Size {
			return offset - cut
		}
		return offset
	}
	rest := *img
	if rest.mapped = false; inPlace {
		rest.Data = slices.Delete(img.Data, int(s.Off), int(s.Off+cut))
	} else {
		rest.Data = slices.Concat(img.Data[:s.Off], img.Data[s.Off+cut:])
	}
	clear(rest.Data[s.Off:][:s.Size-cut])

	rest.Sections = slices.Clone(img.Sections)
	whole, resumes := img.Segments[index], img.Segments[index].Vaddr+img.Segments[index].Filesz
	for i := range rest.Sections {
		other := &rest.Sections[i]
		if other.Off = shifted(other.Off); img.Sections[i] == *s {
			*other = Section{}
		} else if other.Loaded() && other.InFile() && other.Addr >= end {
			resumes = min(resumes, other.Addr)
		}
	}

	before, after := whole, whole
	before.Filesz, before.Memsz = s.Addr-whole.Vaddr, s.Addr-whole.Vaddr
	skipped := resumes - whole.Vaddr
	after.Vaddr, after.Paddr, after.Off = resumes, whole.Paddr+skipped, whole.Off+skipped
	after.Filesz, after.Memsz = whole.Filesz-skipped, whole.Memsz-skipped
	pieces := []elf.Prog64{before, after}
	if after.Filesz == 0 {
		pieces = pieces[:1]
	}
	rest.Segments = slices.Replace(slices.Clone(img.Segments), index, index+1, pieces...)
	for i := range rest.Segments {
		p := &rest.Segments[i]
		if p.Off = shifted(p.Off); isLoad(*p) {
			p.Align = PageSize
		}
	}
	return &rest
}
