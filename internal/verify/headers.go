package verify

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/gotables"
	"github.com/temper-opt/temper/internal/origin"
)

// checkSegments shows that every old segment keeps its meaning, and that the new ones take nothing from them.
func (c *checker) checkSegments(context.Context) error {
	before, after := c.before.Header, c.after.Header
	if before.Ident != after.Ident || before.Type != after.Type || before.Flags != after.Flags {
		return violation(BadHeader, 0, "the kind of file differs")
	}
	if before.Entry != after.Entry && (c.before.IsLibrary() || !c.isHook(after.Entry)) {
		return violation(BadHeader, after.Entry, "the entry point differs")
	}
	rest := slices.Clone(c.after.Segments)
	for _, old := range c.keptSegments() {
		i := slices.IndexFunc(rest, func(p elf.Prog64) bool { return p.Type == old.Type })
		if i < 0 || rest[i].Flags != old.Flags || !c.keepsMeaning(old, rest[i]) {
			return violation(BadHeader, old.Vaddr, "the "+elf.ProgType(old.Type).String()+" segment is missing or changed")
		}
		rest = slices.Delete(rest, i, i+1)
	}
	for _, p := range rest {
		const writableCode = uint32(elf.PF_W | elf.PF_X)
		switch elf.ProgType(p.Type) {
		case elf.PT_NOTE, elf.PT_GNU_EH_FRAME:
		case elf.PT_LOAD:
			if p.Vaddr&^(elfimage.PageSize-1) < c.oldEnd || p.Flags&writableCode == writableCode {
				return violation(BadHeader, p.Vaddr, "a new segment shares a page with the old, or is both writable and executable")
			}
		default:
			return violation(BadHeader, p.Vaddr, "a "+elf.ProgType(p.Type).String()+" segment is new")
		}
	}
	for _, p := range c.after.Segments {
		if elf.ProgType(p.Type) == elf.PT_LOAD && (p.Vaddr-p.Off)%elfimage.PageSize != 0 {
			return violation(BadHeader, p.Vaddr, "a segment cannot be mapped from its offset")
		}
	}
	if c.counters != nil && !c.allows(c.counters.Addr, c.counters.Size, elf.PF_W) {
		return violation(BadHeader, c.counters.Addr, "the counters are not in new, writable memory")
	}
	return nil
}

// keptSegments returns the old segments less what was dropped, and less the padding between that and the next section.
func (c *checker) keptSegments() (kept []elf.Prog64) {
	kept = c.before.Segments
	slices.SortFunc(c.dropped, func(a, b gotables.Range) int { return cmp.Compare(b.Start, a.Start) })
	for _, hole := range c.dropped {
		kept = c.split(kept, hole)
	}
	return kept
}

func (c *checker) isDropped(addr uint64) bool {
	return slices.ContainsFunc(c.dropped, func(r gotables.Range) bool { return r.Contains(addr) })
}

func (c *checker) split(segments []elf.Prog64, hole gotables.Range) (kept []elf.Prog64) {
	for _, p := range segments {
		end := p.Vaddr + p.Memsz
		if elf.ProgType(p.Type) != elf.PT_LOAD || hole.Start <= p.Vaddr || hole.End > p.Vaddr+p.Filesz || p.Filesz != p.Memsz {
			kept = append(kept, p)
			continue
		}
		rest := p
		p.Filesz, p.Memsz, rest.Vaddr = hole.Start-p.Vaddr, hole.Start-p.Vaddr, end
		for _, s := range c.before.Sections {
			if s.Loaded() && s.InFile() && s.Addr >= hole.End {
				rest.Vaddr = min(rest.Vaddr, s.Addr)
			}
		}
		if kept, rest.Filesz, rest.Memsz = append(kept, p), end-rest.Vaddr, end-rest.Vaddr; rest.Memsz > 0 {
			kept = append(kept, rest)
		}
	}
	return kept
}

func (c *checker) isHook(addr uint64) bool {
	hook := c.after.Section(origin.HookSection)
	return c.counters != nil && hook != nil && hook.Addr == addr
}

// allows reports whether one new segment holds a range and gives the access.
func (c *checker) allows(addr, size uint64, access elf.ProgFlag) bool {
	return addr >= c.oldEnd && slices.ContainsFunc(c.after.Segments, func(p elf.Prog64) bool {
		return elf.ProgType(p.Type) == elf.PT_LOAD && elf.ProgFlag(p.Flags)&access != 0 && addr >= p.Vaddr && addr+size <= p.Vaddr+p.Memsz
	})
}

