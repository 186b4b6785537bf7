package gotables

import (
	"cmp"
	"iter"
	"slices"

	"github.com/temper-opt/temper/internal/isa/decode"
	"github.com/temper-opt/temper/internal/object/origin"
)

// A copy with inlined calls has code from several functions, and a record can describe only one. So each run of code
// from one function gets a record of its own. The runs follow each other with no byte between them.

// run is a stretch of new code whose origins are all in one function.
type run struct {
	f          *Func
	spans      []origin.Span
	start, end uint32 // in the whole code, from whose start the spans count too
	total      uint32 // the length of the whole code
	code       []byte // the run's own
}

func (r *run) isLast() bool { return r.end == r.total }

// extents yields the run's spans, as they lie when it starts at an offset.
func (r *run) extents(offset uint32) iter.Seq[origin.Extent] {
	return func(yield func(origin.Extent) bool) {
		for s := range origin.Extents(r.spans, r.end) {
			s.New += offset - r.start
			s.End += offset - r.start
			if !yield(s) {
				return
			}
		}
	}
}

func (m *Module) runsOf(code []byte, spans []origin.Span) (runs []run) {
	var f *Func
	first, total := 0, uint32(len(code))
	for i, s := range spans {
		if old := s.Described(); f == nil || old < f.Entry || old >= f.End {
			if f != nil {
				last := &runs[len(runs)-1]
				last.spans, last.end, last.code = spans[first:i], s.New, code[last.start:s.New]
			}
			f, first = m.Find(old), i
			runs = append(runs, run{f: f, spans: spans[i:], start: s.New, end: total, total: total, code: code[s.New:]})
		}
	}
	return runs
}

// DescribeRuns is [Describer.Describe] for code in which calls may be inlined. It returns a fragment for each run of
// code from one function, in order. They are right only if none has a [Fragment.Shortage].
func (d *Describer) DescribeRuns(code []byte, spans []origin.Span) ([]*Fragment, error) {
	runs := d.module.runsOf(code, spans)
	// In this order, each function's old tables are decoded once.
	slices.SortStableFunc(runs, func(a, b run) int { return cmp.Compare(a.f.Entry, b.f.Entry) })
	fragments := make([]*Fragment, len(runs))
	for i := range runs {
		var err error
		if fragments[i], err = d.describe(&runs[i]); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(fragments, func(a, b *Fragment) int { return cmp.Compare(a.Offset, b.Offset) })
	return fragments, nil
}

// Shortage says what padding a run lacks. Only one that another follows can lack any.
type Shortage struct {
	// Marks is how many inlined calls found no room for a mark.
	Marks int
	// AtEnd says that the runtime would take the last instruction for part of the next run. It looks for a function
	// at a return address, and one byte after the pc where a signal came.
	AtEnd bool
}

// PaddingFor returns the length of padding that has room for some marks, and may end a run.
func (m *Module) PaddingFor(marks int) uint32 {
	if m.LendsWholeNops() {
		return uint32(max(marks, 1)) * m.MarkSize()
	}
	return ownBytes + uint32(marks)*m.MarkSize()
}

// LendsWholeNops reports whether the tables cannot tell the bytes of an instruction apart. Only an inserted NOP can
// then have another position than its origin.
func (m *Module) LendsWholeNops() bool { return m.quantum() > 1 }

// ownBytes is how many of an instruction's first bytes must have its own position: runtime.Callers reports the second.
const ownBytes = 2

// runInst is an instruction of a run.
type runInst struct {
	start, end uint32 // in the run
	// returnsHere says that its end is a return address.
	returnsHere bool
	isPadding   bool // it is an inserted NOP
}

// spareBytes returns the part of an instruction whose position does not matter.
func (m *Module) spareBytes(in runInst) (start, end uint32) {
	switch {
	case !m.LendsWholeNops() && in.returnsHere:
		return in.start + ownBytes, in.end - 1
	case !m.LendsWholeNops():
		return in.start + ownBytes, in.end
	case in.isPadding && in.start > 0: // the first has the entry's position
		return in.start, in.end
	}
	return 0, 0
}

func (d *Describer) instructions(r *run) iter.Seq[runInst] {
	return func(yield func(runInst) bool) {
		var in decode.Inst
		for s := range r.extents(0) {
			for at := s.New; at < s.End && in.Decode(d.module.arch, r.code[at:]); {
				end := at + uint32(in.Len)
				returnsHere := in.Flow.IsCall() || s.Kind == origin.ClosesFrame
				if !yield(runInst{at, end, returnsHere, s.Kind == origin.Inserted && in.IsNop()}) {
					return
				}
				at = end
			}
		}
	}
}

// lendsFirstByte reports whether a run's first instruction does none of the original's work, so that its first byte
// can have the entry's position. A run that follows another has no room for a lead.
func (d *Describer) lendsFirstByte(r *run) bool {
	if r.spans[0].Kind == origin.ClosesFrame {
		return !d.module.LendsWholeNops() // its last byte stands for the call
	}
	var in decode.Inst
	return in.Decode(d.module.arch, r.code) && in.IsNop()
}

func (d *Describer) endsTooSoon(r *run) bool {
	var last runInst
	for in := range d.instructions(r) {
		last = in
	}
	return last.returnsHere || last.end-last.start < ownBytes
}

// lend gives some bytes of the new tables the source position of an offset in the original.
func (d *Describer) lend(start, end, old uint32) {
	for _, t := range [...]Table{File, Line, InlineIndex} {
		d.now[t] = d.now[t].with(start, end, d.old[t].At(old))
	}
	// The runtime goes by the position to tell its own inlined code, which it does not preempt.
	if d.module.LendsWholeNops() {
		d.now[UnsafePoint] = d.now[UnsafePoint].with(start, end, Unsafe)
	}
}
