package unwind

import (
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// Piece is a stretch of one function's copy, which gets an FDE of its own.
type Piece struct {
	Start, End uint64
	// Pads gives for each old landing pad of the piece's instructions a place within the piece that leads to it.
	Pads map[uint64]uint64
}

// description is the content of a piece's FDE.
type description struct {
	cie     int32
	program []byte
	lsda    *LSDA
}

// source is the tables of an old FDE.
type source struct {
	*FDE
	rows Rows
	lsda *LSDA
}

// describer describes one piece after another, and reuses its slices.
type describer struct {
	*Frames
	sources []source     // of the present piece
	indexes map[*FDE]int // of the sources
	last    int          // the source of the last span
}

// describe gives each byte of a piece the row and the call site of its origin.
func (d *describer) describe(piece *Piece, m *origin.Map) (description, error) {
	for _, s := range d.sources {
		delete(d.indexes, s.FDE)
	}
	d.sources = d.sources[:0]
	start, _ := m.Lookup(piece.Start)
	first, err := d.sourceOf(start.Described())
	if err != nil {
		return description{}, err
	}
	result := description{cie: first.CIE}
	if first.lsda != nil {
		result.lsda = &LSDA{Handlers: first.lsda.Handlers, siteEncoding: first.lsda.siteEncoding}
	}
	cie := &d.CIEs[first.CIE]
	w := rowWriter{frames: d.Frames, cie: cie, current: Row{piece.Start, cie.initial.State}}
	for i := m.Find(piece.Start); uint64(m.Spans[i].New) < piece.End && err == nil; i++ {
		err = d.addSpan(&w, result.lsda, piece, m.Extent(i), m.Spans[i:])
	}
	result.program = w.program
	return result, err
}

// addSpan extends the rows, and the exception table unless that is nil. rest has the spans from this one on.
func (d *describer) addSpan(w *rowWriter, table *LSDA, piece *Piece, span origin.Extent, rest []origin.Span) error {
	for part := range span.Parts(rest) {
		from, err := d.sourceOf(part.Described())
		if err != nil {
			return err
		}
		w.mapRows(part, from.rows)
		switch {
		case table == nil:
		case part.Context == origin.NoContext:
			table.mapCallSites(part, from.lsda, piece.Pads)
		default: // an exception passes an inlined frame, and would be fatal where no site is listed
			table.add(CallSite{Start: uint64(part.New), End: uint64(part.End)})
		}
	}
	return nil
}

// sourceOf returns the tables for an old address. They are valid until the next call.
func (d *describer) sourceOf(addr uint64) (*source, error) {
	if d.last < len(d.sources) && addr >= d.sources[d.last].Start && addr < d.sources[d.last].End {
		return &d.sources[d.last], nil
	}
	index := d.Find(addr)
	if index < 0 {
		return nil, fmt.Errorf("the code at %#x has no unwind table", addr)
	}
	fde := &d.FDEs[index]
	if known, ok := d.indexes[fde]; ok {
		d.last = known
		return &d.sources[known], nil
	}
	d.last = len(d.sources)
	d.indexes[fde] = d.last
	d.sources = slices.Grow(d.sources, 1)[:d.last+1] // an earlier piece's rows may still be there to reuse
	s := &d.sources[d.last]
	s.FDE, s.lsda = fde, nil
	var err error
	s.rows, err = d.Rows(s.FDE, s.rows)
	if err == nil && s.LSDA != 0 {
		s.lsda, err = d.LSDA(s.FDE)
	}
	if err != nil {
		return nil, fmt.Errorf("the function at %#x has %w", s.Start, err)
	}
	return s, nil
}

// mapRows gives each byte of a span the row of its origin.
func (w *rowWriter) mapRows(span origin.Extent, rows Rows) {
	start, end := span.Source()
	i := rows.Index(start)
	if span.Depth > 0 {
		w.set(uint64(span.New), withLowerStack(&w.frames.img.Arch.CFI, rows[i].State, span.Depth))
		return
	}
	for ; i < len(rows) && rows[i].Addr < end; i++ {
		w.set(span.Project(rows[i].Addr), &rows[i].State)
	}
}

// mapCallSites gives each byte of a span the call site of its origin.
func (t *LSDA) mapCallSites(span origin.Extent, old *LSDA, pads map[uint64]uint64) {
	t.join(&old.Handlers)
	start, end := span.Source()
	for _, site := range old.From(start) {
		if site.Start >= end {
			break
		}
		t.add(CallSite{
			Start:  span.Project(site.Start),
			End:    span.Project(site.End),
			Pad:    pads[site.Pad],
			Action: site.Action,
		})
	}
}
