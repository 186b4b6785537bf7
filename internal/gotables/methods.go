package gotables

import (
	"encoding/binary"
	"iter"
	"slices"
)

// MethodSlots yields the words of the linker's interface tables that hold a method, each with that method's address.
// The runtime and reflect only ever call through them, so no program sees what they hold. Those in the FIPS module are left out.
func (m *Module) MethodSlots() iter.Seq2[uint64, uint64] {
	const (
		firstMethodAt = 24 // in abi.ITab, whose first word points to the interface's type
		methodCountAt = 64 // in abi.InterfaceType
	)
	return func(yield func(slot, method uint64) bool) {
		links := m.textSections + itablinks
		left := len(m.img.Data) / wordSize // only damaged tables share slots
		for i := range min(m.Len(links), uint64(len(m.img.From(m.Pointer(links))))/wordSize) {
			table, _ := m.img.ConstantPointer(m.Pointer(links) + i*wordSize)
			kind, _ := m.img.ConstantPointer(table)
			if !m.img.Constant(kind, methodCountAt+wordSize) {
				continue
			}
			for n := range binary.LittleEndian.Uint64(m.img.From(kind + methodCountAt)) {
				slot := table + firstMethodAt + n*wordSize
				method, ok := m.img.ConstantPointer(slot)
				if left--; !ok || !m.Code.Contains(method) || left < 0 {
					break
				}
				if !slices.ContainsFunc(m.Checksummed, func(r Range) bool { return r.Contains(slot) }) && !yield(slot, method) {
					return
				}
			}
		}
	}
}
