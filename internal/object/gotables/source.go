package gotables

import "bytes"

// SourceLine is a line of a function, as a traceback prints it.
type SourceLine struct {
	Function, File string
	Line           int
}

// Source returns the lines of an instruction in f, from the innermost inlined call out to the function itself.
func (m *Module) Source(f *Func, addr uint64) (chain []SourceLine) {
	var positions Positions
	positions.Read(m, f)
	files := m.Rows(f, File, nil)
	offset := uint32(addr - f.Entry)
	for position := range positions.At(addr) {
		chain = append(chain, SourceLine{position.Function, m.fileName(f, files.At(offset)), int(position.Line)})
		call, _ := m.InlinedCall(f, positions.inlines.At(offset))
		offset = call.Mark
	}
	return chain
}

// IsMark reports whether an address in f stands for one of its inlined calls.
func (m *Module) IsMark(f *Func, addr uint64) bool {
	for call := range m.inlinedCalls(f) {
		if f.Entry+uint64(call.Mark) == addr {
			return true
		}
	}
	return false
}

// fileName returns the name of one of the files of f's compilation unit, or nothing if the tables have none.
func (m *Module) fileName(f *Func, index int32) string {
	units, files := m.Bytes(Units), m.Bytes(Files)
	at := 4 * (int(field(f.Record, funcUnit)) + int(index))
	if index < 0 || at+4 > len(units) {
		return ""
	}
	name, _, _ := bytes.Cut(files[min(int(field(units, at)), len(files)):], []byte{0})
	return string(name)
}
