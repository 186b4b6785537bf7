package verify

import (
	"bytes"
	"context"
	"debug/elf"
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
)

// counterpart returns the section that an old loaded one has become.
func (c *checker) counterpart(old *elfimage.Section) *elfimage.Section {
	for i := range c.after.Sections {
		if s := &c.after.Sections[i]; s.Addr == old.Addr && s.Size == old.Size && s.Loaded() && s.InFile() && (s.Name == old.Name || strings.HasPrefix(s.Name, ".temper.old.")) {
			return s
		}
	}
	// Sections of one name keep their order.
	namesakes := func(img *elfimage.Image) (all []*elfimage.Section) {
		for i := range img.Sections {
			if s := &img.Sections[i]; s.Name == old.Name && s.Loaded() {
				all = append(all, s)
			}
		}
		return all
	}
	if i, now := slices.Index(namesakes(c.before), old), namesakes(c.after); i >= 0 && i < len(now) {
		return now[i]
	}
	return nil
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

// stretch is the addresses from start up to end.
type stretch struct{ start, end uint64 }

// comparison holds what may differ between the original's bytes and the output's, by the original's addresses.
type comparison struct {
	excused    []stretch
	words      map[uint64]bool // by their first byte
	symbols    stretch         // the dynamic ones
	mayBeZeros bool
}

// checkData shows that all the loaded bytes outside the code are the same, or have moved together with
// the headers and dynamic entries that lead to them.
func (c *checker) checkData(context.Context) error {
	id, idAddr := c.before.BuildID()
	if newID, _ := c.after.BuildID(); newID == nil || bytes.Equal(id, newID) {
		return violation(BadHeader, idAddr, "it has no build id of its own")
	}
	k := comparison{excused: []stretch{{idAddr, idAddr + uint64(len(id))}}, words: maps.Clone(c.replaced)}
	if dynamic := c.before.Segment(elf.PT_DYNAMIC); dynamic != nil { // checkDynamic compares the entries
		const entrySize = 16
		size := uint64(max(len(c.before.Dynamic), len(c.after.Dynamic))+1) * entrySize
		k.excused = append(k.excused, stretch{dynamic.Vaddr, dynamic.Vaddr + size})
	}
	for addr := range c.replaced {
		for _, r := range c.before.RelocationsIn(addr, addr+8) {
			k.words[uint64(r.AddendAt)] = true
		}
	}
	if addr, ok := c.before.Tag(elf.DT_SYMTAB); ok {
		if s := c.before.SectionAt(addr); s != nil && elf.SectionType(s.Type) == elf.SHT_DYNSYM {
			k.symbols = stretch{addr, s.Addr + s.Size}
		}
	}
	if err := c.compareSections(&k); err != nil {
		return err
	}
	return c.compareGaps(k)
}

func (c *checker) compareSections(k *comparison) error {
	for i := range c.before.Sections {
		old := &c.before.Sections[i]
		if !old.Loaded() || !old.InFile() || c.isDropped(old.Addr) && isReplaced(old) {
			continue
		}
		now, align := c.counterpart(old), max(old.Addralign, 1)
		if now == nil || now.Addr != old.Addr && !c.mayMove(old) || now.Addr%align != old.Addr%align {
			return violation(BadHeader, old.Addr, "the section "+old.Name+" is missing or has moved")
		}
		if old.Executable() {
			continue
		}
		if err := k.compare(c.before.Content(old), c.after.Content(now), old.Addr, now.Addr); err != nil {
			return err
		}
	}
	return nil
}

// compareGaps compares the bytes between the sections. Unless the loader reads some of them, they are free: the headers
// and what made way for them may lie there, and tools such as strip and objcopy clear them.
func (c *checker) compareGaps(k comparison) error {
	if header, loaded := c.oldHeaderAddress(); loaded {
		k.excused = append(k.excused, stretch{header, header + uint64(binary.Size(c.before.Header))})
	}
	k.mayBeZeros = !c.loaderReadsGaps()
	holders := []*elfimage.Image{c.before}
	if k.mayBeZeros {
		holders = append(holders, c.after)
		k.excused = append(k.excused, stretch{c.tableAddress(), c.tableAddress() + c.tableSize()})
	}
	for _, img := range holders {
		for i := range img.Sections {
			if s := &img.Sections[i]; s.Loaded() && s.InFile() && (img == c.before || c.isMovedOrNote(s)) {
				k.excused = append(k.excused, stretch{s.Addr, s.Addr + s.Size})
			}
		}
	}
	for _, r := range c.dropped {
		const padding = 8 // between two tables
		k.excused = append(k.excused, stretch{r.Start, (r.End + padding - 1) &^ (padding - 1)})
	}
	for _, p := range c.before.Segments {
		for addr := p.Vaddr; isLoad(p) && addr < p.Vaddr+p.Filesz; {
			old, now := c.before.From(addr), c.after.From(addr)
			// strip ends a segment with its last section. checkSegments has shown that no page is lost.
			if len(now) == 0 && k.mayBeZeros {
				now = []byte{0}
			}
			old = old[:min(len(old), max(len(now), 1))] // the output may have it in several segments
			if err := k.compare(old, now, addr, addr); err != nil {
				return err
			}
			addr += uint64(len(old))
		}
	}
	return nil
}

// isMovedOrNote reports whether a section of the output is one that may follow the program headers.
func (c *checker) isMovedOrNote(s *elfimage.Section) bool {
	interpreter := c.after.Segment(elf.PT_INTERP)
	return elf.SectionType(s.Type) == elf.SHT_NOTE || interpreter != nil && interpreter.Vaddr == s.Addr ||
		slices.ContainsFunc(c.after.Dynamic, func(d elf.Dyn64) bool { return isTable(d) && d.Val == s.Addr })
}

// loaderReadsGaps reports whether the original's headers lead to anything that no section holds.
func (c *checker) loaderReadsGaps() bool {
	for _, d := range c.before.Dynamic {
		if isTable(d) && !c.isEmptyTable(d) && c.before.SectionAt(d.Val) == nil {
			return true
		}
	}
	return slices.ContainsFunc(c.before.Segments, func(p elf.Prog64) bool {
		t := elf.ProgType(p.Type)
		isRead := t == elf.PT_INTERP || t == elf.PT_DYNAMIC || t == elf.PT_GNU_EH_FRAME
		return isRead && p.Filesz > 0 && c.before.SectionAt(p.Vaddr) == nil
	})
}

// compare checks the bytes that were at from against those that are now at to.
func (k *comparison) compare(old, now []byte, from, to uint64) error {
	if len(now) < len(old) {
		return violation(StrayChange, to, "bytes of the original are missing")
	}
	for at := nextDifference(old, now, 0); at < len(old); at = nextDifference(old, now, at) {
		addr := from + uint64(at)
		if k.words[addr&^7] || k.isRenumbered(old, now, addr, at) {
			at++
			continue
		}
		i := slices.IndexFunc(k.excused, func(s stretch) bool { return addr >= s.start && addr < s.end })
		switch {
		case i >= 0:
			at = int(min(k.excused[i].end-from, uint64(len(old))))
		case k.mayBeZeros && now[at] == 0:
			at++
		default:
			return violation(StrayChange, to+uint64(at), "a byte of data differs")
		}
	}
	return nil
}

// isRenumbered reports whether a byte is of a dynamic symbol's section index, and that names a section in both files.
// Loaders ask no more of it, and tools renumber the sections.
func (k *comparison) isRenumbered(old, now []byte, addr uint64, at int) bool {
	const symbolSize, indexAt = 24, 6
	within := int((addr-k.symbols.start)%symbolSize) - indexAt
	isIndex := addr >= k.symbols.start && addr < k.symbols.end && (within == 0 || within == 1)
	if !isIndex || at < within || at-within+2 > len(old) {
		return false
	}
	namesSection := func(table []byte) bool {
		index := elf.SectionIndex(binary.LittleEndian.Uint16(table[at-within:]))
		return index != elf.SHN_UNDEF && index < elf.SHN_LORESERVE
	}
	return namesSection(old) && namesSection(now)
}

// isReplaced reports whether a section is one of the tables that the output may have a new version of.
func isReplaced(s *elfimage.Section) bool {
	return s.Name == elfimage.FrameSection || s.Name == elfimage.FrameIndexSection || s.Name == gotables.Section
}

// mayMove reports whether only the headers and the dynamic section lead to a section.
func (c *checker) mayMove(s *elfimage.Section) bool {
	if elf.SectionType(s.Type) == elf.SHT_NOTE {
		return !c.before.HasRelativeNote(s.Addr, s.Addr+s.Size)
	}
	interpreter := c.before.Segment(elf.PT_INTERP)
	return interpreter != nil && interpreter.Vaddr == s.Addr ||
		slices.ContainsFunc(c.before.Dynamic, func(d elf.Dyn64) bool { return isTable(d) && d.Val == s.Addr })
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

func (c *checker) isDropped(addr uint64) bool {
	return slices.ContainsFunc(c.dropped, func(r gotables.Range) bool { return r.Contains(addr) })
}

// isGone reports whether the output no longer has an old section at its address. A dynamic table may have moved up to there.
func (c *checker) isGone(old *elfimage.Section) bool {
	now := c.counterpart(old)
	return old.InFile() && (now == nil || now.Addr != old.Addr)
}
