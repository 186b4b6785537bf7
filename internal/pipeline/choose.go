package pipeline

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// Selection narrows the functions that are copied. The root package describes its fields.
type Selection struct {
	Only  []string
	Skip  []string
	Allow func(names []string) bool
}

// Target is a module with the functions that may be copied.
type Target struct {
	*Module
	// Chosen holds the eligible functions that Selection allows, by address. There is at least one.
	Chosen    []*lift.Function
	Selection Selection
}

// Choose finds the eligible functions that a selection allows.
func Choose(m *Module, s Selection) (*Target, error) {
	only, err := findFunctions(m, s.Only)
	if err != nil {
		return nil, err
	}
	skip, err := findFunctions(m, s.Skip)
	if err != nil {
		return nil, err
	}
	var chosen []*lift.Function
	for i := range m.Functions {
		f := &m.Functions[i]
		isWanted := only[f] || len(s.Only) == 0
		if f.Skip == lift.Eligible && isWanted && !skip[f] {
			chosen = append(chosen, f)
		}
	}
	switch {
	case len(chosen) == 0 && len(s.Only)+len(s.Skip) > 0:
		return nil, &NothingToCopyError{Path: m.Path, Why: NoneNamed}
	case len(chosen) == 0:
		return nil, &NothingToCopyError{Path: m.Path, Why: NoneEligible, Detail: whyNoneIsEligible(m)}
	}
	if s.Allow != nil {
		names := locate.NewNames(m.Program, m.Image).ByFunction(m.Program)
		chosen = slices.DeleteFunc(chosen, func(f *lift.Function) bool { return !s.Allow(names[f]) })
	}
	if len(chosen) == 0 {
		return nil, &NothingToCopyError{Path: m.Path, Why: NoneAllowed}
	}
	return &Target{m, chosen, s}, nil
}

func whyNoneIsEligible(m *Module) string {
	reasons := map[string]bool{}
	for i := range m.Functions {
		if reason := m.Functions[i].Skip; reason != lift.LinkageTable {
			reasons[string(reason)] = true
		}
	}
	if len(reasons) > 0 {
		return " (" + strings.Join(slices.Sorted(maps.Keys(reasons)), ", ") + ")"
	}
	return "; build it with -fasynchronous-unwind-tables"
}

// Within returns the selection without the items that stand for no function of a module. In an application, those may
// be meant for another module.
func (s Selection) Within(m *Module) Selection {
	f := &finder{module: m}
	isForeign := func(item string) bool { return len(f.find(item)) == 0 }
	s.Only = slices.DeleteFunc(slices.Clone(s.Only), isForeign)
	s.Skip = slices.DeleteFunc(slices.Clone(s.Skip), isForeign)
	return s
}

// findFunctions returns the functions that the items of a selection stand for. Each item must stand for some.
func findFunctions(m *Module, items []string) (map[*lift.Function]bool, error) {
	found := map[*lift.Function]bool{}
	finder := &finder{module: m}
	for _, item := range items {
		matches := finder.find(item)
		if len(matches) == 0 {
			return nil, fmt.Errorf("%s has no function %q; give a symbol, or an address such as 0x401136", m.Path, item)
		}
		for _, f := range matches {
			found[f] = true
		}
	}
	return found, nil
}

// A finder looks up the items of a selection.
type finder struct {
	module *Module
	byName map[string][]*lift.Function // made only if it is needed, since demangling is slow
}

func (f *finder) find(item string) []*lift.Function {
	if start, end, ok := parseRange(item); ok {
		return functionsIn(f.module, start, end)
	}
	if f.byName == nil {
		f.byName = functionsByName(f.module)
	}
	return f.byName[item]
}

// parseRange reads an address or a range of them. The end is zero for an address.
func parseRange(item string) (start, end uint64, ok bool) {
	first, last, isRange := strings.Cut(item, "-")
	start, err := strconv.ParseUint(first, 0, 64)
	if isRange && err == nil {
		end, err = strconv.ParseUint(last, 0, 64)
	}
	return start, end, err == nil
}

// functionsIn returns the functions that start in a range, or the one that holds an address.
func functionsIn(m *Module, start, end uint64) (functions []*lift.Function) {
	if f := m.FunctionAt(start); f != nil && end == 0 {
		return []*lift.Function{f}
	}
	for i := range m.Functions {
		if f := &m.Functions[i]; f.Addr >= start && f.Addr < end {
			functions = append(functions, f)
		}
	}
	return functions
}

func functionsByName(m *Module) map[string][]*lift.Function {
	byName := map[string][]*lift.Function{}
	add := func(name string, f *lift.Function) { byName[name] = append(byName[name], f) }
	for i := range m.Functions {
		f := &m.Functions[i]
		add(m.Name(f), f)
	}
	for _, symbol := range slices.Concat(m.Image.Symbols, m.Image.DynSymbols, debugSymbols(m)) {
		if f := m.FunctionAt(symbol.Value); f != nil && symbol.IsFunction() {
			add(symbol.Name, f)
			add(demangle.Filter(symbol.Name), f)
			add(demangle.Filter(symbol.Name, demangle.NoParams), f)
		}
	}
	return byName
}
