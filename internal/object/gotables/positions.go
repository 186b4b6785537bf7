package gotables

import (
	"iter"
	"slices"
	"strings"
)

// Position is a line of a function, which may have been inlined.
type Position struct {
	Function        string
	Line, FirstLine int32
}

// Positions says where in the source the code of one function is from.
type Positions struct {
	module         *Module
	f              *Func
	lines, inlines Rows
}

// Read makes p those of a function, and reuses its slices.
func (p *Positions) Read(m *Module, f *Func) {
	p.module, p.f = m, f
	p.lines = m.Rows(f, Line, p.lines)
	p.inlines = m.Rows(f, InlineIndex, p.inlines)
}

// At yields the positions of an instruction, from the innermost inlined call out to the function itself.
func (p *Positions) At(addr uint64) func(yield func(Position) bool) {
	const maxDepth = 1000 // ends the walk in a damaged tree
	return func(yield func(Position) bool) {
		offset := uint32(addr - p.f.Entry)
		for range maxDepth {
			call, inlined := p.module.InlinedCall(p.f, p.inlines.At(offset))
			if !inlined {
				call = InlinedCall{Name: field(p.f.Record, funcName), FirstLine: field(p.f.Record, funcFirstLine)}
			}
			if !yield(Position{p.module.nameAt(call.Name), p.lines.At(offset), int32(call.FirstLine)}) || !inlined {
				return
			}
			offset = call.Mark
		}
	}
}

func (m *Module) nameAt(offset uint32) string {
	name, _, _ := strings.Cut(m.names[min(int(offset), len(m.names)):], "\x00")
	return name
}

// Place is equal for the instructions of a function that have the same positions.
type Place struct{ line, inlinedCall int32 }

// Place returns that of an instruction.
func (p *Positions) Place(addr uint64) Place {
	offset := uint32(addr - p.f.Entry)
	return Place{p.lines.At(offset), p.inlines.At(offset)}
}

// SamePositions reports whether two addresses, each in a function, have the same positions.
func (m *Module) SamePositions(f *Func, addr uint64, other *Func, otherAddr uint64) bool {
	return slices.Equal(m.positionsAt(f, addr), m.positionsAt(other, otherAddr))
}

func (m *Module) positionsAt(f *Func, addr uint64) []Position {
	var p Positions
	p.Read(m, f)
	return slices.Collect(p.At(addr))
}

// OriginalMark returns the original's mark of the inlined call that a piece of its copy marks at addr.
func (m *Module) OriginalMark(piece, original *Func, addr uint64) (uint64, bool) {
	for call := range m.inlinedCalls(piece) {
		mark := piece.Entry + uint64(call.Mark)
		if addr-mark >= uint64(m.MarkSize()) {
			continue
		}
		for old := range m.inlinedCalls(original) {
			oldMark := original.Entry + uint64(old.Mark)
			if old.Name == call.Name && m.SamePositions(piece, mark, original, oldMark) {
				return oldMark, true
			}
		}
	}
	return 0, false
}

// inlinedCalls yields a function's inline tree. That has no stored length, but a call comes after its callers.
func (m *Module) inlinedCalls(f *Func) iter.Seq[InlinedCall] {
	return func(yield func(InlinedCall) bool) {
		last := int32(None)
		for _, row := range m.Rows(f, InlineIndex, nil) {
			last = max(last, row.Value)
		}
		for index := int32(0); index <= last && uint64(index) < f.End-f.Entry+maxUnmarked; index++ {
			if call, ok := m.InlinedCall(f, index); !ok || !yield(call) {
				return
			}
		}
	}
}
