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
		for _, host := range w.img.laterHosts() {
			if f := w.atStartOf(host, tables, most); f != nil {
				return f, nil
			}
		}
	}
	return w.inNewLastSegment(tables[most:])
}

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

// laterHosts returns the read-only segments that are as far from their file offsets as the first is, and stay so
// when the file is stripped. With --rosegment, the dynamic tables start such a segment.
func (img *Image) laterHosts() (hosts []elf.Prog64) {
	loads := img.loads()
	for i := 1; i < len(loads); i++ {
		p := loads[i]
		if p.Vaddr-p.Off != img.base() || img.leavesGap(loads[i-1], p) || loads[i-1].Filesz < loads[i-1].Memsz {
			break
		}
		if elf.ProgFlag(p.Flags) == elf.PF_R && p.Off%PageSize == 0 {
			hosts = append(hosts, p)
		}
	}
	return hosts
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
	w.img, w.vacancies = w.original, nil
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
		isOnlyInFile := !isKnownSegment(elf.ProgType(p.Type)) && p.Filesz > 0 && !img.loadsOffset(p.Off)
		if losesAlignment || isOnlyInFile {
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
