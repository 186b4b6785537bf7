package link

import (
	"strings"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/object/unwind"
)

// laterSuffix marks code at which its function is not entered. Debuggers, tracers and demanglers know it from GCC.
const laterSuffix = ".cold"

func (d *description) addSymbols(w *elfimage.Writer, program *lift.Program) {
	for _, f := range d.goFragments {
		w.AddFunction(d.symbol(program, program.FunctionAt(f.Func.Entry), f.Addr), f.Addr, uint64(f.Size))
	}
	for _, piece := range d.native {
		d.addSymbolsOf(w, program, piece)
	}
}

// addSymbolsOf names each run of code from one function, so that a profile or a crash report shows inlined frames too.
func (d *description) addSymbolsOf(w *elfimage.Writer, program *lift.Program, piece unwind.Piece) {
	first, _ := d.origins.Lookup(piece.Start)
	host := program.FunctionAt(first.Described())
	owner, start := host, piece.Start
	for s := range d.origins.Within(piece.Start, piece.End) {
		f := host
		if s.Context != origin.NoContext {
			f = program.FunctionAt(s.Described())
		}
		if f != owner {
			w.AddFunction(d.symbol(program, owner, start), start, uint64(s.New)-start)
			owner, start = f, uint64(s.New)
		}
	}
	w.AddFunction(d.symbol(program, owner, start), start, piece.End-start)
}

// symbol names the code of a function that starts at a new address. Where the function is entered, that is its own
// name, so that profiles and breakpoints find it.
func (d *description) symbol(program *lift.Program, f *lift.Function, start uint64) string {
	name := program.Name(f)
	if d.entries[f.Addr] == start || d.startsInlined(program, f, start) || strings.HasSuffix(name, laterSuffix) {
		return name
	}
	return name + laterSuffix
}

// startsInlined reports whether a new address stands for a function's entry, in place of a call.
func (d *description) startsInlined(program *lift.Program, f *lift.Function, start uint64) bool {
	s, _ := d.origins.Lookup(start)
	return s.Context != origin.NoContext && s.Depth == 0 && program.IsAtEntry(f, uint64(s.Old))
}
