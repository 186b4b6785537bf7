package elfimage

import (
	"cmp"
	"debug/elf"
	"slices"
)

// CheckConsistent shows that the sections describe all that the loader's headers lead to. A Writer relies on that:
// it moves sections, and takes the bytes between them to be free. An error reads as Parse's do.
func (img *Image) CheckConsistent() error {
	return cmp.Or(img.checkSectionsApart(), img.checkSegmentSections(), img.checkTableSections())
}

func (img *Image) checkSectionsApart() error {
	indexes := img.sectionsIn(0, AddressLimit)
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Compare(img.Sections[a].Addr, img.Sections[b].Addr) })
	var end uint64
	for _, i := range indexes {
		s := &img.Sections[i]
		switch {
		case s.Name == "":
			return damaged("a section has no name")
		case s.Addr < end:
			return damaged("its sections overlap")
		case s.Executable() && !s.is(elf.SHT_PROGBITS):
			return damaged("a table is marked as code")
		}
		end = s.Addr + s.Size
	}
	return nil
}

func (img *Image) checkSegmentSections() error {
	for _, p := range img.Segments {
		t := elf.ProgType(p.Type)
		switch {
		case p.Filesz == 0:
			continue
		case t == elf.PT_INTERP, t == elf.PT_DYNAMIC, t == elf.PT_GNU_EH_FRAME:
		case (t == elf.PT_NOTE || t == elf.PT_GNU_PROPERTY) && img.leadsToNote(p): // patchelf may leave one that leads nowhere
		default:
			continue
		}
		first, last := img.SectionAt(p.Vaddr), img.SectionAt(p.Vaddr+p.Filesz-1)
		cutsNote := last != nil && last.is(elf.SHT_NOTE) && last.Contains(p.Vaddr+p.Filesz)
		if first == nil || first.Addr != p.Vaddr || first.Off != p.Off || last != nil && last.Type != first.Type || cutsNote {
			return damaged("its " + t.String() + " segment disagrees with its sections")
		}
	}
	return nil
}

func (img *Image) leadsToNote(p elf.Prog64) bool {
	return slices.ContainsFunc(img.Sections, func(s Section) bool {
		return s.is(elf.SHT_NOTE) && s.Loaded() && (s.Off == p.Off || s.Addr == p.Vaddr)
	})
}

func (img *Image) checkTableSections() error {
	if len(img.RelocationsIn(img.End(), ^uint64(0))) > 0 {
		return damaged("a relocation lies beyond its memory")
	}
	for _, kind := range tableKinds() {
		addr, present := img.Tag(kind.tag)
		size, sized := img.Tag(kind.size)
		if !present || sized && size == 0 {
			continue
		}
		if img.SectionAt(addr) == nil || kind.size != elf.DT_NULL && !sized {
			return damaged("its dynamic entry " + kind.tag.String() + " leads to no table")
		}
	}
	return nil
}
