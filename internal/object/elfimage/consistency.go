package elfimage

import (
	"bytes"
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"unicode"
)

// CheckConsistent shows that the sections tell code from data, and lead to the dynamic symbols.
// An error reads as Parse's do.
func (img *Image) CheckConsistent() error {
	if len(img.RelocationsIn(img.End(), ^uint64(0))) > 0 {
		return damaged("a relocation lies beyond its memory")
	}
	if p := img.Segment(elf.PT_INTERP); p != nil && img.disagreesWithSections(*p) && !img.holdsPath(*p) {
		return damaged("the name of its interpreter cannot be read")
	}
	for i := range img.Sections {
		s := &img.Sections[i]
		switch {
		case !s.Executable():
		case !s.is(elf.SHT_PROGBITS):
			return misdescribed("a table is marked as code")
		case len(img.sectionsIn(s.Addr, s.Addr+s.Size)) > 1:
			return misdescribed("its code overlaps another section")
		}
	}
	for _, tag := range []elf.DynTag{elf.DT_SYMTAB, elf.DT_STRTAB} {
		if addr, present := img.Tag(tag); present && img.SectionAt(addr) == nil {
			return misdescribed("none holds the table of " + tag.String())
		}
	}
	return img.checkExtensions()
}

// checkExtensions shows that the loader does nothing with the file's pointers but what Temper knows of.
func (img *Image) checkExtensions() error {
	const message = "has %s (%s %#x), which Temper does not support; build it without that feature"
	extensions := &img.Arch.Extensions
	for _, d := range img.Dynamic {
		if name := extensions.OfTag(elf.DynTag(d.Tag)); name != "" {
			return fmt.Errorf(message, name, "dynamic tag", d.Tag)
		}
	}
	for _, r := range img.Relocations {
		if name := extensions.OfRelocation(r.Type); name != "" {
			return fmt.Errorf(message, name, "relocation type", r.Type)
		}
	}
	return nil
}

// holdsPath reports whether a segment's bytes in the file are a name that ends as the kernel wants.
func (img *Image) holdsPath(p elf.Prog64) bool {
	data, _ := img.fileRange(p.Off, p.Filesz)
	name := bytes.TrimRight(data, "\x00")
	return len(name) > 0 && len(name) < len(data) && !bytes.ContainsFunc(name, unicode.IsControl)
}

// isDescribed reports whether the sections describe all that the loader's headers lead to.
// Only then may a Writer move sections, and take the bytes between them to be free.
func (img *Image) isDescribed() bool {
	return img.sectionsLieApart() && !slices.ContainsFunc(img.Segments, img.disagreesWithSections) &&
		!slices.ContainsFunc(tableKinds(), img.lacksSection)
}

func (img *Image) sectionsLieApart() bool {
	indexes := img.sectionsIn(0, AddressLimit)
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Compare(img.Sections[a].Addr, img.Sections[b].Addr) })
	var end uint64
	for _, i := range indexes {
		s := &img.Sections[i]
		if s.Name == "" || s.Addr < end {
			return false
		}
		end = s.Addr + s.Size
	}
	return true
}

func (img *Image) disagreesWithSections(p elf.Prog64) bool {
	switch t := elf.ProgType(p.Type); {
	case p.Filesz == 0:
		return false
	case t == elf.PT_INTERP, t == elf.PT_DYNAMIC, t == elf.PT_GNU_EH_FRAME:
	case (t == elf.PT_NOTE || t == elf.PT_GNU_PROPERTY) && img.leadsToNote(p): // patchelf may leave a stale one
	default:
		return false
	}
	first, last := img.SectionAt(p.Vaddr), img.SectionAt(p.Vaddr+p.Filesz-1)
	_, loaded := img.offsetAcross(p.Vaddr, p.Filesz)
	if !loaded || first == nil || first.Addr != p.Vaddr || first.Off != p.Off {
		return true
	}
	cutsNote := last != nil && last.is(elf.SHT_NOTE) && last.Contains(p.Vaddr+p.Filesz)
	return last != nil && last.Type != first.Type || cutsNote || img.hasBytesBetweenSections(p)
}

// hasBytesBetweenSections reports whether a segment holds more than its sections and zeros.
func (img *Image) hasBytesBetweenSections(p elf.Prog64) bool {
	data, _ := img.fileRange(p.Off, p.Filesz)
	data = slices.Clone(data)
	for _, i := range img.sectionsIn(p.Vaddr, p.Vaddr+p.Filesz) {
		s := &img.Sections[i]
		clear(data[max(s.Addr, p.Vaddr)-p.Vaddr : min(s.Addr+s.Size-p.Vaddr, p.Filesz)])
	}
	return slices.ContainsFunc(data, func(b byte) bool { return b != 0 })
}

func (img *Image) leadsToNote(p elf.Prog64) bool {
	return slices.ContainsFunc(img.Sections, func(s Section) bool {
		return s.is(elf.SHT_NOTE) && s.Loaded() && (s.Off == p.Off || s.Addr == p.Vaddr)
	})
}

func (img *Image) lacksSection(kind tableKind) bool {
	addr, present := img.Tag(kind.tag)
	size, sized := img.Tag(kind.size)
	if !present || sized && size == 0 {
		return false
	}
	return img.SectionAt(addr) == nil || kind.size != elf.DT_NULL && !sized
}
