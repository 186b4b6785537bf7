package link

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// A run is an unbroken stretch of new code from one function. Each gets symbols of its own, so that a profile or a
// crash report shows inlined frames too.
type run struct {
	function   *lift.Function
	start, end uint64
	role       role
}

// A role says whether calls of a function enter it at the start of a run.
type role uint8

const (
	ownEntry     role = iota // of the function's own copy, which may be called
	inlinedEntry             // in place of one call
	noEntry
)

// runs divides all the copies into runs.
func (d *description) runs(program *lift.Program) (runs []run) {
	for _, f := range d.goFragments {
		runs = d.appendRuns(runs, program, unwind.Piece{Start: f.Addr, End: f.Addr + uint64(f.Size)})
	}
	for _, piece := range d.native {
		runs = d.appendRuns(runs, program, piece)
	}
	return runs
}

func (d *description) appendRuns(runs []run, program *lift.Program, piece unwind.Piece) []run {
	first, _ := d.origins.Lookup(piece.Start)
	host := program.FunctionAt(first.Described())
	owner, start, entered := host, piece.Start, origin.NoContext
	if entry, hasSelector := d.ownEntries[plan.MainThread][host.Addr]; hasSelector && start == d.entries[host.Addr] {
		runs = append(runs, run{host, start, entry, noEntry}) // direct calls pass it by
		start = entry
	}
	for s := range d.origins.Within(piece.Start, piece.End) {
		f := host
		if s.Context != origin.NoContext {
			f = program.FunctionAt(s.Described())
		}
		// An entry starts a run even after other code of its function, or a breakpoint would miss it.
		isEntry := s.Context != entered && isInlinedEntry(program, f, s.Span)
		if f != owner || isEntry {
			if start < uint64(s.New) {
				runs = append(runs, run{owner, start, uint64(s.New), d.roleAt(program, owner, start)})
			}
			owner, start, entered = f, uint64(s.New), origin.NoContext
		}
		if isEntry {
			entered = s.Context
		}
	}
	return append(runs, run{owner, start, piece.End, d.roleAt(program, owner, start)})
}

func (d *description) roleAt(program *lift.Program, f *lift.Function, start uint64) role {
	first, _ := d.origins.Lookup(start)
	startsThere := func(entries map[uint64]uint64) bool { return entries[f.Addr] == start }
	switch {
	case startsThere(d.entries) || slices.ContainsFunc(d.ownEntries[:], startsThere):
		return ownEntry
	case isInlinedEntry(program, f, first.Span):
		return inlinedEntry
	}
	return noEntry
}

// isInlinedEntry reports whether a span does a function's first work, in place of a call. A jump to there does not,
// or a breakpoint on the function would be hit twice.
func isInlinedEntry(program *lift.Program, f *lift.Function, s origin.Span) bool {
	return s.Context != origin.NoContext && s.Kind.MayBegin() && program.IsAtEntry(f, uint64(s.Old))
}
