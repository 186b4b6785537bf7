package cfg

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
)

// WriteDOT draws the graph in Graphviz's language. Hotter blocks are redder and hotter edges thicker. An unknown count
// shows as "?", what is unlikely is dashed, and a block that is marked Exit has a double border.
func (g *Graph) WriteDOT(w io.Writer) error {
	if err := g.Validate(); err != nil {
		return err
	}
	hottest := uint64(1)
	for _, b := range g.Blocks {
		hottest = max(hottest, b.Count.Value)
	}
	for _, e := range g.Edges {
		hottest = max(hottest, e.Count.Value)
	}
	heat := func(c Count) float64 { return float64(c.Value) / float64(hottest) }

	out := bufio.NewWriter(w) // keeps the first error for Flush
	name := dotText(g.Name)
	_, _ = fmt.Fprintf(out, "digraph \"%s\" {\n", name)
	_, _ = fmt.Fprintf(out, "  label=\"%s\"; labelloc=t;\n  node [shape=box, style=filled];\n", name)
	for i, b := range g.Blocks {
		marks := textIf(b.Unlikely, `, style="filled,dashed"`) + textIf(b.Exit, ", peripheries=2")
		label := fmt.Sprintf(`%d (%d bytes)\n%s`, i, b.Size, b.Count.text())
		saturation := 0.6 * heat(b.Count)
		_, _ = fmt.Fprintf(out, "  b%d [label=\"%s\", fillcolor=\"0 %.2f 1\"%s];\n", i, label, saturation, marks)
	}
	for _, e := range g.Edges {
		label := e.Count.text() + textIf(e.Prob.Known, fmt.Sprintf(" (%.3g%%)", 100*e.Prob.Value))
		width := 1 + float64(3*heat(e.Count))
		marks := textIf(e.Unlikely, ", style=dashed")
		_, _ = fmt.Fprintf(out, "  b%d -> b%d [label=\"%s\", penwidth=%.1f%s];\n", e.From, e.To, label, width, marks)
	}
	_, _ = out.WriteString("}\n")
	return out.Flush()
}

func (c Count) text() string {
	if !c.Known {
		return "?"
	}
	return strconv.FormatUint(c.Value, 10)
}

func textIf(condition bool, text string) string {
	if !condition {
		return ""
	}
	return text
}

// dotText makes a name safe between quotes, where Graphviz reads both backslashes and HTML entities.
func dotText(name string) string {
	printable := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, name)
	return strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;").Replace(printable)
}