func (c *checker) keepsMeaning(old, now elf.Prog64) bool {
	offset, loaded := c.after.Offset(now.Vaddr, now.Filesz)
	switch elf.ProgType(old.Type) {
	case elf.PT_LOAD:
		if end := now.Vaddr + now.Filesz; c.isStripped() && end < old.Vaddr+old.Filesz && !c.holdsSection(end, old.Vaddr+old.Filesz) {
			if old.Filesz == old.Memsz { // strip ends a segment with its last section
				old.Memsz = end - old.Vaddr
			}
			old.Filesz = end - old.Vaddr
		}
		if old.Vaddr == c.before.Segment(elf.PT_LOAD).Vaddr { // holds the headers, so it may grow
			return now.Vaddr <= old.Vaddr && now.Vaddr+now.Filesz >= old.Vaddr+old.Filesz && now.Memsz-now.Filesz == old.Memsz-old.Filesz
		}
		return now.Vaddr == old.Vaddr && now.Memsz == old.Memsz && now.Filesz == old.Filesz
	case elf.PT_PHDR:
		return loaded && offset == c.after.Header.Phoff && now.Filesz == uint64(c.after.Header.Phnum)*uint64(c.after.Header.Phentsize)
	case elf.PT_GNU_EH_FRAME:
		return true // checkFrameTables follows it
	case elf.PT_GNU_STACK:
		return now.Memsz == old.Memsz
	case elf.PT_GNU_RELRO: // strip may trim it, but the loader rounds its end down to a page
		return now.Vaddr == old.Vaddr && (now.Vaddr+now.Memsz)/elfimage.PageSize == (old.Vaddr+old.Memsz)/elfimage.PageSize
	}
	return now.Vaddr == c.movedTo(old.Vaddr) && now.Memsz == old.Memsz && now.Filesz == old.Filesz && now.Align == old.Align &&
		(now.Filesz == 0 || !loaded || offset == now.Off)
}

// holdsSection reports whether a section of the original has bytes from start up to end.
func (c *checker) holdsSection(start, end uint64) bool {
	return slices.ContainsFunc(c.before.Sections, func(s elfimage.Section) bool {
		return s.Loaded() && s.InFile() && s.Addr < end && start < s.Addr+s.Size
	})
}

// counterpart returns the section that an old loaded one has become.
func (c *checker) counterpart(old *elfimage.Section) *elfimage.Section {
	for i := range c.after.Sections {
		if s := &c.after.Sections[i]; s.Addr == old.Addr && s.Size == old.Size && s.Loaded() && s.InFile() && (s.Name == old.Name || s.Name == ".temper.old"+old.Name) {
			return s
		}
	}
	return c.after.Section(old.Name)
}

// movedTo returns where the byte at an old address now is.
func (c *checker) movedTo(addr uint64) uint64 {
	if old := c.before.SectionAt(addr); old != nil {
		if now := c.counterpart(old); now != nil {
			return addr - old.Addr + now.Addr
		}
	}
	return addr
}

