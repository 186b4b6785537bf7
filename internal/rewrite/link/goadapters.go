package link

import (
	"debug/elf"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
	"github.com/temper-opt/temper/internal/rewrite/target"
)

// goAdapters is the code that shows a Go program its original functions in place of the pieces of their copies.
// See [gotables.Queries]. A program that gets none has the zero value.
type goAdapters struct {
	program *lift.Program
	target  target.Target
	each    []goAdapter
	calls   []lift.Site
}

type goAdapter struct {
	target.Routine
	tables *gotables.Fragment
	symbol string
}

// newGoAdapters makes the adapters, if some Go function has a copy.
func newGoAdapters(program *lift.Program, t target.Target, copies []goTables) (goAdapters, error) {
	if !hasFragment(copies) || len(program.GoQueries.Lookups) == 0 {
		return goAdapters{}, nil
	}
	adapters := goAdapters{program: program, target: t, calls: program.GoLookupCalls()}
	describer := program.Go.NewDescriber()
	for _, lookup := range program.GoQueries.Lookups {
		routine := t.GoAdapter(program.Go, lookup)
		tables, err := describer.DescribeAdapter(lookup, routine.Code)
		if err != nil {
			return goAdapters{}, err
		}
		adapters.each = append(adapters.each, goAdapter{routine, tables, "temper." + program.Go.Name(lookup.Func)})
	}
	return adapters, nil
}

func hasFragment(copies []goTables) bool {
	for _, areas := range copies {
		for _, runs := range areas {
			if len(runs) > 0 {
				return true
			}
		}
	}
	return false
}

// add puts the adapters in a section of w, and aims the askers' calls at them. It returns their tables.
// A program goes without them if they would be out of a call's reach.
func (a goAdapters) add(w *elfimage.Writer) (fragments []*gotables.Fragment) {
	if len(a.each) == 0 {
		return nil
	}
	section := w.Add(gotables.AdapterSection, elf.PF_R|elf.PF_X, uint64(a.target.Padding().Alignment))
	if !a.reachFrom(section.Addr) {
		return nil
	}
	var code []byte
	byLookup := map[uint64]uint64{}
	for _, adapter := range a.each {
		addr := section.Addr + uint64(len(code))
		for _, fixup := range adapter.Fixups {
			a.target.Apply(adapter.Code, addr, fixup.Field, fixup.Offset)
		}
		code = append(code, adapter.Code...)
		w.AddFunction(adapter.symbol, addr, uint64(len(adapter.Code)))
		adapter.tables.Addr = addr
		fragments = append(fragments, adapter.tables)
		byLookup[adapter.tables.Func.Entry] = addr
	}
	section.Fill(code)
	for _, call := range a.calls {
		edit, addr := a.target.AppendReaimed(nil, call, byLookup[call.Target])
		w.Edit(addr, edit)
	}
	return fragments
}

// reachFrom reports whether the askers and the look-ups are near enough to adapters that start at an address.
func (a goAdapters) reachFrom(addr uint64) bool {
	lowest := addr
	for _, asker := range a.program.GoQueries.Askers {
		lowest = min(lowest, asker.Entry)
	}
	for _, adapter := range a.each {
		lowest = min(lowest, adapter.tables.Func.Entry)
		addr += uint64(len(adapter.Code))
	}
	return a.program.Arch.Reaches(lowest, addr)
}
