package debuginfo

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// gdb runs an FDE's program up to the entry of the frame's function, and from there on to the pc. So it unwinds wrongly
// from code that lies before its function's entry in one FDE, as the blocks of an inlined function may. It prefers an
// FDE in .debug_frame to one in .eh_frame that starts at the same address, and there a new FDE starts at such an entry.

// lateEntries returns the entries of the unit's functions that have code before them.
func (u *unit) lateEntries() (entries []uint64) {
	for _, f := range u.functions {
		if entry, last := f.extents[0][0], f.extents[len(f.extents)-1]; last[0] < entry {
			entries = append(entries, entry)
		}
	}
	return entries
}

// cutAt divides the pieces that have one of some ascending addresses inside, and leaves out the others.
func cutAt(pieces []unwind.Piece, cuts []uint64) (stretches []unwind.Piece) {
	for _, piece := range pieces {
		start := piece.Start
		for i, _ := slices.BinarySearch(cuts, start+1); i < len(cuts) && cuts[i] < piece.End; i++ {
			stretches = append(stretches, unwind.Piece{Start: start, End: cuts[i]})
			start = cuts[i]
		}
		if start != piece.Start {
			stretches = append(stretches, unwind.Piece{Start: start, End: piece.End})
		}
	}
	return stretches
}

// addNativeFrames describes in .debug_frame the pieces that have a late entry.
func (w *writer) addNativeFrames(r Rewrite, lateEntries []uint64) error {
	stretches := cutAt(r.Pieces, lateEntries)
	if len(stretches) == 0 {
		return nil
	}
	statements, err := r.Frames.Restate(stretches, r.Origins)
	cies := map[string]uint64{}
	for _, s := range statements {
		body := cieStart(s.CodeAlign, s.DataAlign, s.ReturnColumn)
		cie, isWritten := cies[string(body)]
		if !isWritten {
			cie = w.addFrameEntry(body)
			cies[string(body)] = cie
		}
		w.addFrameEntry(fdeBody(cie, s.Start, s.End, s.Program))
	}
	return err
}

// cieStart returns the body of a CIE, up to its initial instructions.
func cieStart(codeAlign uint64, dataAlign int64, returnColumn uint64) []byte {
	const cieID, version, noAugmentation = 0xffffffff, 3, 0
	b := append(wire.AppendFixed(nil, cieID, 4), version, noAugmentation)
	b = wire.AppendUnsigned(b, codeAlign)
	b = wire.AppendSigned(b, dataAlign)
	return wire.AppendUnsigned(b, returnColumn)
}

// fdeBody returns the body of an FDE, for the CIE at an offset.
func fdeBody(cie, start, end uint64, program []byte) []byte {
	return append(appendPair(wire.AppendFixed(nil, cie, 4), start, end-start), program...)
}
