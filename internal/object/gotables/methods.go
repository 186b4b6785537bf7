package gotables

import (
	"iter"
	"slices"
)

// The places in abi.ITab, abi.Type and abi.InterfaceType.
const (
	itabInterface   = 0
	itabType        = 8
	itabHash        = 16
	itabMethods     = 24
	typeHash        = 16
	typeKind        = 23
	typeMethodCount = 64

	kindMask      = 1<<5 - 1
	kindInterface = 20
)

// MethodSlots yields the words of the linker's interface tables that hold a method, each with that method's address.
// The runtime and reflect only ever call through them, so no program sees what they hold. Those in the FIPS module
// are left out. If the tables are not found it yields nothing, and their calls go through the methods' old entries.
func (m *Module) MethodSlots() iter.Seq2[uint64, uint64] {
	return func(yield func(slot, method uint64) bool) {
		left := len(m.img.Data) / wordSize // only damaged tables share slots
		for _, table := range m.findInterfaceTables() {
			for slot := table.Start + itabMethods; slot < table.End && left > 0; slot += wordSize {
				left--
				method, ok := m.img.ConstantPointer(slot)
				if !ok || !m.Code.Contains(method) {
					continue
				}
				checksummed := slices.ContainsFunc(m.Checksummed, func(r Range) bool { return r.Contains(slot) })
				if !checksummed && !yield(slot, method) {
					return
				}
			}
		}
	}
}

// findInterfaceTables tries both ways in which a module describes them. Up to Go 1.26 it has a slice of pointers,
// itablinks. From 1.27 the tables lie in a row, at an offset from the types, and the next field is the row's size.
func (m *Module) findInterfaceTables() []Range {
	const slicesToTry = 4
	for f := m.textSections + 3; f <= m.textSections+3*slicesToTry && f+3 <= m.fieldsInFile(); f += 3 {
		if tables := m.listedTables(f); tables != nil {
			return tables
		}
	}
	for types := EndText + 1; types < m.textSections; types++ {
		for offset := types + 1; offset+1 < m.textSections; offset++ {
			start := m.Pointer(types) + m.number(offset)
			if tables := m.tablesInRow(Range{start, start + m.number(offset+1)}); tables != nil {
				return tables
			}
		}
	}
	return nil
}

// listedTables returns what the slice at a field points to, if those are all interface tables.
func (m *Module) listedTables(f Field) (tables []Range) {
	if !m.isSliceOf(f, wordSize) {
		return nil
	}
	for i := range m.Len(f) {
		addr, _ := m.img.Pointer(m.Pointer(f) + i*wordSize)
		table, ok := m.interfaceTableAt(addr)
		if !ok {
			return nil
		}
		tables = append(tables, table)
	}
	return tables
}

// tablesInRow returns the interface tables in a range, if they fill it exactly.
func (m *Module) tablesInRow(row Range) (tables []Range) {
	for addr := row.Start; addr < row.End; {
		table, ok := m.interfaceTableAt(addr)
		if !ok || table.End > row.End {
			return nil
		}
		tables = append(tables, table)
		addr = table.End
	}
	return tables
}

// interfaceTableAt recognizes a table by its pointers to an interface and to a type, and by that type's hash.
func (m *Module) interfaceTableAt(addr uint64) (Range, bool) {
	interfaceAddr, _ := m.img.Pointer(addr + itabInterface)
	typeAddr, _ := m.img.Pointer(addr + itabType)
	table := m.img.From(addr)
	iface := m.img.From(interfaceAddr)
	concrete := m.img.From(typeAddr)
	if len(table) < itabMethods+wordSize || len(iface) < typeMethodCount+wordSize || len(concrete) <= typeKind {
		return Range{}, false
	}
	if iface[typeKind]&kindMask != kindInterface || field(table, itabHash) != field(concrete, typeHash) {
		return Range{}, false
	}
	slots := word(iface[typeMethodCount:], 0)
	if first, _ := m.img.Pointer(addr + itabMethods); first == 0 && word(table[itabMethods:], 0) == 0 {
		slots = 1 // the type does not implement the interface
	}
	return Range{addr, addr + itabMethods + slots*wordSize}, slots <= uint64(len(table)-itabMethods)/wordSize
}
