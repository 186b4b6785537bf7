package verify

import (
	"bytes"
	"context"
	"debug/elf"
	"maps"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/gotables"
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
	if i, now := slices.Index(namesakes(c.before), old), namesakes(c.after); i < len(now) {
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
		if !old.Loaded() || !old.InFile() || c.isDropped(old.Addr) && isReplaced(old) {
			continue
		}
		now := c.counterpart(old)
		if now == nil || now.Addr != old.Addr && !c.mayMove(old) || now.Addr%max(old.Addralign, 1) != old.Addr%max(old.Addralign, 1) {
			return violation(BadHeader, old.Addr, "the section "+old.Name+" is missing or has moved")
		}
		if !old.Executable() {
			if err := compare(c.before.Content(old), c.after.Content(now), old.Addr, now.Addr); err != nil {
				return err
			}
		}
		covered = append(covered, gap{old.Addr, old.Addr + old.Size})
	}
	// Between the sections, only the headers may differ, and what has moved up after them.
	for i := range c.before.Sections {
		if old := &c.before.Sections[i]; old.Loaded() && old.InFile() {
			if moved := c.movedTo(old.Addr); moved != old.Addr && moved < c.oldEnd {
				headersEnd = max(headersEnd, moved+old.Size)
			}
		}
	}
	for _, p := range c.after.Segments {
		if t := elf.ProgType(p.Type); (t == elf.PT_NOTE || t == elf.PT_INTERP) && p.Vaddr < first+elfimage.PageSize {
			headersEnd = max(headersEnd, p.Vaddr+p.Filesz)
		}
	}
	oldFirst := c.before.Segment(elf.PT_LOAD).Vaddr
	excused = append(append(excused, gap{0, max(headersEnd, oldFirst+uint64(c.before.Header.Ehsize))}), covered...)
	for _, r := range c.dropped {
		const padding = 8 // between two tables
		excused = append(excused, gap{r.Start, (r.End + padding - 1) &^ (padding - 1)})
	}
	for _, p := range c.before.Segments {
		for addr := p.Vaddr; elf.ProgType(p.Type) == elf.PT_LOAD && addr < p.Vaddr+p.Filesz && !c.isStripped(); {
			old, now := c.before.From(addr), c.after.From(addr)
			old = old[:min(len(old), max(len(now), 1))] // the output may have it in several segments
			if err := compare(old, now, addr, addr); err != nil {
				return err
			}
			addr += uint64(len(old))
		}
	}
	return nil
}

// isReplaced reports whether a section is one of the tables that the output may have a new version of.
func isReplaced(s *elfimage.Section) bool {
	return s.Name == elfimage.FrameSection || s.Name == elfimage.FrameIndexSection || s.Name == gotables.Section
}

// isStripped reports whether the output has been through strip, which zeroes the bytes between sections.
func (c *checker) isStripped() bool { return len(c.after.Symbols) == 0 }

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
