package link

import (
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// laterSuffix marks code at which its function is not entered. Debuggers, tracers and demanglers know it from GCC.
const laterSuffix = ".cold"

func (d *description) addSymbols(w *elfimage.Writer, program *lift.Program) {
	for _, f := range d.goFragments {
		d.addSymbolsOf(w, program, unwind.Piece{Start: f.Addr, End: f.Addr + uint64(f.Size)})
	}
	for _, piece := range d.native {
		d.addSymbolsOf(w, program, piece)
	}
}

// addSymbolsOf names each run of code from one function, so that a profile or a crash report shows inlined frames too.
func (d *description) addSymbolsOf(w *elfimage.Writer, program *lift.Program, piece unwind.Piece) {
	first, _ := d.origins.Lookup(piece.Start)
	host := program.FunctionAt(first.Described())
	owner, start, entered := host, piece.Start, origin.NoContext
	if entry, hasSelector := d.ownEntries[plan.MainThread][host.Addr]; hasSelector && start == d.entries[host.Addr] {
		w.AddFunction(program.Name(host)+laterSuffix, start, entry-start) // direct calls pass it by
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
			w.AddFunction(d.symbol(program, owner, start), start, uint64(s.New)-start)
			owner, start, entered = f, uint64(s.New), origin.NoContext
		}
		if isEntry {
			entered = s.Context
		}
	}
	w.AddFunction(d.symbol(program, owner, start), start, piece.End-start)
}

// symbol names the code of a function that starts at a new address. Where the function is entered, that is its own
// name, so that profiles and breakpoints find it.
func (d *description) symbol(program *lift.Program, f *lift.Function, start uint64) string {
	name := program.Name(f)
	first, _ := d.origins.Lookup(start)
	isOwnEntry := func(entries map[uint64]uint64) bool { return entries[f.Addr] == start }
	isEntry := d.entries[f.Addr] == start || slices.ContainsFunc(d.ownEntries[:], isOwnEntry)
	if isEntry || isInlinedEntry(program, f, first.Span) || strings.HasSuffix(name, laterSuffix) {
		return name
	}
	return name + laterSuffix
}

// isInlinedEntry reports whether a span does a function's first work, in place of a call. A jump to there does not,
// or a breakpoint on the function would be hit twice.
func isInlinedEntry(program *lift.Program, f *lift.Function, s origin.Span) bool {
	return s.Context != origin.NoContext && s.Kind.MayBegin() && program.IsAtEntry(f, uint64(s.Old))
}
