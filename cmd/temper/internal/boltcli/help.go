package boltcli

import (
	"fmt"
	"strings"
)

// WantsHelp reports whether the command only asks for [Help].
func (c *Command) WantsHelp() bool { return c.on("help") }

func (e effect) String() string {
	return [...]string{honoured: "Honoured", needless: "Not needed", lacking: "Lacking", refused: "Refused"}[e]
}

// Help returns a tool's usage, and what each flag does.
func Help(tool Tool) string {
	var help strings.Builder
	help.WriteString(map[Tool]string{
		Bolt: `Temper, with the arguments of llvm-bolt.

Usage:
  llvm-bolt PROG -o OUT -data FILE [FLAG...]
  llvm-bolt PROG -o OUT -instrument [FLAG...]`,
		Perf2Bolt: `Temper, with the arguments of perf2bolt.

Usage:
  perf2bolt PROG -p perf.data -o OUT [FLAG...]`,
		MergeFdata: `Temper, with the arguments of merge-fdata.

Usage:
  merge-fdata (FILE | FOLDER)... [-o OUT]`,
	}[tool])
	help.WriteString("\n\nA flag for what is lacking is named in a warning, and one that is refused is an error.")
	for _, g := range flagsOf(tool) {
		heading := g.effect.String() + ": " + strings.ReplaceAll(g.note, "`", "")
		fmt.Fprintf(&help, "\n\n%s\n%s", wrap("", strings.Fields(heading)), wrap("    ", g.spellings()))
	}
	return help.String()
}

// spellings returns each name of each flag, with its dash.
func (g *group) spellings() (names []string) {
	for _, f := range g.flags {
		for _, name := range f.names {
			names = append(names, "-"+name)
		}
	}
	return names
}

func wrap(indent string, words []string) string {
	const width = 100
	lines := []string{indent + words[0]}
	for _, word := range words[1:] {
		if last := &lines[len(lines)-1]; len(*last)+len(word) < width {
			*last += " " + word
		} else {
			lines = append(lines, indent+word)
		}
	}
	return strings.Join(lines, "\n")
}
