package elfimage

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
)

// This file finds room for the longer program header table. Its readers set the terms.
//
//   - Linux before 5.18, and code that starts from __ehdr_start, add e_phoff to the address of the file's start.
//     So the table must be as far from its file offset as the first segment is.
//   - GNU strip moves the table to the start of the segment that holds it, and version 2.40 starts that segment
//     where the one before ends.
//   - GNU strip and llvm-strip move each segment down in the file as far as its alignment allows.
//   - Older GNU strip and readers of core dumps know only one place for it: right after the ELF header.
//
// The places are tried in the order of planFront, from the one that suits most readers to the one that always exists.

const (
	// lowestBase keeps a program clear of the addresses that Linux refuses to map (vm.mmap_min_addr).
	lowestBase = 0x10000
	// mostHeadersOfProgram is how many program headers fit in a page. Most kernels start no program that has more.
	mostHeadersOfProgram = PageSize / segmentHeaderSize
)

// planFront chooses the table's place. Of the dynamic tables, all after the first most have to be evicted.
func (w *Writer) planFront(tables []*part, most int) (*front, error) {
	first := w.img.loads()[0]
	if first.Off == 0 && first.Filesz >= headerSize {
		if f := w.atStartOf(first, tables, most); f != nil {
			return f, nil
		}
		if f := w.inNewFirstPage(tables[most:]); f != nil {
			return f, nil
		}
		if f := w.inLaterSegment(tables, most); f != nil {
			return f, nil
		}
		if len(w.vacancies) > 0 && !w.img.MayBeLoader() {
			w.startOver()
			return w.planFront(tables, most)
		}
	}
	w.startOver()
	return w.inNewLastSegment(tables[most:])
}

// startOver undoes what has been cut from the file or put into it.
func (w *Writer) startOver() { w.img, w.ownsData, w.vacancies = w.original, false, nil }

// atStartOf puts the table at the start of an old segment, or returns nil. What was there slides up: the interpreter's
// name, the notes and the dynamic tables. If those have no room to slide into, the last of them are evicted to a new
// segment, so that all keep their order.
func (w *Writer) atStartOf(host elf.Prog64, tables []*part, most int) *front {
	if !w.described {
		return nil
	}
	for stay := most; stay >= 0 && !slices.ContainsFunc(tables[stay:], (*part).isFixed); stay-- {
		f := w.newFront(tables[stay:])
		f.host, f.table = host.Vaddr, max(host.Off, headerSize)
		if !w.img.partsSymbolTables(tables, stay) && w.makeRoom(f, host, tables) {
			return f
		}
	}
	return nil
}

// makeRoom lets parts slide, from the start of the host on, until they and the table fit.
func (w *Writer) makeRoom(f *front, host elf.Prog64, tables []*part) bool {
	sections, limit := w.img.sectionsFrom(host)
	var taken uint64
	for _, s := range sections {
		if s.Addr < taken {
			continue
		}
		p := w.notesAt(s)
		if i := slices.IndexFunc(tables, func(t *part) bool { return t.from == s.Addr }); i >= 0 {
			p = tables[i]
		}
		if slices.Contains(f.evicted, p) {
			continue
		}
		f.pack()
		if f.end <= s.Off {
			return true
		}
		if p == nil || p.isFixed() {
			return false
		}
		f.slid, taken = append(f.slid, p), p.from+uint64(len(p.data))
	}
	f.pack()
	return f.end <= limit && (len(f.slid) > 0 || host.Off == 0) // GNU strip places a segment by its first section
}

// sectionsFrom returns the file offset to which a segment may grow, and in their order its sections before that.
func (img *Image) sectionsFrom(host elf.Prog64) (sections []*Section, limit uint64) {
	base, end := host.Vaddr-host.Off, host.Off+host.Filesz
	limit = alignUp(img.End(), PageSize) - base
	for _, p := range img.Segments {
		if !isLoad(p) || isUnused(p) || p == host {
			continue
		}
		if p.Vaddr > host.Vaddr {
			limit = min(limit, max(end, p.Vaddr&^(PageSize-1)-base))
		}
		if p.Filesz > 0 && p.Off+p.Filesz > host.Off {
			limit = min(limit, max(end, p.Off))
		}
	}
	if host.Memsz > host.Filesz {
		limit = end
	}
	for i := range img.Sections {
		if s := &img.Sections[i]; s.Loaded() && s.InFile() && s.Off+s.Size > host.Off && s.Off < limit {
			sections = append(sections, s)
		}
	}
	slices.SortStableFunc(sections, func(a, b *Section) int { return cmp.Compare(a.Off, b.Off) })
	return sections, limit
}

// inLaterSegment puts the table at the start of another old segment's first page, or returns nil. With --rosegment the
// dynamic tables are there, and can slide. Other segments may start late enough in their page.
func (w *Writer) inLaterSegment(tables []*part, most int) *front {
	for i := 1; i < len(w.img.loads()) && w.described && w.bringInLine(i); i++ {
		if host := w.img.loads()[i]; w.img.protectsFirstPage(host) {
			if f := w.atStartOf(host, tables, most); f != nil {
				return f
			}
		}
	}
	return nil
}

