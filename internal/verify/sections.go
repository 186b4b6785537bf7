package verify

import (
	"debug/elf"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
)

// counterpart returns the section that an old loaded one has become.
func (c *checker) counterpart(old *elfimage.Section) *elfimage.Section {
	for i := range c.after.Sections {
		s := &c.after.Sections[i]
		inPlace := s.Addr == old.Addr && s.Size == old.Size && s.Loaded() && s.InFile()
		if inPlace && (s.Name == old.Name || strings.HasPrefix(s.Name, ".temper.old.")) {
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

// mayMove reports whether only the headers and the dynamic section lead to a section.
func (c *checker) mayMove(s *elfimage.Section) bool {
	if elf.SectionType(s.Type) == elf.SHT_NOTE {
		return !c.before.HasRelativeNote(s.Addr, s.Addr+s.Size)
	}
	interpreter := c.before.Segment(elf.PT_INTERP)
	return interpreter != nil && interpreter.Vaddr == s.Addr ||
		slices.ContainsFunc(c.before.Dynamic, func(d elf.Dyn64) bool { return isTable(d) && d.Val == s.Addr })
}

// isMovedOrNote reports whether a section of the output is one that may follow the program headers.
func (c *checker) isMovedOrNote(s *elfimage.Section) bool {
	interpreter := c.after.Segment(elf.PT_INTERP)
	switch t := elf.SectionType(s.Type); {
	case t == elf.SHT_NOTE, t == elf.SHT_HASH, t == elf.SHT_GNU_HASH:
		return true
	case s.Name == elfimage.LabelSection, s.Name == elfimage.LabelVersionSection:
		return true
	}
	return interpreter != nil && interpreter.Vaddr == s.Addr ||
		slices.ContainsFunc(c.after.Dynamic, func(d elf.Dyn64) bool { return isTable(d) && d.Val == s.Addr })
}

// isReplaced reports whether a section is one of the tables that the output may have a new version of.
func isReplaced(s *elfimage.Section) bool {
	names := []string{elfimage.FrameSection, elfimage.FrameIndexSection, elfimage.SFrameSection, gotables.Section}
	return slices.Contains(names, s.Name)
}

func (c *checker) isDropped(addr uint64) bool {
	return slices.ContainsFunc(c.dropped, func(r gotables.Range) bool { return r.Contains(addr) })
}

// isGone reports whether the output no longer has an old section at its address.
// A dynamic table may have moved up to there.
func (c *checker) isGone(old *elfimage.Section) bool {
	now := c.counterpart(old)
	return old.InFile() && (now == nil || now.Addr != old.Addr)
}
