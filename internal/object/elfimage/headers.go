package elfimage

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/temper-opt/temper/internal/isa/decode"
)

func truncated(what string) error {
	return fmt.Errorf("is truncated: the file ends before its %s; copy or build it again", what)
}

// damaged is for what stops the kernel or the loader too.
func damaged(what string) error {
	return fmt.Errorf("is damaged: %s; copy or build it again", what)
}

// misdescribed is for a file that may run, since loaders read no section headers.
func misdescribed(what string) error {
	return fmt.Errorf("has section headers that Temper cannot go by: %s; give the file as the linker wrote it", what)
}

func (img *Image) readHeader() error {
	data := img.Data
	switch {
	case bytes.HasPrefix(data, []byte("#!")):
		return errors.New("is a script; give the ELF program that it runs")
	case !bytes.HasPrefix(data, []byte(elf.ELFMAG)):
		return fmt.Errorf("is not an ELF file; give a linked %s Linux program or shared library", decode.ArchNames())
	case len(data) < headerSize:
		return truncated("header")
	}
	var order binary.ByteOrder = binary.LittleEndian
	if elf.Data(data[elf.EI_DATA]) == elf.ELFDATA2MSB {
		order = binary.BigEndian
	}
	h := &img.Header
	if _, err := binary.Decode(data, order, h); err != nil {
		return err
	}
	machine := elf.Machine(h.Machine)
	class := elf.Class(data[elf.EI_CLASS])
	kind := elf.Type(h.Type)
	img.Arch = decode.ArchOf(machine)
	switch {
	case img.Arch == nil || class != elf.ELFCLASS64 || order == binary.BigEndian:
		return fmt.Errorf("is built for another architecture (%v, %v); give an %s build",
			machine, class, decode.ArchNames())
	case kind != elf.ET_EXEC && kind != elf.ET_DYN:
		return fmt.Errorf("is not a linked program (%v); give an executable or a shared library", kind)
	case h.Phentsize != segmentHeaderSize:
		return damaged("its program headers have the wrong size")
	case h.Shoff == 0 || h.Shnum == 0:
		return errors.New("has no section headers, as after sstrip or a packer; give the file from before that step")
	case h.Shentsize != sectionHeaderSize || h.Shstrndx >= h.Shnum:
		return misdescribed("they have the wrong size, or no names")
	}
	return nil
}

func (img *Image) readSegments() error {
	table, ok := img.fileRange(img.Header.Phoff, uint64(img.Header.Phnum)*segmentHeaderSize)
	if !ok {
		return truncated("program headers")
	}
	img.Segments = make([]elf.Prog64, img.Header.Phnum)
	if _, err := binary.Decode(table, binary.LittleEndian, img.Segments); err != nil {
		return err
	}
	var last *elf.Prog64
	for i := range img.Segments {
		p := &img.Segments[i]
		if !isLoad(*p) || p.Memsz == 0 && p.Filesz == 0 {
			continue
		}
		_, inFile := img.fileRange(p.Off, p.Filesz)
		switch {
		case !inFile && p.Filesz > 0:
			return truncated("last segment")
		case p.Vaddr > AddressLimit || p.Memsz > AddressLimit-p.Vaddr:
			return errors.New("spans more than 2 GiB of addresses, so a copy of its code would be out of reach; " +
				"it cannot be optimized")
		case p.Filesz > p.Memsz:
			return damaged("a segment is larger in the file than in memory")
		case last == nil || p.Vaddr >= last.Vaddr+last.Memsz:
			last = p
		case canJoin(*last, *p):
			join(last, p)
		default:
			return errors.New("has segments that overlap or are out of order; give the file as the linker wrote it")
		}
	}
	if last == nil {
		return damaged("it has no segment to load")
	}
	img.stretchOverHeader()
	return nil
}

func isLoad(p elf.Prog64) bool { return elf.ProgType(p.Type) == elf.PT_LOAD }

// isUnused reports whether a program header has no effect.
func isUnused(p elf.Prog64) bool {
	return elf.ProgType(p.Type) == elf.PT_NULL || isLoad(p) && p.Memsz == 0
}

func (img *Image) readSections() error {
	table, ok := img.fileRange(img.Header.Shoff, uint64(img.Header.Shnum)*sectionHeaderSize)
	if !ok {
		return truncated("section headers")
	}
	headers := make([]elf.Section64, img.Header.Shnum)
	if _, err := binary.Decode(table, binary.LittleEndian, headers); err != nil {
		return err
	}
	// The first header means nothing. In a Go program, patchelf writes a program header over it.
	img.Sections = make([]Section, len(headers))
	for i := 1; i < len(headers); i++ {
		s := &img.Sections[i]
		s.Section64 = headers[i]
		if int(s.Link) >= len(headers) {
			s.Link = 0
		}
		if s.Addralign&(s.Addralign-1) != 0 || !s.Loaded() && s.Addralign > 1<<16 {
			s.Addralign = 1
		}
		if err := img.locate(s); err != nil {
			return err
		}
	}
	return nil
}

// locate checks that a section lies where its header says, and settles whether it is loaded.
func (img *Image) locate(s *Section) error {
	if s.is(elf.SHT_NOBITS) && elf.SectionFlag(s.Flags)&elf.SHF_TLS != 0 {
		img.locateThreadZeros(s)
	}
	if !s.InFile() {
		return nil
	}
	if s.Loaded() {
		img.stretchOver(s)
		img.joinAround(s)
		offset, loaded := img.offsetAcross(s.Addr, s.Size)
		_, inOneSegment := img.Offset(s.Addr, s.Size)
		_, loadedElsewhere := img.addressOf(s.Off)
		switch {
		case loaded && offset == s.Off && (inOneSegment || !s.Executable()):
			return nil
		case s.Executable() || img.overlapsMemory(s.Addr, s.Size) || loadedElsewhere:
			return misdescribed("a section is not where the segments load it")
		}
		s.Flags &^= uint64(elf.SHF_ALLOC) // as after objcopy --add-section, which makes no segment for it
	}
	if _, ok := img.fileRange(s.Off, s.Size); !ok {
		return truncated("last section")
	}
	return nil
}

// offsetAcross returns where in the file the size bytes at addr are. Unlike Offset, it lets them run on from one
// segment into the next, as tables do that patchelf has moved.
func (img *Image) offsetAcross(addr, size uint64) (offset uint64, ok bool) {
	first, hasFirst := img.Offset(addr, 1)
	last, hasLast := img.Offset(addr+size-1, 1)
	return first, hasFirst && hasLast && size <= uint64(len(img.Data)) && last == first+size-1
}

// addressOf returns where the byte at a file offset is loaded.
func (img *Image) addressOf(offset uint64) (addr uint64, loaded bool) {
	for _, p := range img.Segments {
		if isLoad(p) && offset-p.Off < p.Filesz {
			return offset - p.Off + p.Vaddr, true
		}
	}
	return 0, false
}

// overlapsMemory reports whether a segment loads any of the size bytes at addr.
func (img *Image) overlapsMemory(addr, size uint64) bool {
	for _, p := range img.Segments {
		if isLoad(p) && p.Memsz > 0 && (addr-p.Vaddr < p.Memsz || p.Vaddr-addr < size) {
			return true
		}
	}
	return false
}
