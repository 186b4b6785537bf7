package unwind

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
)

const exceptionSection = ".temper.except_table"

// Rebuild adds an .eh_frame for the old code and the pieces together, since debuggers read only one, with its index
// and the pieces' exception tables. The pieces ascend.
func (f *Frames) Rebuild(ctx context.Context, workers *parallel.Budget, w *elfimage.Writer, pieces []Piece, origins *origin.Map) error {
	descriptions := make([]description, len(pieces))
	err := workers.Each(ctx, len(pieces), func() func(int) error {
		d := describer{Frames: f, indexes: map[*FDE]int{}}
		return func(i int) (err error) {
			descriptions[i], err = d.describe(&pieces[i], origins)
			return err
		}
	})
	if err != nil {
		return err
	}

	fdes := slices.Grow(slices.Clone(f.FDEs), len(pieces))
	tables := w.Add(exceptionSection, elf.PF_R, lsdaAlignment)
	for i, piece := range pieces {
		fde := FDE{Start: piece.Start, End: piece.End, CIE: descriptions[i].cie}
		if table := descriptions[i].lsda; table != nil {
			tables.Fill(append(tables.Data, make([]byte, -len(tables.Data)&(lsdaAlignment-1))...))
			fde.LSDA = tables.Addr + tables.Size
			tables.Fill(appendLSDA(tables.Data, tables.Addr, piece.Start, table))
		}
		fdes = append(fdes, fde)
	}
	section := w.Add(elfimage.FrameSection, elf.PF_R, 8)
	data, entries := f.encode(section.Addr, fdes, descriptions)
	section.Fill(data)
	index := w.Add(elfimage.FrameIndexSection, elf.PF_R, 4)
	index.Fill(encodeIndex(index.Addr, section.Addr, entries))
	if !slices.ContainsFunc(f.FDEs, func(fde FDE) bool { return fde.Anchored }) {
		w.DropOldFrames()
	}
	return nil
}

// encode returns an .eh_frame for addr, and the entries of its index. The last FDEs have the given descriptions.
func (f *Frames) encode(addr uint64, fdes []FDE, descriptions []description) ([]byte, []IndexEntry) {
	size := len(f.data)
	for _, d := range descriptions {
		size += len(d.program) + 24
	}
	b, cieAt := make([]byte, 0, size), make([]int, len(f.CIEs))
	for i := range f.CIEs {
		cie := &f.CIEs[i]
		if cieAt[i] = len(b); cie.personalityEncoding != omitted {
			b = appendPointer(append(b, cie.record[:cie.personalityAt]...), addr, cie.personalityEncoding, cie.Personality)
		}
		b = append(b, cie.program()...)
	}
	entries := make([]IndexEntry, len(fdes))
	for i := range fdes {
		fde, start := &fdes[i], len(b)
		cie, program := &f.CIEs[fde.CIE], f.Program(fde)
		entries[i] = IndexEntry{fde.Start, addr + uint64(start)}
		switch {
		case i >= len(f.FDEs):
			program = descriptions[i-len(f.FDEs)].program
		case fde.Anchored:
			// Unwinders go by the index to the old record. Debuggers get the rows up to the part that cannot move.
			entries[i].FDE = f.Address(fde)
			program = append(slices.Clip(program[:movablePrefix(program)]), cfaUndefined, ReturnAddress)
		}
		b = wire.AppendFixed(wire.AppendFixed(b, 0, 4), uint64(start+4-cieAt[fde.CIE]), 4)
		b = appendPointer(b, addr, cie.addressEncoding, fde.Start)
		b = wire.AppendFixed(b, fde.End-fde.Start, cie.addressEncoding.size())
		if cie.augmented {
			b = appendPointer(append(b, byte(cie.lsdaEncoding.size())), addr, cie.lsdaEncoding, fde.LSDA)
		}
		for b = append(b, program...); len(b)%4 != 0; {
			b = append(b, cfaNop)
		}
		binary.LittleEndian.PutUint32(b[start:], uint32(len(b)-start-4))
	}
	return wire.AppendFixed(b, 0, 4), entries
}
