package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"

	"github.com/temper-opt/temper/internal/isa/decode"
)

// OpenDebug is [Open] for a file that [ParseDebug] takes.
func OpenDebug(path string) (*Image, error) {
	return (&source{path, (*Image).readDebugHeader, ParseDebug}).open()
}

// ParseDebug reads a file that only describes a program: a separate debug file, a supplementary file of dwz, or split
// DWARF. Its program headers are those of another file, or none, so the image has only sections and symbols.
func ParseDebug(data []byte) (*Image, error) {
	img := &Image{Data: data}
	img.fingerprint = sync.OnceValue(img.hashCode)
	for _, step := range []func() error{
		img.readDebugHeader, img.checkCounts, img.readDebugSections, img.readSectionNames,
		img.checkLimits, img.readSymbols,
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return img, nil
}

func (img *Image) readDebugHeader() error {
	h := &img.Header
	if !bytes.HasPrefix(img.Data, []byte(elf.ELFMAG)) {
		return errors.New("is not an ELF file")
	}
	if _, err := binary.Decode(img.Data, binary.LittleEndian, h); err != nil {
		return truncated("header")
	}
	img.Arch = decode.ArchOf(elf.Machine(h.Machine))
	isNative := elf.Class(h.Ident[elf.EI_CLASS]) == elf.ELFCLASS64 && elf.Data(h.Ident[elf.EI_DATA]) == elf.ELFDATA2LSB
	switch {
	case img.Arch == nil || !isNative:
		return fmt.Errorf("is built for another architecture than %s", decode.ArchNames())
	case h.Shentsize != sectionHeaderSize || h.Shstrndx >= h.Shnum:
		return damaged("its section headers have the wrong size, or no names")
	}
	return nil
}

func (img *Image) readDebugSections() error {
	table, ok := img.fileRange(img.Header.Shoff, uint64(img.Header.Shnum)*sectionHeaderSize)
	if !ok {
		return truncated("section headers")
	}
	img.Sections = make([]Section, img.Header.Shnum)
	for i := 1; i < len(img.Sections); i++ {
		s := &img.Sections[i]
		if _, err := binary.Decode(table[i*sectionHeaderSize:], binary.LittleEndian, &s.Section64); err != nil {
			return err
		}
		if int(s.Link) >= len(img.Sections) {
			s.Link = 0
		}
		if s.Addralign&(s.Addralign-1) != 0 || s.Addralign > 1<<16 {
			s.Addralign = 1
		}
		if _, ok := img.fileRange(s.Off, s.Size); s.InFile() && !ok {
			return truncated("last section")
		}
	}
	return nil
}
