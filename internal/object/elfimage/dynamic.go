package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"errors"
	"slices"
)

const dynamicEntrySize = 16

func (img *Image) readDynamic() error {
	p := img.Segment(elf.PT_DYNAMIC)
	if p == nil {
		return nil
	}
	// The loader goes by the address, and reads up to the terminator.
	entries := img.From(p.Vaddr)
	if offset, ok := img.offsetAcross(p.Vaddr, p.Filesz); ok && p.Filesz > uint64(len(entries)) {
		entries = img.Data[offset:][:p.Filesz]
	}
	if p.Filesz == 0 {
		entries = nil
	}
	for ; len(entries) >= dynamicEntrySize; entries = entries[dynamicEntrySize:] {
		d := elf.Dyn64{Tag: int64(binary.LittleEndian.Uint64(entries)), Val: binary.LittleEndian.Uint64(entries[8:])}
		if elf.DynTag(d.Tag) == elf.DT_NULL {
			return nil
		}
		img.Dynamic = append(img.Dynamic, d)
	}
	return errors.New("has no usable dynamic section, as a separate debug file; give the program itself")
}

// Tag returns the value of a dynamic entry.
func (img *Image) Tag(tag elf.DynTag) (value uint64, ok bool) {
	if i := img.tagIndex(tag); i >= 0 {
		return img.Dynamic[i].Val, true
	}
	return 0, false
}

func (img *Image) tagIndex(tag elf.DynTag) int {
	return slices.IndexFunc(img.Dynamic, func(d elf.Dyn64) bool { return elf.DynTag(d.Tag) == tag })
}

// Soname returns the name that a shared library gives itself, if any.
func (img *Image) Soname() string {
	at, ok := img.Tag(elf.DT_SONAME)
	if !ok {
		return ""
	}
	strings, _ := img.Tag(elf.DT_STRTAB)
	return string(cString(img.From(strings), at))
}

// IsLibrary reports whether the file is a shared library. Some of those, like libc, can also be run.
func (img *Image) IsLibrary() bool {
	flags, _ := img.Tag(elf.DT_FLAGS_1)
	if !img.Movable() || elf.DynFlag1(flags)&elf.DF_1_PIE != 0 {
		return false
	}
	_, debugged := img.Tag(elf.DT_DEBUG) // linkers too old to set DF_1_PIE still give this only to executables
	return !debugged && img.Dynamic != nil
}
