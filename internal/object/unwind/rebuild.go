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
func (f *Frames) Rebuild(
	ctx context.Context, workers *parallel.Budget, w *elfimage.Writer, pieces []Piece, origins *origin.Map,
) error {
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
			padding := make([]byte, -len(tables.Data)&(lsdaAlignment-1))
			tables.Fill(append(tables.Data, padding...))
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
	const usualHeaderSize = 24 // of an FDE
	size := len(f.data)
	for _, d := range descriptions {
		size += usualHeaderSize + len(d.program)
	}
	b := make([]byte, 0, size)
	cieAt := make([]int, len(f.CIEs))
	for i := range f.CIEs {
		cieAt[i] = len(b)
		b = appendCIE(b, addr, &f.CIEs[i])
	}
	entries := make([]IndexEntry, len(fdes))
	for i := range fdes {
		fde := &fdes[i]
		entries[i] = IndexEntry{Start: fde.Start, FDE: addr + uint64(len(b))}
		program := f.Program(fde)
		switch {
		case i >= len(f.FDEs):
			program = descriptions[i-len(f.FDEs)].program
		case fde.Anchored:
			// Unwinders go by the index to the old record. Debuggers get the rows up to the part that cannot move.
			entries[i].FDE = f.Address(fde)
			program = slices.Clip(program[:movablePrefix(&f.img.Arch.CFI, program)])
			program = append(program, cfaUndefined, f.img.Arch.CFI.ReturnAddress)
		}
		b = f.appendFDE(b, addr, fde, cieAt[fde.CIE], program)
	}
	return wire.AppendFixed(b, 0, 4), entries
}

// appendCIE appends a record to b, which is loaded at addr.
func appendCIE(b []byte, addr uint64, cie *CIE) []byte {
	if cie.personalityEncoding != omitted {
		b = append(b, cie.record[:cie.personalityAt]...)
		b = appendPointer(b, addr, cie.personalityEncoding, cie.Personality)
	}
	return append(b, cie.program()...)
}

// appendFDE appends a record to b, which is loaded at addr and has the record's CIE at an offset.
func (f *Frames) appendFDE(b []byte, addr uint64, fde *FDE, cieAt int, program []byte) []byte {
	cie, start := &f.CIEs[fde.CIE], len(b)
	b = wire.AppendFixed(b, 0, 4) // the length, which is set last
	b = wire.AppendFixed(b, uint64(len(b)-cieAt), 4)
	b = appendPointer(b, addr, cie.addressEncoding, fde.Start)
	b = wire.AppendFixed(b, fde.End-fde.Start, cie.addressEncoding.size())
	if cie.augmented {
		b = append(b, byte(cie.lsdaEncoding.size()))
		b = appendPointer(b, addr, cie.lsdaEncoding, fde.LSDA)
	}
	b = append(b, program...)
	for len(b)%4 != 0 {
		b = append(b, cfaNop)
	}
	binary.LittleEndian.PutUint32(b[start:], uint32(len(b)-start-4))
	return b
}
