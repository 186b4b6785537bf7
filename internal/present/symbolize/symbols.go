package symbolize

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/ianlancetaylor/demangle"

	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Symbols names addresses by the functions in symbol tables.
type Symbols struct {
	functions []elfimage.Symbol // by address, and only the best name for each
}

// NewSymbols merges tables that describe one program.
func NewSymbols(tables ...[]elfimage.Symbol) *Symbols {
	functions := slices.DeleteFunc(slices.Concat(tables...), func(s elfimage.Symbol) bool {
		return !s.IsFunction() || s.Name == ""
	})
	slices.SortFunc(functions, func(a, b elfimage.Symbol) int {
		if a.Value != b.Value {
			return cmp.Compare(a.Value, b.Value)
		}
		return cmp.Or(cmp.Compare(b.Size, a.Size), underscores(a.Name)-underscores(b.Name), cmp.Compare(a.Name, b.Name))
	})
	return &Symbols{slices.CompactFunc(functions, func(a, b elfimage.Symbol) bool { return a.Value == b.Value })}
}

func underscores(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }

// At returns the symbol of the function that holds an address, or nothing.
func (s *Symbols) At(addr uint64) string {
	i := sort.Search(len(s.functions), func(i int) bool { return s.functions[i].Value > addr }) - 1
	if i < 0 || addr-s.functions[i].Value >= max(s.functions[i].Size, 1) {
		return ""
	}
	return s.functions[i].Name
}

// ShortName returns as much of that function's name as every tool prints, or nothing.
func (s *Symbols) ShortName(addr uint64) string {
	name := demangle.Filter(s.At(addr), demangle.NoParams, demangle.NoTemplateParams, demangle.MaxLength(demangledBits))
	name, _, _ = strings.Cut(name, ".")
	return name
}

// Chain returns the function that holds an address, as a chain of one location without a line, or nothing.
func (s *Symbols) Chain(addr uint64) []Location {
	if symbol := s.At(addr); symbol != "" {
		return []Location{{Function: readable(symbol)}}
	}
	return nil
}
