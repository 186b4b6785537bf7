package backtrace

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"

	"github.com/temper-opt/temper/internal/present/symbolize"
)

// notePrefix starts each line that is added to a log.
const notePrefix = "    => "

// notes returns the lines to add, by the line of the log that they follow.
func notes(found []described) map[int][]string {
	byLine := map[int][]string{}
	for _, d := range found {
		byLine[d.lastLine] = append(byLine[d.lastLine], notesOn(d.SourceFrame)...)
	}
	return byLine
}

func notesOn(f SourceFrame) (lines []string) {
	chain := f.Chain
	if len(chain) == 0 {
		chain = []symbolize.Location{{}}
	}
	for _, inlined := range chain[:len(chain)-1] {
		lines = append(lines, notePrefix+describeLocation(inlined)+" (inlined)")
	}
	return append(lines, fmt.Sprintf("%s%s (original %#x)", notePrefix, describeLocation(chain[len(chain)-1]), f.Addr))
}

func describeLocation(l symbolize.Location) string {
	text := cmp.Or(l.Function, "??")
	switch {
	case l.File == "":
	case l.Line == 0:
		text += " at " + l.File
	case l.Column == 0:
		text += fmt.Sprintf(" at %s:%d", l.File, l.Line)
	default:
		text += fmt.Sprintf(" at %s:%d:%d", l.File, l.Line, l.Column)
	}
	return printable(text)
}

// printable keeps a name from breaking its line, or from commanding a terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}
