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
// The places are tried in the order of planHeaders, from the one that suits most readers to the one that always exists.

// lowestBase keeps a program clear of the addresses that Linux refuses to map (vm.mmap_min_addr).
const lowestBase = 0x10000

// planHeaders chooses the table's place.
// Only the first maxStaying of the dynamic tables may stay in the old memory.
func (w *Writer) planHeaders(tables []*part, maxStaying int) (*headerPlan, error) {
	evicted := tables[maxStaying:] // where no table can slide
	if i := slices.IndexFunc(tables[:maxStaying], func(p *part) bool { return p.mustMove }); i >= 0 {
		evicted = tables[i:]
	}
	first := w.img.loads()[0]
	if first.Off == 0 && first.Filesz >= headerSize {
		if plan := w.atStartOf(first, tables, maxStaying); plan != nil {
			return plan, nil
		}
		if plan := w.inNewFirstPage(evicted); plan != nil {
			return plan, nil
		}
		plan := w.inLaterSegment(tables, maxStaying) // pads the file, even if it fails
		if plan != nil {
			return plan, nil
		}
		if len(w.vacancies) > 0 && !w.img.MayBeLoader() {
			w.startOver()
			return w.planHeaders(tables, maxStaying)
		}
	}
	w.startOver()
	return w.inNewLastSegment(evicted)
}

// startOver undoes what has been cut from the file or put into it.
func (w *Writer) startOver() {
	w.img = w.original
	w.ownsData = false
	w.vacancies = nil
}

// atStartOf puts the table at the start of an old segment, or returns nil. What was there slides up: the interpreter's
// name, the notes and the dynamic tables. If those have no room to slide into, the last of them are evicted to a new
// segment, so that all keep their order. To make room for labels, the retired hash tables and the symbols'
// versions may go first, if that evicts less.
func (w *Writer) atStartOf(host elf.Prog64, tables []*part, maxStaying int) *headerPlan {
	if !w.described {
		return nil
	}
	var best *headerPlan
	for _, goesFirst := range []func(*part) bool{
		func(*part) bool { return false },
		func(p *part) bool { return p.retired },
		func(p *part) bool { return p.retired || p.tag == elf.DT_VERSYM && p.mustMove },
	} {
		plan := w.evictUntilFit(host, tables, maxStaying, goesFirst)
		if best == nil || plan != nil && plan.evictedBytes() < best.evictedBytes() {
			best = plan
		}
	}
	if best != nil {
		best.pack() // a later plan has given the same parts other places
	}
	return best
}

// evictUntilFit evicts the tables that go first, and as few of the last as it must. It returns nil if no plan fits.
func (w *Writer) evictUntilFit(
	host elf.Prog64, tables []*part, maxStaying int, goesFirst func(*part) bool,
) *headerPlan {
	for stay := maxStaying; stay >= 0 && !slices.ContainsFunc(tables[stay:], (*part).isFixed); stay-- {
		first := slices.DeleteFunc(slices.Clone(tables[:stay]), func(p *part) bool { return !goesFirst(p) })
		plan := w.newHeaderPlan(append(first, tables[stay:]...))
		plan.host, plan.table = host.Vaddr, max(host.Off, headerSize)
		if w.img.separatesSymbolTables(tables, stay) {
			continue
		}
		fits := w.makeRoom(plan, host, tables)
		if fits {
			return plan
		}
	}
	return nil
}

// makeRoom lets parts slide, from the start of the host on, until they and the table fit.
func (w *Writer) makeRoom(plan *headerPlan, host elf.Prog64, tables []*part) bool {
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
		if slices.Contains(plan.evicted, p) {
			continue
		}
		plan.pack()
		if plan.end <= s.Off && plan.movesAll(tables) {
			return true
		}
		if p == nil || p.isFixed() {
			return false
		}
		plan.slid = append(plan.slid, p)
		taken = p.oldEnd()
	}
	plan.pack()
	hasSection := len(plan.slid) > 0 || host.Off == 0 // GNU strip places a segment by its first section
	return plan.end <= limit && hasSection && plan.movesAll(tables)
}

