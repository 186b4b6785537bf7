package verify

import (
	"bytes"
	"context"
	"debug/elf"
	"slices"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

func isLoad(p elf.Prog64) bool { return elf.ProgType(p.Type) == elf.PT_LOAD }

func typeName(p elf.Prog64) string { return elf.ProgType(p.Type).String() }

// pageSize is a size of the pages that a kernel may use.
type pageSize uint64

func (size pageSize) start(addr uint64) uint64 { return addr &^ uint64(size-1) }
func (size pageSize) end(addr uint64) uint64   { return size.start(addr + uint64(size-1)) }

// withEveryPageSize reports whether something holds for all the sizes of pages that the original loads with.
func (c *checker) withEveryPageSize(holds func(pageSize) bool) bool {
	for size := c.arch.MinPageSize; size <= c.before.PageSize(); size *= 2 {
		if !holds(pageSize(size)) {
			return false
		}
	}
	return true
}

// checkSegments shows that every old segment keeps its meaning, and that the new ones take nothing from them.
func (c *checker) checkSegments(context.Context) error {
	rest := slices.DeleteFunc(slices.Clone(c.after.Segments), isLoad)
	for _, old := range c.before.Segments {
		if isLoad(old) {
			if !c.withEveryPageSize(func(page pageSize) bool { return c.keepsMapped(old, page) }) {
				const detail = "memory that was loaded is missing, or has other rights or less alignment"
				return violation(BadHeader, old.Vaddr, detail)
			}
			continue
		}
		if c.mustGo(old) || elf.ProgType(old.Type) == elf.PT_NULL {
			continue
		}
		i := slices.IndexFunc(rest, func(p elf.Prog64) bool { return p.Type == old.Type })
		if i < 0 || rest[i].Flags != old.Flags || !c.keepsMeaning(old, rest[i]) {
			return violation(BadHeader, old.Vaddr, "the "+typeName(old)+" segment is missing or changed")
		}
		rest = slices.Delete(rest, i, i+1)
	}
	for _, p := range rest {
		if !c.mayBeNew(p) {
			return violation(BadHeader, p.Vaddr, "a "+typeName(p)+" segment is new, or no longer true")
		}
	}
	if c.counters != nil && !c.allows(c.counters.Addr, c.counters.Size, elf.PF_W) {
		return violation(BadHeader, c.counters.Addr, "the counters are not in new, writable memory")
	}
	return c.checkLoads()
}

// mustGo reports whether a segment leads to unwind tables that lack the copies.
func (c *checker) mustGo(old elf.Prog64) bool {
	hasCopies := len(c.newFrames.FDEs) > len(c.oldFrames.FDEs)
	isReplaced := c.newSFrame != nil
	return elf.ProgType(old.Type) == elfimage.SegmentSFrame && hasCopies && !isReplaced
}

func (c *checker) mayBeNew(p elf.Prog64) bool {
	switch t := elf.ProgType(p.Type); t {
	case elf.PT_NULL:
		return true
	case elf.PT_NOTE:
		return c.isAsLoaded(p)
	case elf.PT_GNU_EH_FRAME:
		return c.isAsLoaded(p) && p == *c.after.Segment(t) // checkFrameTables has followed the first
	}
	return false
}

// isAsLoaded reports whether a segment's offset and its address lead to the same bytes.
func (c *checker) isAsLoaded(p elf.Prog64) bool {
	offset, loaded := c.after.Offset(p.Vaddr, p.Filesz)
	return loaded && offset == p.Off && p.Filesz == p.Memsz
}

// keepsMapped reports whether the output maps every page of an old segment as the original did.
// Any hole could be given to the next mmap, and then seem to be the module's.
func (c *checker) keepsMapped(old elf.Prog64, page pageSize) bool {
	end, fileEnd := old.Vaddr+old.Memsz, old.Vaddr+old.Filesz
	mapped := page.start(old.Vaddr)
	for _, p := range c.after.Segments {
		if !isLoad(p) || old.Memsz == 0 || p.Vaddr >= end || p.Vaddr+p.Memsz <= old.Vaddr {
			continue
		}
		if p.Flags != old.Flags || (page.start(p.Vaddr) > mapped || p.Align < old.Align) && !c.excusesHoles() {
			return false
		}
		mapped = page.end(p.Vaddr + p.Memsz)
		if fileEnd < end && (p.Vaddr+p.Memsz < end || !c.isZero(fileEnd, min(end, p.Vaddr+p.Filesz))) {
			return false
		}
	}
	return mapped >= end || old.Memsz == 0 || fileEnd == end && c.excusesHoles() // checkData misses no byte
}

// isZero reports whether the output's file has only zeros for the addresses from start up to end.
func (c *checker) isZero(start, end uint64) bool {
	data := c.after.From(start)
	return start >= end || end-start <= uint64(len(data)) && len(bytes.Trim(data[:end-start], "\x00")) == 0
}

// checkLoads shows that each segment can be mapped as it says, and takes no page from another.
func (c *checker) checkLoads() error {
	const rights = uint32(elf.PF_R | elf.PF_W | elf.PF_X)
	largest := pageSize(c.before.PageSize())
	loads := slices.DeleteFunc(slices.Clone(c.after.Segments), func(p elf.Prog64) bool { return !isLoad(p) })
	for i, p := range loads {
		isNew := p.Vaddr >= c.oldEnd
		writable := elf.ProgFlag(p.Flags)&elf.PF_W != 0
		isLast := i == len(loads)-1
		problem := ""
		switch {
		case !c.canBeMapped(p):
			problem = "cannot be mapped from its offset, with its alignment"
		case i > 0 && !c.liesApart(loads[i-1], p):
			problem = "shares a page with the one before"
		case isNew && (p.Flags&rights == rights || elf.ProgFlag(p.Flags)&elf.PF_R == 0):
			problem = "is new, and cannot be read, or is both writable and executable"
		case isNew && p.Memsz > p.Filesz && !writable:
			problem = "is new, and has zeroed memory that cannot be written"
		case !isNew && !c.wasLoaded(p) && !c.isNewFirstPage(p):
			problem = "lies among the old ones, where there was none"
		case p.Memsz > p.Filesz && !isLast && c.before.MayBeLoader():
			problem = "has zeroed memory, which Linux before 6.7 gives a dynamic loader only at its end"
		case isNew && !writable && isLast && (p.Vaddr+p.Filesz)%uint64(largest) != 0 && c.before.MayBeLoader():
			problem = "ends a dynamic loader within a read-only page, to which Linux before 6.7 would write"
		}
		if problem != "" {
			return violation(BadHeader, p.Vaddr, "a segment "+problem)
		}
	}
	return nil
}

// canBeMapped reports whether a segment's offset agrees with its address, as far as any of the original's did.
func (c *checker) canBeMapped(p elf.Prog64) bool {
	agrees := func(p elf.Prog64) bool { return p.Align&(p.Align-1) == 0 && (p.Vaddr-p.Off)%max(p.Align, 1) == 0 }
	wasOdd := slices.ContainsFunc(c.before.Segments, func(old elf.Prog64) bool {
		return isLoad(old) && old.Align == p.Align && !agrees(old)
	})
	return (p.Vaddr-p.Off)%c.before.PageSize() == 0 && (agrees(p) || wasOdd)
}

// liesApart reports whether a segment takes no page from the one before, but for one that it took in the original.
func (c *checker) liesApart(before, p elf.Prog64) bool {
	return c.withEveryPageSize(func(page pageSize) bool {
		return page.start(p.Vaddr) >= before.Vaddr+before.Memsz || c.sharedPage(p.Vaddr, page)
	})
}

// sharedPage reports whether the original had a segment start at addr, in a page with the end of another.
func (c *checker) sharedPage(addr uint64, page pageSize) bool {
	return slices.ContainsFunc(c.before.Segments, func(p elf.Prog64) bool {
		end := p.Vaddr + p.Memsz
		return isLoad(p) && end > page.start(addr) && end <= addr && addr < c.oldEnd
	})
}

func (c *checker) wasLoaded(p elf.Prog64) bool {
	return slices.ContainsFunc(c.before.Segments, func(old elf.Prog64) bool {
		return isLoad(old) && p.Vaddr <= old.Vaddr+old.Memsz && p.Vaddr+p.Memsz >= old.Vaddr
	})
}

// isNewFirstPage reports whether a segment holds the headers, right below a fixed-address program.
func (c *checker) isNewFirstPage(p elf.Prog64) bool {
	const lowestMappable = 0x10000
	page := pageSize(c.before.PageSize())
	return !c.before.Movable() && p.Off == 0 && elf.ProgFlag(p.Flags) == elf.PF_R && p.Memsz == p.Filesz &&
		p.Vaddr >= lowestMappable && page.end(p.Vaddr+p.Memsz) == c.before.Segment(elf.PT_LOAD).Vaddr
}

// allows reports whether one new segment holds a range and gives the access.
func (c *checker) allows(addr, size uint64, access elf.ProgFlag) bool {
	return addr >= c.oldEnd && slices.ContainsFunc(c.after.Segments, func(p elf.Prog64) bool {
		return isLoad(p) && elf.ProgFlag(p.Flags)&access != 0 && addr >= p.Vaddr && addr+size <= p.Vaddr+p.Memsz
	})
}

func (c *checker) keepsMeaning(old, now elf.Prog64) bool {
	switch elf.ProgType(old.Type) {
	case elf.PT_PHDR:
		return c.isAsLoaded(now) && now.Off == c.after.Header.Phoff && now.Filesz == c.tableSize() && c.keepsPhdrFirst()
	case elf.PT_GNU_EH_FRAME: // checkFrameTables follows it
		return c.isAsLoaded(now) || now.Vaddr == old.Vaddr && now.Memsz == old.Memsz
	case elfimage.SegmentSFrame:
		if c.newSFrame != nil { // checkSFrameTable follows it
			return c.isAsLoaded(now)
		}
	case elf.PT_GNU_STACK:
		return now.Memsz == old.Memsz
	case elf.PT_GNU_RELRO: // strip may trim it, but the loader rounds its end down to a page
		return now.Vaddr == old.Vaddr && c.withEveryPageSize(func(page pageSize) bool {
			return page.start(now.Vaddr+now.Memsz) == page.start(old.Vaddr+old.Memsz)
		})
	}
	if c.isStaleNote(old) && (now.Memsz == 0 || now.Vaddr >= old.Vaddr && now.Vaddr+now.Memsz <= old.Vaddr+old.Memsz) {
		return true
	}
	offset, loaded := c.after.Offset(now.Vaddr, now.Filesz)
	oldOffset, wasLoaded := c.before.Offset(old.Vaddr, old.Filesz)
	agreed := wasLoaded && oldOffset == old.Off
	// The kernel reads the interpreter's name by its offset. Where that agrees with the address, checkData compares it.
	isInterpreter := elf.ProgType(old.Type) == elf.PT_INTERP
	if isInterpreter && !agreed && !bytes.Equal(atOffset(c.before, old), atOffset(c.after, now)) {
		return false
	}
	return now.Vaddr == c.movedTo(old.Vaddr) && now.Memsz == old.Memsz && now.Filesz == old.Filesz &&
		now.Align == old.Align && (now.Filesz == 0 || !wasLoaded || loaded && (offset == now.Off || !agreed))
}

// atOffset returns a segment's bytes in the file, as far as that has them.
func atOffset(img *elfimage.Image, p elf.Prog64) []byte {
	rest := img.Data[min(p.Off, uint64(len(img.Data))):]
	return rest[:min(p.Filesz, uint64(len(rest)))]
}

// isStaleNote reports whether a segment for notes leads to none, as patchelf may leave it. GNU strip empties it.
func (c *checker) isStaleNote(old elf.Prog64) bool {
	t, s := elf.ProgType(old.Type), c.before.SectionAt(old.Vaddr)
	return (t == elf.PT_NOTE || t == elf.PT_GNU_PROPERTY) && (s == nil || elf.SectionType(s.Type) != elf.SHT_NOTE)
}

// keepsPhdrFirst reports whether PT_PHDR comes first if it did.
// glibc takes the load address from it, for those that follow.
func (c *checker) keepsPhdrFirst() bool {
	old, now := elf.ProgType(c.before.Segments[0].Type), elf.ProgType(c.after.Segments[0].Type)
	return old != elf.PT_PHDR || now == elf.PT_PHDR
}
