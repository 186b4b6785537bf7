package sframe

import (
	"debug/elf"
	"math"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

// Rebuild adds a table for the old code and the copies together. It adds none if the old one cannot be read, and the
// Writer then switches that off.
func Rebuild(w *elfimage.Writer, img *elfimage.Image, origins *origin.Map) error {
	const large = 64 << 10
	table, err := Read(img)
	if err != nil {
		return nil //nolint:nilerr // its readers turn to .eh_frame
	}
	table.Funcs = append(table.Funcs, table.describe(origins, img.Arch.CFI.StackPointer)...)
	old, section := img.Section(elfimage.SFrameSection), w.Add(elfimage.SFrameSection, elf.PF_R, 8)
	data, err := table.Encode(section.Addr)
	section.Fill(data).Type = elf.SectionType(old.Type)
	if old.Size >= large {
		w.Drop(old)
	}
	return err
}

// describe gives each byte of the copies the row of its origin, if that has one. Each run of code from one old Func
// becomes a new one.
func (t *Table) describe(origins *origin.Map, stackPointer uint8) (funcs []Func) {
	const maxRows = math.MaxUint16 // of version 3
	var source *Func
	for span := range origins.AllParts() {
		old, oldEnd := span.Source()
		for span.Kind.IsInCopy() && old < oldEnd {
			from, state, next := t.At(old)
			start, end := span.Project(old), span.Project(next)
			old = next
			if from == nil || start == end {
				continue
			}
			if n := len(funcs); from != source || funcs[n-1].End != start || len(funcs[n-1].Rows) == maxRows {
				funcs, source = append(funcs, Func{Start: start, Attributes: from.Attributes}), from
			}
			funcs[len(funcs)-1].extend(end, withLowerStack(state, from.Attributes, stackPointer, span.Depth))
		}
	}
	return funcs
}

// extend makes a state hold from the function's present end up to a new one.
func (f *Func) extend(end uint64, s State) {
	if n := len(f.Rows); n == 0 {
		f.Rows = append(f.Rows, Row{0, s})
	} else if f.Rows[n-1].State != s {
		f.Rows = append(f.Rows, Row{uint32(f.End - f.Start), s})
	}
	f.End = end
}

// withLowerStack returns the state for a stack pointer that is depth bytes lower.
func withLowerStack(s State, a Attributes, stackPointer, depth uint8) State {
	if !a.IsFlexible() {
		if s.OnStackPointer && s.Count > 0 {
			s.Words[0] += int32(depth)
		}
		return s
	}
	const usesRegister, registerShift = 1, 3
	for i := 0; i+1 < int(s.Count); i++ {
		control := s.Words[i]
		if control == 0 {
			continue
		}
		i++
		if control&usesRegister != 0 && control>>registerShift == int32(stackPointer) {
			s.Words[i] += int32(depth)
		}
	}
	return s
}
