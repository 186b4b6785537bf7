package unwind

import (
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/origin"
	"github.com/temper-opt/temper/internal/parallel"
	"github.com/temper-opt/temper/internal/wire"
)

const exceptionSection = ".temper.except_table"

// Run is a stretch of new code whose origins all lie in one old FDE. Each run gets an FDE of its own.
type Run struct {
	Start, End uint64
	FDE        int

	spans []origin.Span // with the one after the last, which gives its end
}

// Runs divides into runs the copies of the code that has FDEs.
func (f *Frames) Runs(m *origin.Map) []Run {
	var runs []Run
	for first := 0; first < len(m.Spans); {
		start, next := m.Spans[first], first+1
		if index := f.Find(start.Described()); start.Kind != origin.Gap && index >= 0 {
			fde := &f.FDEs[index]
			for m.Spans[next].Kind != origin.Gap && m.Spans[next].Described()-fde.Start < fde.End-fde.Start {
				next++
			}
			runs = append(runs, Run{uint64(start.New), uint64(m.Spans[next].New), index, m.Spans[first : next+1]})
		}
		first = next
	}
	return runs
}

// description is the content of a run's FDE.
type description struct {
	program []byte
	lsda    *LSDA
}

// Rebuild adds an .eh_frame for the old code and the runs together, since debuggers read only one, with its index
// and the runs' exception tables. landingPad says where exceptions that entered an old address now go.
func (f *Frames) Rebuild(ctx context.Context, w *elfimage.Writer, runs []Run, landingPad func(old uint64) uint64) error {
	descriptions := make([]description, len(runs))
	err := parallel.Each(ctx, len(runs), func() func(int) error {
		var rows Rows
		var table *LSDA
		loaded := -1
		return func(i int) (err error) {
			run := &runs[i]
			if fde := &f.FDEs[run.FDE]; run.FDE != loaded {
				loaded, table = run.FDE, nil
				if rows, err = f.Rows(fde, rows); err == nil && fde.LSDA != 0 {
					table, err = f.LSDA(fde)
				}
				if err != nil {
					return fmt.Errorf("the function at %#x has %w", fde.Start, err)
				}
			}
			descriptions[i] = description{f.mapRows(run, rows), mapCallSites(run, table, landingPad)}
			return nil
		}
	})
	if err != nil {
		return err
	}

	fdes := slices.Grow(slices.Clone(f.FDEs), len(runs))
	tables := w.Add(exceptionSection, elf.PF_R, 4)
	for i, run := range runs {
		fde := FDE{Start: run.Start, End: run.End, CIE: f.FDEs[run.FDE].CIE}
		if table := descriptions[i].lsda; table != nil {
			fde.LSDA = tables.Addr + tables.Size
			tables.Fill(appendLSDA(tables.Data, tables.Addr, run.Start, table))
		}
		fdes = append(fdes, fde)
	}
	section := w.Add(elfimage.FrameSection, elf.PF_R, 8)
	section.Fill(f.encode(section.Addr, fdes, descriptions))
	index := w.Add(elfimage.FrameIndexSection, elf.PF_R, 4)
	index.Fill(encodeIndex(index.Addr, section.Addr, fdes))
	w.DropOldFrames()
	return nil
}

// mapRows gives each byte of a run the row of its origin.
func (f *Frames) mapRows(run *Run, rows Rows) []byte {
	cie := &f.CIEs[f.FDEs[run.FDE].CIE]
	w := rowWriter{frames: f, cie: cie, current: Row{run.Start, cie.initial.State}}
	held := -1 // the row that the writer is known to hold; most spans stay in it
	for i, span := range run.spans[:len(run.spans)-1] {
		old, at := span.Described(), uint64(span.New)
		r := rows.Index(old)
		switch {
		case span.Depth > 0:
			w.set(at, deepened(rows[r].State, span.Depth))
			r = -1
		case r != held:
			w.set(at, &rows[r].State)
		}
		if span.Kind == origin.Copied {
			for end := old + uint64(run.spans[i+1].New) - at; r+1 < len(rows) && rows[r+1].Addr < end; r++ {
				w.set(at+rows[r+1].Addr-old, &rows[r+1].State)
			}
		}
		held = r
	}
	return w.program
}

// mapCallSites gives each byte of a run the call site of its origin.
func mapCallSites(run *Run, old *LSDA, landingPad func(uint64) uint64) *LSDA {
	if old == nil {
		return nil
	}
	table := &LSDA{Handlers: old.Handlers}
	for i, span := range run.spans[:len(run.spans)-1] {
		start, end, from := uint64(span.New), uint64(run.spans[i+1].New), span.Described()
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
			if site.Pad != 0 {
				site.Pad = landingPad(site.Pad)
			}
			table.add(site)
		}
	}
	return table
}

func (t *LSDA) add(site CallSite) {
	if n := len(t.Sites); n > 0 {
		if last := &t.Sites[n-1]; last.End == site.Start && last.Pad == site.Pad && last.Action == site.Action {
			last.End = site.End
			return
		}
	}
	t.Sites = append(t.Sites, site)
}

// encode returns an .eh_frame for addr, and sets each FDE's offset in it. The last FDEs have the given descriptions.
func (f *Frames) encode(addr uint64, fdes []FDE, descriptions []description) []byte {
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
	for i := range fdes {
		fde, start := &fdes[i], len(b)
		cie, program := &f.CIEs[fde.CIE], f.Program(fde)
		if i >= len(f.FDEs) {
			program = descriptions[i-len(f.FDEs)].program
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
		fde.record = uint32(start)
	}
	return wire.AppendFixed(b, 0, 4)
}
