package elfimage

import (
	"debug/elf"
	"slices"
)

// vacantSection names the addresses that an old table has left, so that strip keeps them mapped.
const vacantSection = ".temper.vacant"

// vacancy is a read-only range that no longer has bytes of its own. It must stay mapped, or the kernel could give it to
// the next mmap, and a runtime would take that memory for the module's. So it maps the table's successor once more.
// Zeros would need a segment that is writable, or that not every loader accepts.
type vacancy struct {
	elf.Prog64
	successor string
}

// Drop leaves a read-only section out of the new file, once a larger one of the same name has been added.
// It does nothing if the program may use the section, or no page would be saved.
func (w *Writer) Drop(s *Section) {
	if !w.referenced(s.Addr, s.Addr+s.Size) {
		w.vacate(s.Addr, s.Addr+s.Size, s.Name)
	}
}

// Reuse is Drop, but keeps the first bytes of the section under a new name, for the caller to edit. It reports whether
// it has done so.
func (w *Writer) Reuse(s *Section, name string, size uint64) bool {
	isExported := func(d Symbol) bool { return d.Defined() && s.Contains(d.Value) }
	if size > s.Size || w.referenced(s.Addr, s.Addr+s.Size) || slices.ContainsFunc(w.img.DynSymbols, isExported) {
		return false
	}
	index := w.img.sectionsIn(s.Addr, s.Addr+s.Size)[0]
	kept := w.img.Sections[index]
	w.vacate(s.Addr+size, s.Addr+s.Size, s.Name)
	if w.img.Sections[index].InFile() {
		return false
	}
	kept.Name, kept.Size = name, size
	w.img.Sections[index] = kept
	return true
}

// DropOldFrames is Drop for .eh_frame and its index, if they are large.
func (w *Writer) DropOldFrames() {
	const large = 64 << 10
	img := w.img
	frames, index := img.Section(FrameSection), img.Section(FrameIndexSection)
	if frames == nil || index == nil || frames.Size < large || w.mayRead(frames) || w.mayRead(index) {
		return
	}
	for _, p := range img.Segments {
		// A program that knows the end of its code may read on from there.
		if end := p.Vaddr + p.Memsz; isLoad(p) && elf.ProgFlag(p.Flags)&elf.PF_X != 0 && w.referenced(end, end+1) {
			return
		}
	}
	start, end := min(frames.Addr, index.Addr), max(frames.Addr+frames.Size, index.Addr+index.Size)
	if len(img.sectionsIn(start, end)) == 2 {
		w.vacate(start, end, FrameSection)
		return
	}
	w.vacate(frames.Addr, frames.Addr+frames.Size, FrameSection)
	w.vacate(index.Addr, index.Addr+index.Size, FrameIndexSection)
}

// mayRead reports whether the program knows where an unwind table is. In a fixed-address program many a number
// looks like an address, so only those count that start-up code and linkers' symbols give: near its start and end.
func (w *Writer) mayRead(s *Section) bool {
	end := s.Addr + s.Size
	if w.img.Movable() {
		return w.referenced(s.Addr, end)
	}
	return w.referenced(s.Addr, min(s.Addr+w.img.Arch.MinPageSize, end)) || w.referenced(end-8, end)
}

// sectionsIn returns the indexes of the loaded sections that have bytes from start up to end.
func (img *Image) sectionsIn(start, end uint64) (indexes []int) {
	for i := range img.Sections {
		if s := &img.Sections[i]; s.Loaded() && s.InFile() && s.Addr < end && s.Addr+s.Size > start {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// largestAlignment returns that of the loaded segments.
func (img *Image) largestAlignment() uint64 {
	largest := img.pageSize
	for _, p := range img.Segments {
		if isLoad(p) {
			largest = max(largest, p.Align)
		}
	}
	return largest
}

// vacate takes the whole pages from start up to end out of the file, and splits their segment around them.
func (w *Writer) vacate(start, end uint64, successor string) {
	img := w.img
	index := slices.IndexFunc(img.Segments, func(p elf.Prog64) bool {
		return isLoad(p) && start > p.Vaddr && end <= p.Vaddr+p.Filesz
	})
	isExported := func(d Symbol) bool { return d.Defined() && d.Value >= start && d.Value < end }
	savesPage := end-start >= 2*img.pageSize
	// Offsets and addresses will no longer agree in more bits than a page has.
	staysAligned := img.largestAlignment() <= img.pageSize
	if !w.described || index < 0 || !savesPage || !staysAligned || slices.ContainsFunc(img.DynSymbols, isExported) {
		return
	}
	whole := img.Segments[index]
	// Abseil takes the parts of an executable segment to have one distance from their offsets.
	misleadsAbseil := elf.ProgFlag(whole.Flags)&elf.PF_X != 0 && w.meetsAbseil
	if elf.ProgFlag(whole.Flags)&elf.PF_W != 0 || whole.Filesz != whole.Memsz || misleadsAbseil {
		return
	}
	first, last := img.pageEnd(start), img.pageStart(end)
	wholeEnd := whole.Vaddr + whole.Filesz
	pieces := []elf.Prog64{partOf(whole, whole.Vaddr, first)}
	vacantEnd := wholeEnd
	if end < wholeEnd {
		pieces = append(pieces, partOf(whole, last, wholeEnd))
		vacantEnd = last
	}
	w.vacancies = append(w.vacancies, vacancy{partOf(whole, first, vacantEnd), successor})

	rest := img.withOwnHeaders()
	rest.Segments = slices.Replace(rest.Segments, index, index+1, pieces...)
	for _, i := range img.sectionsIn(start, end) {
		rest.Sections[i] = Section{}
	}
	offset := func(addr uint64) uint64 { return addr - whole.Vaddr + whole.Off }
	w.splice(rest, offset(first), offset(last), 0)
	clear(rest.Data[offset(start):][:end-start-(last-first)])
}

// partOf returns the stretch of a segment from start up to end.
func partOf(p elf.Prog64, start, end uint64) elf.Prog64 {
	skipped := start - p.Vaddr
	p.Vaddr = start
	p.Paddr += skipped
	p.Off += skipped
	p.Filesz, p.Memsz = end-start, end-start
	return p
}

// withOwnHeaders returns a copy of the image whose segments and sections may be changed.
func (img *Image) withOwnHeaders() *Image {
	next := *img
	next.Segments = slices.Clone(img.Segments)
	next.Sections = slices.Clone(img.Sections)
	return &next
}

// splice makes next the writer's image, with zeros in place of the bytes from offset start up to end.
// next must have headers of its own, and those of what follows are moved along.
func (w *Writer) splice(next *Image, start, end, zeros uint64) {
	if w.ownsData {
		next.Data = slices.Replace(next.Data, int(start), int(end), make([]byte, zeros)...)
	} else {
		next.Data = slices.Concat(next.Data[:start], make([]byte, zeros), next.Data[end:])
	}
	move := func(offset *uint64) {
		if *offset >= end {
			*offset += zeros - (end - start)
		}
	}
	for i := range next.Sections {
		move(&next.Sections[i].Off)
	}
	for i := range next.Segments {
		move(&next.Segments[i].Off)
	}
	next.source = nil
	w.img, w.ownsData = next, true
}

// placeVacancies gives each vacancy the file offset of its successor.
func (w *Writer) placeVacancies() {
	for i := range w.vacancies {
		v := &w.vacancies[i]
		v.Off = w.img.pageStart(w.addedNamed(v.successor).offset)
	}
}