// checkData shows that all the loaded bytes outside the code are the same, or have moved together with
// the headers and dynamic entries that lead to them.
func (c *checker) checkData(context.Context) error {
	id, idAddr := c.before.BuildID()
	if newID, _ := c.after.BuildID(); newID == nil || bytes.Equal(id, newID) {
		return violation(BadHeader, idAddr, "it has no build id of its own")
	}
	type gap struct{ start, end uint64 }
	first := c.after.Segment(elf.PT_LOAD).Vaddr
	headersEnd := first + c.after.Header.Phoff + uint64(c.after.Header.Phnum)*uint64(c.after.Header.Phentsize)
	excused := []gap{{idAddr, idAddr + uint64(len(id))}}
	if dynamic := c.before.Segment(elf.PT_DYNAMIC); dynamic != nil {
		excused = append(excused, gap{dynamic.Vaddr, dynamic.Vaddr + dynamic.Filesz})
	}
	words := maps.Clone(c.replaced)
	for addr := range c.replaced {
		for _, r := range c.before.RelocationsIn(addr, addr+8) {
			words[uint64(r.AddendAt)] = true
		}
	}
	compare := func(old, now []byte, from, to uint64) error {
		if len(now) < len(old) {
			return violation(StrayChange, to, "bytes of the original are missing")
		}
		for at := nextDifference(old, now, 0); at < len(old); at = nextDifference(old, now, at) {
			addr := from + uint64(at)
			if words[addr&^7] {
				at++
				continue
			}
			i := slices.IndexFunc(excused, func(g gap) bool { return addr >= g.start && addr < g.end })
			if i < 0 {
				return violation(StrayChange, to+uint64(at), "a byte of data differs")
			}
			at = int(excused[i].end - from)
		}
		return nil
	}

	var covered []gap
	for i := range c.before.Sections {
		old := &c.before.Sections[i]
		if !old.Loaded() || !old.InFile() || slices.Contains(c.dropped, gotables.Range{Start: old.Addr, End: old.Addr + old.Size}) {
			continue
		}
		now := c.counterpart(old)
		if now == nil || now.Addr != old.Addr && !mayMove(old) || now.Addr%max(old.Addralign, 1) != old.Addr%max(old.Addralign, 1) {
			return violation(BadHeader, old.Addr, "the section "+old.Name+" is missing or has moved")
		}
		if !old.Executable() {
			if err := compare(c.before.Content(old), c.after.Content(now), old.Addr, now.Addr); err != nil {
				return err
			}
		}
		covered = append(covered, gap{old.Addr, old.Addr + old.Size})
	}
	// Between the sections, only the headers and the notes after them may differ.
	for _, p := range c.after.Segments {
		if t := elf.ProgType(p.Type); (t == elf.PT_NOTE || t == elf.PT_INTERP) && p.Vaddr < first+elfimage.PageSize {
			headersEnd = max(headersEnd, p.Vaddr+p.Filesz)
		}
	}
	excused = append(append(excused, gap{0, headersEnd}), covered...)
	for _, p := range c.keptSegments() {
		if elf.ProgType(p.Type) == elf.PT_LOAD && p.Filesz > 0 {
			if err := compare(c.before.From(p.Vaddr)[:p.Filesz], c.after.From(p.Vaddr), p.Vaddr, p.Vaddr); err != nil && !c.isStripped() {
				return err
			}
		}
	}
	return c.checkDynamic()
}

// isStripped reports whether the output has been through strip, which zeroes the bytes between sections.
func (c *checker) isStripped() bool { return len(c.after.Symbols) == 0 }

// mayMove reports whether only the headers and the dynamic section lead to a section.
func mayMove(s *elfimage.Section) bool {
	switch elf.SectionType(s.Type) {
	case elf.SHT_PROGBITS:
		return s.Name == ".interp"
	case elf.SHT_DYNAMIC, elf.SHT_INIT_ARRAY, elf.SHT_FINI_ARRAY, elf.SHT_PREINIT_ARRAY:
		return false
	}
	return !s.Executable() && s.Name != elfimage.FrameSection && s.Name != elfimage.FrameIndexSection
}

func (c *checker) checkDynamic() error {
	const tagRELR = 36
	before, after := c.before.Dynamic, c.after.Dynamic
	_, hadInit := c.before.Tag(elf.DT_INIT)
	for i := range max(len(before), len(after)) {
		var old, now elf.Dyn64
		if i < len(before) {
			old = before[i]
		}
		if i < len(after) {
			now = after[i]
		}
		switch elf.DynTag(old.Tag) {
		case elf.DT_HASH, elf.DT_GNU_HASH, elf.DT_SYMTAB, elf.DT_STRTAB, elf.DT_VERSYM, elf.DT_VERNEED, elf.DT_VERDEF, elf.DT_RELA, elf.DT_JMPREL, tagRELR:
			old.Val = c.movedTo(old.Val)
		case elf.DT_RELASZ:
			old.Val = now.Val // checkRelocations compares the entries
		case elf.DT_INIT, elf.DT_NULL, elf.DT_RELACOUNT, elf.DT_SYMENT:
			if elf.DynTag(now.Tag) == elf.DT_INIT && c.isHook(now.Val) && hadInit == (now.Tag == old.Tag) {
				continue
			}
		}
		if now != old {
			return violation(BadHeader, old.Val, "the dynamic entry "+elf.DynTag(old.Tag).String()+" differs")
		}
	}
	return nil
}

// nextDifference returns the first index from at on where two slices differ, or at least the length of a.
func nextDifference(a, b []byte, at int) int {
	const stride = 64
	for at+stride <= len(a) && bytes.Equal(a[at:at+stride], b[at:at+stride]) {
		at += stride
	}
	for at < len(a) && a[at] == b[at] {
		at++
	}
	return at
}
