package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ianlancetaylor/demangle"

	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/lift"
)

// Templates make names of any length. These are the most bytes shown in the table and in an operand.
const (
	maxName    = 1000
	maxOperand = 100
)

// demangledBits stops the demangler at 4 KiB, since a short symbol can stand for an exponentially long name.
const demangledBits = 12

func symbolAt(p *lift.Program, addr uint64) string {
	if f := p.FunctionAt(addr); f != nil {
		if s := p.Image.SectionAt(addr); s != nil && f.Skip == lift.LinkageTable {
			return s.Name
		}
		return p.Name(f)
	}
	for _, table := range [][]elfimage.Symbol{p.Image.Symbols, p.Image.DynSymbols} {
		for i := range table {
			if s := &table[i]; s.Value == addr && s.Name != "" && s.Defined() {
				return s.Name
			}
		}
	}
	return fmt.Sprintf("func_%x", addr)
}

func fullName(symbol string) string {
	return shorten(printable(demangle.Filter(symbol, demangle.MaxLength(demangledBits))), maxName)
}

func briefName(symbol string) string {
	return shorten(printable(demangle.Filter(symbol, demangle.MaxLength(demangledBits), demangle.NoParams, demangle.NoTemplateParams)), maxOperand)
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

func (s Summary) printable() Summary {
	each := func(texts []string) []string {
		list := make([]string, len(texts))
		for i, text := range texts {
			list[i] = printable(text)
		}
		return list
	}
	s.Program, s.Profiles, s.Warnings = printable(s.Program), each(s.Profiles), each(s.Warnings)
	return s
}
