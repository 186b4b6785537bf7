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
	spans := m.Spans[m.Find(piece.Start):]
	first, err := d.sourceOf(spans[0].Described())
	if err != nil {
		return description{}, err
	}
	result := description{cie: first.CIE}
	if first.lsda != nil {
		result.lsda = &LSDA{Handlers: first.lsda.Handlers, siteEncoding: first.lsda.siteEncoding}
	}
	cie := &d.CIEs[first.CIE]
	w := rowWriter{frames: d.Frames, cie: cie, current: Row{piece.Start, cie.initial.State}}
	for ; uint64(spans[0].New) < piece.End; spans = spans[1:] {
		span, end := spans[0], uint64(spans[1].New)
		from, err := d.sourceOf(span.Described())
		if err != nil {
			return result, err
		}
		w.mapRows(span, end, from.rows)
		if result.lsda != nil {
			result.lsda.mapCallSites(span, end, from.lsda, piece.Pads)
		}
	}
	result.program = w.program
	return result, nil
}

func (d *describer) sourceOf(addr uint64) (*source, error) {
	if d.last < len(d.sources) && addr >= d.sources[d.last].Start && addr < d.sources[d.last].End {
		return &d.sources[d.last], nil
	}
	index := d.Find(addr)
	if index < 0 {
		return nil, fmt.Errorf("the code at %#x has no unwind table", addr)
	}
	if known, ok := d.indexes[&d.FDEs[index]]; ok {
		d.last = known
		return &d.sources[known], nil
	}
	d.last, d.indexes[&d.FDEs[index]] = len(d.sources), len(d.sources)
	d.sources = slices.Grow(d.sources, 1)[:len(d.sources)+1]
	s := &d.sources[len(d.sources)-1]
	s.FDE, s.lsda = &d.FDEs[index], nil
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

// mapRows gives each byte of a span, which reaches up to end, the row of its origin.
func (w *rowWriter) mapRows(span origin.Span, end uint64, rows Rows) {
	old, at := span.Described(), uint64(span.New)
	r := rows.Index(old)
	if span.Depth > 0 {
		w.set(at, deepened(rows[r].State, span.Depth))
		return
	}
	w.set(at, &rows[r].State)
	if span.Kind != origin.Copied {
		return
	}
	for r++; r < len(rows) && rows[r].Addr < old+end-at; r++ {
		w.set(at+rows[r].Addr-old, &rows[r].State)
	}
}

// mapCallSites gives each byte of a span, which reaches up to end, the call site of its origin.
func (t *LSDA) mapCallSites(span origin.Span, end uint64, old *LSDA, pads map[uint64]uint64) {
	t.join(&old.Handlers)
	start, from := uint64(span.New), span.Described()
	to := from + 1
	if span.Kind == origin.Copied {
		to = from + end - start
	}
	for _, site := range old.From(from) {
		if site.Start >= to {
			break
		}
		if span.Kind == origin.Copied {
			site.Start, site.End = max(site.Start, from)-from+start, min(site.End, to)-from+start
		} else {
			site.Start, site.End = start, end
		}
		site.Pad = pads[site.Pad]
		t.add(site)
	}
}