// bringInLine makes a loaded segment start with its page, as far from its file offset as the ones before it are.
// It reports whether that can be done by padding the file.
func (w *Writer) bringInLine(i int) bool {
	img := w.img
	before, p := img.loads()[i-1], img.loads()[i]
	lead, lag := p.Vaddr%PageSize, p.Vaddr-p.Off-img.base()
	isVacated := func(v vacancy) bool { return v.Vaddr < p.Vaddr }
	inOrder := before.Off+before.Filesz <= p.Off && before.Vaddr+before.Memsz <= p.Vaddr-lead && lag <= p.Vaddr
	if !inOrder || before.Filesz < before.Memsz || lag%img.largestAlignment() != 0 || p.Off%PageSize != lead ||
		slices.ContainsFunc(w.vacancies, isVacated) {
		return false
	}
	next := *img
	next.Segments, next.Sections = slices.Clone(img.Segments), slices.Clone(img.Sections)
	moved := &next.Segments[slices.Index(img.Segments, p)]
	w.img = &next
	if lag > 0 {
		w.splice(&next, p.Off, p.Off, lag)
	}
	extendDown(moved, lead)
	return true
}

// protectsFirstPage reports whether a segment's first page is read-only once the program runs.
func (img *Image) protectsFirstPage(p elf.Prog64) bool {
	relro := img.Segment(elf.PT_GNU_RELRO)
	return elf.ProgFlag(p.Flags)&(elf.PF_R|elf.PF_W) == elf.PF_R ||
		relro != nil && relro.Vaddr-p.Vaddr < PageSize && relro.Vaddr+relro.Memsz >= p.Vaddr+PageSize
}

// leavesGap reports whether strip would move a segment closer to the one before, if their offsets were as far apart
// as their addresses.
func (img *Image) leavesGap(before, p elf.Prog64) bool {
	return p.Vaddr-img.sectionsEnd(before) >= max(p.Align, PageSize)
}

// sectionsEnd returns the address after a segment's last section, which is where GNU strip ends the segment.
func (img *Image) sectionsEnd(p elf.Prog64) uint64 {
	end := p.Vaddr
	for i := range img.Sections {
		if s := &img.Sections[i]; s.takesMemory() && s.Addr-p.Vaddr < p.Memsz {
			end = max(end, s.Addr+min(s.Size, p.Vaddr+p.Memsz-s.Addr))
		}
	}
	return end
}

// inNewFirstPage puts the headers and the first notes of a fixed-address program below its old memory, or returns nil.
// The old contents move in the file by as much as keeps every segment's alignment. The first segment grows down by as
// much, and if the program starts too low for that, the headers get a segment of their own.
func (w *Writer) inNewFirstPage(evicted []*part) *front {
	const mostPadding = 2 << 20
	img := w.img
	alignment := img.largestAlignment()
	if img.Movable() || alignment > mostPadding || alignment%PageSize != 0 || img.base()%PageSize != 0 {
		return nil
	}
	f := w.newFront(evicted)
	f.host, f.table = img.base(), headerSize
	sections, _ := img.sectionsFrom(img.loads()[0])
	var taken uint64
	for _, s := range sections {
		if s.Addr < taken {
			continue
		}
		p := w.notesAt(s)
		if !w.described || p == nil || p.isFixed() {
			break
		}
		f.slid, taken = append(f.slid, p), p.from+uint64(len(p.data))
	}
	f.count++ // in case they need a segment
	f.pack()
	f.shift = alignUp(f.end, alignment)
	if img.base() >= lowestBase+f.shift {
		f.count--
		f.lowered = f.shift
	} else {
		f.lowered = alignUp(f.end, PageSize)
	}
	if img.base() < lowestBase+f.lowered {
		return nil
	}
	f.base -= f.lowered
	f.pack()
	return f
}

// inNewLastSegment puts the table after all else, and moves nothing for it. The file then has to be as long as the
// memory before the table: it stores its zeroed memory, and keeps the tables that it could have dropped.
func (w *Writer) inNewLastSegment(evicted []*part) (*front, error) {
	if !w.img.canSpread() {
		return nil, errors.New("there is no room for more program headers, and its segments cannot move in the file; " +
			"link it with the linker's own script")
	}
	f := w.newFront(evicted)
	f.spread = true
	f.count++
	return f, nil
}

// canSpread reports whether every segment would keep its bytes and its alignment at the first one's distance
// from its address.
func (img *Image) canSpread() bool {
	for _, p := range img.Segments {
		wasAligned := (p.Vaddr-p.Off)%max(p.Align, 1) == 0
		losesAlignment := isLoad(p) && wasAligned && img.base()%max(p.Align, PageSize) != 0
		t := elf.ProgType(p.Type)
		_, loaded := img.addressOf(p.Off)
		losesBytes := (t == elf.PT_INTERP || !isKnownSegment(t)) && p.Filesz > 0 && !loaded
		if losesAlignment || losesBytes {
			return false
		}
	}
	return img.base()%PageSize == 0
}

// addLastSegment gives the table of inNewLastSegment its place, once all other sections have theirs.
func (w *Writer) addLastSegment(f *front) {
	w.fillLastPage()
	home := w.add("", elf.PF_R, 8, true)
	f.table = home.Addr - f.base
	f.pack()
	home.Fill(make([]byte, f.end-f.table))
	w.Add(paddingSection, elf.PF_R, 1).Fill(make([]byte, 1)) // GNU strip places a segment by its first section
}

// checkHeaderCount refuses a program that only the longer table would keep from starting.
func (w *Writer) checkHeaderCount(f *front) error {
	old, startable := len(w.original.Segments), !w.img.IsLibrary() || w.img.MayBeLoader()
	if startable && old <= mostHeadersOfProgram && f.count > mostHeadersOfProgram {
		return fmt.Errorf("it would have %d program headers, and most kernels start no program with more than %d; "+
			"link it with the linker's own script", f.count, mostHeadersOfProgram)
	}
	return nil
}
