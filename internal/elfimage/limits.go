package elfimage

import (
	"debug/elf"
	"fmt"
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
)

func (img *Image) checkCounts() error {
	if h := &img.Header; h.Phnum > maxSegments || h.Shnum > maxSections {
		return fmt.Errorf("has %d segments and %d sections, and the limits are %d and %d; link it with the linker's own script",
			h.Phnum, h.Shnum, maxSegments, maxSections)
	}
	return nil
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
	if max(segments, sections) > maxCover*uint64(len(img.Data))+slack {
		return damaged("its headers describe far more bytes than it has")
	}
	return nil
}

// Names reads a table of strings that end in a zero byte, up to a total length in proportion to the file.
type Names struct {
	table string // one copy, which all the names share
	left  int
}

// Names returns a reader of a table of this file.
func (img *Image) Names(table string) Names { return Names{table, maxNameCover*len(img.Data) + slack} }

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
	// debug/elf would expand a compressed table without a bound.
	if names.Exhausted() || elf.SectionFlag(table.Flags)&elf.SHF_COMPRESSED != 0 {
		return damaged("the names of its sections cannot be read")
	}
	return nil
}
