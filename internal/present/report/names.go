package report

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ianlancetaylor/demangle"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// Templates make names of any length. These are the most bytes shown in the table and in an operand.
const (
	maxName    = 1000
	maxOperand = 100
)

// demangledBits stops the demangler at 4 KiB, since a short symbol can stand for an exponentially long name.
const demangledBits = 12

func symbolOf(p *lift.Program, f *lift.Function) string {
	if s := p.Image.SectionAt(f.Addr); s != nil && f.Skip == lift.LinkageTable {
		return s.Name
	}
	return p.Name(f)
}

// unframed holds the symbols of the functions that have no unwind table, by address.
type unframed []elfimage.Symbol

func findUnframed(p *lift.Program) (list unframed) {
	for _, table := range [][]elfimage.Symbol{p.Image.Symbols, p.Image.DynSymbols} {
		for _, s := range table {
			if s.IsFunction() && s.Name != "" && p.FunctionAt(s.Value) == nil {
				list = append(list, s)
			}
		}
	}
	slices.SortStableFunc(list, func(a, b elfimage.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	return list
}

// at returns the symbol that holds addr, or else one made up for it.
func (u unframed) at(addr uint64) (s elfimage.Symbol, found bool) {
	i := sort.Search(len(u), func(i int) bool { return u[i].Value > addr }) - 1
	if i >= 0 && addr-u[i].Value < max(u[i].Size, 1) {
		return u[i], true
	}
	return elfimage.Symbol{Name: fmt.Sprintf("func_%x", addr), Value: addr}, false
}

func fullName(symbol string) string {
	return shorten(printable(demangle.Filter(symbol, demangle.MaxLength(demangledBits))), maxName)
}

// briefName leaves out the return type, templates and parameters, among which the name itself is hard to find.
func briefName(symbol string, limit int) string {
	name := demangle.Filter(symbol, demangle.MaxLength(demangledBits), demangle.NoParams, demangle.NoTemplateParams)
	return shorten(printable(name), limit)
}

// lessImportPath cuts a Go function's name down to its package's last word.
func lessImportPath(f *lift.Function, symbol string) string {
	if f == nil || f.Go == nil {
		return symbol
	}
	generic, _, _ := strings.Cut(symbol, "[") // type arguments have paths too
	return symbol[strings.LastIndexByte(generic, '/')+1:]
}

// printable spells out invalid bytes, and characters that are unseen or that reorder their neighbours.
func printable(text string) string {
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || !strconv.IsPrint(r) {
			b.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

func eachPrintable(texts []string) []string {
	list := make([]string, len(texts))
	for i, text := range texts {
		list[i] = printable(text)
	}
	return list
}

func (s Summary) printable() Summary {
	s.Program = printable(s.Program)
	s.Profiles = eachPrintable(s.Profiles)
	s.Warnings = eachPrintable(s.Warnings)
	s.InOldCode = eachPrintable(s.InOldCode)
	if s.Elsewhere != nil {
		s.Elsewhere = &Elsewhere{eachPrintable(s.Elsewhere.Places)}
	}
	return s
}

// FunctionName returns a function's name for a line of text.
func FunctionName(p *lift.Program, f *lift.Function) string {
	const limit = 60
	return briefName(lessImportPath(f, symbolOf(p, f)), limit)
}
