package temper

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

// Selection narrows the functions that are copied, so that a fault can be traced to one.
// Each item is a symbol, mangled or not, an address such as 0x401136, or a range such as 0x401000-0x402000.
type Selection struct {
	Only []string // if there are any, no others are copied
	Skip []string
	// Allow, if not nil, must agree too. It is asked once about each function that could be copied, in the order of their
	// addresses, and gets its names as BOLT spells them: a local one as NAME/N and NAME/FILE/N.
	Allow func(names []string) bool
}

// nothingToCopy is the error of a selection that leaves no work, which BOLT's command line takes for success.
type nothingToCopy struct{ error }

func (nothingToCopy) NothingToCopy() {}

// selectFunctions returns the eligible functions that s allows.
func (in *input) selectFunctions(s Selection) ([]*lift.Function, error) {
	only, err := in.findFunctions(s.Only)
	if err != nil {
		return nil, err
	}
	skip, err := in.findFunctions(s.Skip)
	if err != nil {
		return nil, err
	}
	var functions []*lift.Function
	for i := range in.Functions {
		if f := &in.Functions[i]; f.Skip == lift.Eligible && !skip[f] && (only[f] || len(s.Only) == 0) {
			functions = append(functions, f)
		}
	}
	if s.Allow != nil && len(functions) > 0 {
		names := locate.NewNames(in.Program, in.Image).ByFunction(in.Program)
		if functions = slices.DeleteFunc(functions, func(f *lift.Function) bool { return !s.Allow(names[f]) }); len(functions) == 0 {
			return nil, nothingToCopy{fmt.Errorf("no function of %s is allowed", in.path)}
		}
	}
	if len(functions) == 0 {
		return nil, fmt.Errorf("%s has no function that can be copied%s", in.path, in.remark(s))
	}
	return functions, nil
}

// remark says why no function is left.
func (in *input) remark(s Selection) string {
	if len(s.Only)+len(s.Skip) > 0 {
		return " among those that --only and --skip allow"
	}
	reasons := map[string]bool{}
	for i := range in.Functions {
		if reason := in.Functions[i].Skip; reason != lift.LinkageTable {
			reasons[string(reason)] = true
		}
	}
	if len(reasons) > 0 {
		return " (" + strings.Join(slices.Sorted(maps.Keys(reasons)), ", ") + ")"
	}
	return "; build it with -fasynchronous-unwind-tables"
}

func (in *input) findFunctions(items []string) (map[*lift.Function]bool, error) {
	found := map[*lift.Function]bool{}
	var byName map[string][]*lift.Function
	for _, item := range items {
		var matches []*lift.Function
		if start, end, ok := parseRange(item); ok {
			matches = in.functionsIn(start, end)
		} else {
			if byName == nil {
				byName = in.functionsByName()
			}
			matches = byName[item]
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("%s has no function %q; give a symbol, or an address such as 0x401136", in.path, item)
		}
		for _, f := range matches {
			found[f] = true
		}
	}
	return found, nil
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
func (in *input) functionsIn(start, end uint64) (functions []*lift.Function) {
	if f := in.FunctionAt(start); end == 0 && f != nil {
		return []*lift.Function{f}
	}
	for i := range in.Functions {
		if f := &in.Functions[i]; f.Addr >= start && f.Addr < end {
			functions = append(functions, f)
		}
	}
	return functions
}

func (in *input) functionsByName() map[string][]*lift.Function {
	byName := map[string][]*lift.Function{}
	for i := range in.Functions {
		f := &in.Functions[i]
		byName[in.Name(f)] = append(byName[in.Name(f)], f)
	}
	for _, symbol := range slices.Concat(in.Image.Symbols, in.Image.DynSymbols) {
		if f := in.FunctionAt(symbol.Value); f != nil && symbol.IsFunction() {
			for _, name := range []string{symbol.Name, demangle.Filter(symbol.Name), demangle.Filter(symbol.Name, demangle.NoParams)} {
				byName[name] = append(byName[name], f)
			}
		}
	}
	return byName
}
