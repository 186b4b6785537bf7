package unwind

import "github.com/temper-opt/temper/internal/object/origin"

// Statement says how to unwind some new code, with no need for a CIE's initial instructions.
type Statement struct {
	Start, End uint64
	CodeAlign  uint64
	DataAlign  int64
	// ReturnColumn is the register whose rule finds the return address.
	ReturnColumn uint64
	Program      []byte
}

// Restate returns the rows of some stretches of native copies, each of which starts and ends with a span.
func (f *Frames) Restate(stretches []Piece, m *origin.Map) ([]Statement, error) {
	d := describer{Frames: f, indexes: map[*FDE]int{}}
	statements := make([]Statement, len(stretches))
	for i := range stretches {
		stretch := &stretches[i]
		first, err := d.begin(stretch, m)
		if err != nil {
			return nil, err
		}
		cie := &f.CIEs[first.CIE]
		w := rowWriter{frames: f, cie: cie, current: Row{Addr: stretch.Start}}
		if err := d.addSpans(&w, nil, stretch, m); err != nil {
			return nil, err
		}
		statements[i] = Statement{stretch.Start, stretch.End, cie.codeAlign, cie.dataAlign, cie.returnColumn, w.program}
	}
	return statements, nil
}
