package gotables

import (
	"errors"
	"fmt"
	"slices"
)

// Layout is what differs between releases of the Go runtime. It is found from the structure of a program's tables,
// and never from its version, so that a later release can be read if it has only moved things.
type Layout struct {
	// FuncData is gofunc, from which the offsets of the funcdata count.
	FuncData Field
	// EndTable is epclntab, or zero if the funcdata and the buckets lie outside the table, as before Go 1.26.
	EndTable Field
	// ChecksTextStart says that the table's header holds the start of the text, and the runtime checks it.
	ChecksTextStart bool

	textSections Field
	wrapperID    uint8 // abi.FuncIDWrapper
}

// TextSections returns textsectmap, which lists the pieces of the text.
func (l Layout) TextSections() Field { return l.textSections }

// HoldsFuncData reports whether the funcdata and the buckets are part of the table.
func (l Layout) HoldsFuncData() bool { return l.EndTable != 0 }

// maxFields bounds the search for a field. No release has had 80.
const maxFields = 128

// fieldsInFile returns how many words may be read as the module's.
func (m *Module) fieldsInFile() Field { return Field(min(len(m.img.From(m.Addr))/wordSize, maxFields)) }

// findTextSections looks for the first slice whose entries lead from the start of the text to its end.
func (m *Module) findTextSections() error {
	for f := EndText + 1; f+3 <= m.fieldsInFile(); f++ {
		if m.isSliceOf(f, TextSectionSize) && m.coversText(m.Pointer(f), m.Len(f)) {
			m.textSections = f
			return nil
		}
	}
	return errors.New("no field of the module lists the sections of the text")
}

// isSliceOf reports whether a field starts a full slice, not empty, whose elements of the given size are in the file.
func (m *Module) isSliceOf(f Field, size int) bool {
	length, room := m.Len(f), len(m.img.From(m.Pointer(f)))/size
	return length > 0 && length == m.Len(f+1) && length <= uint64(room)
}

// coversText reads a list of runtime.textsect. Each has a start and an end within the text, and an address.
func (m *Module) coversText(list, length uint64) bool {
	etextSize := m.arch.PCQuantum // the linker's symbol takes that much of the last section
	first, last := m.img.From(list), m.img.From(list)[(length-1)*TextSectionSize:]
	addr, _ := m.img.Pointer(list + 2*wordSize)
	return word(first, 0) == 0 && addr == m.text && m.text+word(last, 1)-m.Pointer(EndText) <= etextSize
}

// findFuncData looks for the one address from which the functions' offsets lead to stack maps and inline trees.
func (m *Module) findFuncData() error {
	var found []Field
	for f := EndText + 1; f < m.textSections; f++ {
		m.setFuncData(f)
		if m.funcDataFit() {
			found = append(found, f)
		}
	}
	if len(found) != 1 {
		return fmt.Errorf("%d fields of the module lead to the stack maps and inline trees, not one", len(found))
	}
	m.setFuncData(found[0])
	return nil
}

func (m *Module) setFuncData(f Field) { m.FuncData, m.funcBytes = f, m.img.From(m.Pointer(f)) }

// findEndOfTable extends the table over the funcdata and the buckets, if they follow the records.
// The field after gofunc then gives its end. Its value alone would not tell it from the start of the next section.
func (m *Module) findEndOfTable() error {
	const padding = 64
	funcData, buckets := m.Pointer(m.FuncData), m.Pointer(Buckets)
	if funcData-m.Table.End >= padding {
		if m.FuncData+1 < m.textSections && m.Pointer(m.FuncData+1)-buckets <= m.bucketsSize()+padding {
			return errors.New("the funcdata are not within the function table")
		}
		return nil
	}
	m.EndTable = m.FuncData + 1
	m.Table.End = m.Pointer(m.EndTable)
	if m.EndTable == m.textSections || buckets < funcData || m.Table.End-buckets > m.bucketsSize()+padding {
		return errors.New("the function table does not end with findfunctab")
	}
	if _, ok := m.img.Offset(m.Table.Start, m.Table.End-m.Table.Start); !ok {
		return errors.New("the function table lies outside the file")
	}
	return nil
}

func (m *Module) bucketsSize() uint64 {
	return ((m.Code.End-m.Code.Start)/BucketSize + 1) * BucketEntrySize
}

// findTextStart reads the header's word for the start of the text, which is zero where the runtime has no use for it.
func (m *Module) findTextStart() error {
	header := m.Pointer(Header)
	start, _ := m.img.Pointer(header + headerTextStart*wordSize)
	m.ChecksTextStart = start == m.text
	if !m.ChecksTextStart && (start != 0 || word(m.img.From(header), headerTextStart) != 0) {
		return errors.New("the function table's header disagrees with the module on the start of the text")
	}
	return nil
}

// findWrapperID takes the funcID that most functions have, since each of the others marks one function of the runtime.
// The linker also gives it to runtime.deferreturn, to keep that out of tracebacks.
func (m *Module) findWrapperID() error {
	var uses [256]int
	for i := range m.Funcs {
		uses[m.Funcs[i].Record[funcID]]++
	}
	uses[0] = 0
	m.wrapperID = uint8(slices.Index(uses[:], slices.Max(uses[:])))
	for i := range m.Funcs {
		if f := &m.Funcs[i]; m.wrapperID != 0 && f.Record[funcID] == m.wrapperID && m.Name(f) == "runtime.deferreturn" {
			return nil
		}
	}
	return errors.New("the wrappers and runtime.deferreturn do not have the same funcID")
}
