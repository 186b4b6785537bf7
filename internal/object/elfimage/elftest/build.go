// Package elftest makes small and damaged ELF files, and bounds what reading them may allocate.
package elftest

import (
	"debug/elf"
	"encoding/binary"
	"testing"
)

// Base is the address of the first byte of a file from Build.
const Base = 0x400000

// Section is a section to build. One with flags is loaded.
type Section struct {
	Name  string
	Type  elf.SectionType
	Flags elf.SectionFlag
	Link  uint32
	Data  []byte
}

// FirstAddress is where Build puts the first section. The others follow with no padding.
const FirstAddress = Base + 64 + 56

// Build returns an executable with one segment, whose sections are numbered from 1. The section headers come last.
func Build(t testing.TB, sections ...Section) []byte {
	t.Helper()
	file, names := make([]byte, FirstAddress-Base), []byte("\x00.shstrtab\x00")
	headers := make([]elf.Section64, 1)
	for _, s := range sections {
		headers = append(headers, elf.Section64{
			Name: uint32(len(names)), Type: uint32(max(s.Type, elf.SHT_PROGBITS)), Flags: uint64(s.Flags), Link: s.Link,
			Addr: Base + uint64(len(file)), Off: uint64(len(file)), Size: uint64(len(s.Data)),
		})
		file = append(file, s.Data...)
		names = append(names, s.Name+"\x00"...)
	}
	size := uint64(len(file))
	headers = append(headers, elf.Section64{Name: 1, Type: uint32(elf.SHT_STRTAB), Off: size, Size: uint64(len(names))})
	file = append(file, names...)
	start := struct {
		elf.Header64
		Load elf.Prog64
	}{
		elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1},
			Type:  uint16(elf.ET_EXEC), Machine: uint16(elf.EM_X86_64), Version: 1,
			Phoff: 64, Phentsize: 56, Phnum: 1, Ehsize: 64,
			Shoff: uint64(len(file)), Shentsize: 64, Shnum: uint16(len(headers)), Shstrndx: uint16(len(headers) - 1),
		},
		elf.Prog64{
			Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X),
			Vaddr: Base, Filesz: size, Memsz: size,
		},
	}
	_, err := binary.Encode(file, binary.LittleEndian, start)
	if err == nil {
		file, err = binary.Append(file, binary.LittleEndian, headers)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}
