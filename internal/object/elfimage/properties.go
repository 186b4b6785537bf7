package elfimage

import (
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
)

const noteProperties = 5 // with the owner GNU

// HasProperty reports whether the file's GNU property note has a bit set.
func (img *Image) HasProperty(p isa.Property) bool {
	for i := range img.Sections {
		if s := &img.Sections[i]; s.is(elf.SHT_NOTE) {
			for n := range img.notes(s) {
				if n.owner == "GNU" && n.kind == noteProperties && propertyWord(n.description, p.Type)&p.Bit != 0 {
					return true
				}
			}
		}
	}
	return false
}

// propertyWord returns the first word of the property of a type, or zero. Each has its type, its size and its bytes.
func propertyWord(properties []byte, wanted uint32) uint32 {
	const headerSize, wordSize = 8, 4
	for len(properties) >= headerSize+wordSize {
		kind, size := binary.LittleEndian.Uint32(properties), binary.LittleEndian.Uint32(properties[4:])
		if kind == wanted && size >= wordSize {
			return binary.LittleEndian.Uint32(properties[headerSize:])
		}
		properties = properties[min(headerSize+AlignUp(uint64(size), 8), uint64(len(properties))):]
	}
	return 0
}

// HasTLSDescriptors reports whether the loader fills in any TLS descriptor.
func (img *Image) HasTLSDescriptors() bool {
	isDescriptor := func(r Relocation) bool { return r.Type == img.Arch.Relocations.TLSDescriptor }
	return slices.ContainsFunc(img.Relocations, isDescriptor)
}