// sectionsFrom returns the file offset to which a segment may grow, and in their order its sections before that.
func (img *Image) sectionsFrom(host elf.Prog64) (sections []*Section, limit uint64) {
	base, end := host.Vaddr-host.Off, host.Off+host.Filesz
	limit = img.pageEnd(img.End()) - base
	for _, p := range img.Segments {
		if !isLoad(p) || isUnused(p) || p == host {
			continue
		}
		if p.Vaddr > host.Vaddr {
			limit = min(limit, max(end, img.pageStart(p.Vaddr)-base))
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
func (w *Writer) inLaterSegment(tables []*part, maxStaying int) *headerPlan {
	if !w.described {
		return nil
	}
	for i := 1; i < len(w.img.loads()); i++ {
		aligned := w.alignWithFirst(i)
		if !aligned {
			return nil
		}
		if host := w.img.loads()[i]; w.img.protectsFirstPage(host) {
			if plan := w.atStartOf(host, tables, maxStaying); plan != nil {
				return plan
			}
		}
	}
	return nil
}

// alignWithFirst makes a loaded segment start with its page, as far from its file offset as the ones before it are.
// It reports whether that can be done by padding the file.
func (w *Writer) alignWithFirst(i int) bool {
	img := w.img
	before, p := img.loads()[i-1], img.loads()[i]
	inPage := p.Vaddr % img.pageSize
	padding := p.Vaddr - p.Off - img.base()
	isVacated := func(v vacancy) bool { return v.Vaddr < p.Vaddr }
	inOrder := before.Off+before.Filesz <= p.Off && before.Vaddr+before.Memsz <= p.Vaddr-inPage && padding <= p.Vaddr
	staysAligned := padding%img.largestAlignment() == 0 && p.Off%img.pageSize == inPage
	if !inOrder || !staysAligned || before.Filesz < before.Memsz || slices.ContainsFunc(w.vacancies, isVacated) {
		return false
	}
	next := img.withOwnHeaders()
	moved := &next.Segments[slices.Index(img.Segments, p)]
	w.img = next
	if padding > 0 {
		w.splice(next, p.Off, p.Off, padding)
	}
	extendDown(moved, inPage)
	return true
}

// protectsFirstPage reports whether a segment's first page is read-only once the program runs.
func (img *Image) protectsFirstPage(p elf.Prog64) bool {
	relro := img.Segment(elf.PT_GNU_RELRO)
	startsWithIt := relro != nil && relro.Vaddr-p.Vaddr < img.Arch.MinPageSize
	return elf.ProgFlag(p.Flags)&(elf.PF_R|elf.PF_W) == elf.PF_R ||
		startsWithIt && relro.Vaddr+relro.Memsz >= p.Vaddr+img.pageSize
}

// leavesGap reports whether strip would move a segment closer to the one before, if their offsets were as far apart
// as their addresses.
func (img *Image) leavesGap(before, p elf.Prog64) bool {
	return p.Vaddr-img.sectionsEnd(before) >= max(p.Align, img.Arch.MinPageSize)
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
func (w *Writer) inNewFirstPage(evicted []*part) *headerPlan {
	const maxPadding = 2 << 20
	img := w.img
	alignment := img.largestAlignment()
	inWholePages := alignment%img.pageSize == 0 && img.base()%img.pageSize == 0
	if img.Movable() || alignment > maxPadding || !inWholePages {
		return nil
	}
	plan := w.newHeaderPlan(evicted)
	plan.host, plan.table = img.base(), headerSize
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
		plan.slid = append(plan.slid, p)
		taken = p.oldEnd()
	}
	plan.count++ // in case they need a segment
	plan.pack()
	plan.shift = AlignUp(plan.end, alignment)
	if img.base() >= lowestBase+plan.shift {
		plan.count--
		plan.lowered = plan.shift
	} else {
		plan.lowered = img.pageEnd(plan.end)
	}
	if img.base() < lowestBase+plan.lowered {
		return nil
	}
	plan.base -= plan.lowered
	plan.pack()
	return plan
}

// inNewLastSegment puts the table after all else, and moves nothing for it. The file then has to be as long as the
// memory before the table: it stores its zeroed memory, and keeps the tables that it could have dropped.
func (w *Writer) inNewLastSegment(evicted []*part) (*headerPlan, error) {
	if !w.img.canMirrorMemory() {
		return nil, errors.New("there is no room for more program headers, and its segments cannot move in the file; " +
			"link it with the linker's own script")
	}
	plan := w.newHeaderPlan(evicted)
	plan.mirrorsMemory = true
	plan.count++
	return plan, nil
}

// canMirrorMemory reports whether every segment would keep its bytes and its alignment at the first one's distance
// from its address.
func (img *Image) canMirrorMemory() bool {
	for _, p := range img.Segments {
		wasAligned := (p.Vaddr-p.Off)%max(p.Align, 1) == 0
		losesAlignment := isLoad(p) && wasAligned && img.base()%max(p.Align, img.pageSize) != 0
		t := elf.ProgType(p.Type)
		_, loaded := img.addressOf(p.Off)
		losesBytes := (t == elf.PT_INTERP || !isKnownSegment(t)) && p.Filesz > 0 && !loaded
		if losesAlignment || losesBytes {
			return false
		}
	}
	return img.base()%img.pageSize == 0
}

// addLastSegment gives the table of inNewLastSegment its place, once all other sections have theirs.
func (w *Writer) addLastSegment(plan *headerPlan) {
	w.fillGaps()
	w.fillLastPage()
	home := w.add("", elf.PF_R, 8, true)
	plan.table = home.Addr - plan.base
	plan.pack()
	home.Fill(make([]byte, plan.end-plan.table))
	w.Add(paddingSection, elf.PF_R, 1).Fill(make([]byte, 1)) // GNU strip places a segment by its first section
}

// checkHeaderCount refuses a program that only the longer table would keep from starting.
func (w *Writer) checkHeaderCount(plan *headerPlan) error {
	limit := int(w.img.Arch.MinPageSize / segmentHeaderSize) // most kernels want the table to fit in a page
	startable := !w.img.IsLibrary() || w.img.MayBeLoader()
	if startable && len(w.original.Segments) <= limit && plan.count > limit {
		return fmt.Errorf("it would have %d program headers, and most kernels start no program with more than %d; "+
			"link it with the linker's own script", plan.count, limit)
	}
	return nil
}
