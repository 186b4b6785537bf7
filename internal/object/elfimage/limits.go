package elfimage

import (
	"cmp"
	"debug/elf"
	"fmt"
	"slices"
	"strings"
)

// docs/safety.md states these limits.
const (
	// Both tables are searched from their start for each address. Linkers write a few dozen entries.
	maxSegments, maxSections = 256, 4096
	// Headers that describe the same bytes multiply the work and the output.
	maxCover = 2
	// Names may share their bytes, but each is read and written on its own.
	maxNameCover = 8
	// slack spares small files, in which alignment can outweigh content.
	slack = 1 << 20
	// outputLimitFactor multiplies the limits for a file of Temper's own, which has more of everything than its input.
	outputLimitFactor = 4
)

// checkCounts bounds the work of reading the section names, by which checkLimits knows an output.
func (img *Image) checkCounts() error { return img.checkCountsTimes(outputLimitFactor) }

func (img *Image) checkCountsTimes(limitFactor int) error {
	if h := &img.Header; int(h.Phnum) > limitFactor*maxSegments || int(h.Shnum) > limitFactor*maxSections {
		return fmt.Errorf("has %d segments and %d sections, and the limits are %d and %d; "+
			"link it with the linker's own script", h.Phnum, h.Shnum, maxSegments, maxSections)
	}
	return nil
}

func (img *Image) checkLimits() error {
	img.limitFactor = 1
	if slices.ContainsFunc(img.Sections, func(s Section) bool { return strings.HasPrefix(s.Name, ".temper.") }) {
		img.limitFactor = outputLimitFactor
	}
	return cmp.Or(img.checkCountsTimes(img.limitFactor), img.checkCover())
}

func excessive(what string, times int) error {
	return fmt.Errorf("is beyond a limit: %s more than %d times the file's size; give the file as the linker wrote it",
		what, times)
}

func (img *Image) checkCover() error {
	var segments, sections uint64
	for _, p := range img.Segments {
		if isLoad(p) {
			segments += p.Filesz
		}
	}
	for i := range img.Sections {
		s := &img.Sections[i]
		sections += uint64(len(img.Content(s)))
		if !s.Loaded() {
			sections += s.Addralign
		}
	}
	if max(segments, sections) > uint64(img.limitFactor*(maxCover*len(img.Data)+slack)) {
		return excessive("its headers describe", maxCover)
	}
	return nil
}

// Names reads a table of strings that end in a zero byte, up to a total length in proportion to the file.
type Names struct {
	table string // one copy, which all the names share
	left  int
}

// Names returns a reader of a table of this file.
func (img *Image) Names(table string) Names {
	return Names{table, max(img.limitFactor, 1) * (maxNameCover*len(img.Data) + slack)}
}

// At returns the name at an offset. Outside the table, and once the names are exhausted, it is empty.
func (n *Names) At(offset uint32) string {
	if n.Exhausted() {
		return ""
	}
	name, _, _ := strings.Cut(n.table[min(int(offset), len(n.table)):], "\x00")
	n.left -= len(name)
	return name
}

// Exhausted reports whether the names that were read are too long for the file.
func (n *Names) Exhausted() bool { return n.left < 0 }

func (img *Image) readSectionNames() error {
	table := &img.Sections[img.Header.Shstrndx]
	names := img.Names(string(img.Content(table)))
	for i := range img.Sections {
		img.Sections[i].Name = names.At(img.Sections[i].Section64.Name)
	}
	if names.Exhausted() {
		return excessive("the names of its sections take", maxNameCover)
	}
	// debug/elf would expand a compressed table without a bound.
	if elf.SectionFlag(table.Flags)&elf.SHF_COMPRESSED != 0 {
		return misdescribed("their names are compressed")
	}
	return nil
}
