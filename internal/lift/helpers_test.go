package lift_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// labelAt returns the first label at addr in alphabetical order, or "?".
func labelAt(p *sample.Program, addr uint64) string {
	var names []string
	for _, s := range p.Image.Symbols {
		if s.Value == addr && s.Name != "" && !strings.HasPrefix(s.Name, "_") {
			names = append(names, s.Name)
		}
	}
	if len(names) == 0 {
		return "?"
	}
	return slices.Min(names)
}

// describeEdge spells an edge as "FROM KIND TO", with the labels of its blocks.
// One that enters the function has no FROM, and one that leaves it has "out" for TO.
func describeEdge(p *sample.Program, g *lift.Graph, e lift.Edge) string {
	kinds := map[lift.EdgeKind]string{
		lift.Enter: "enter", lift.Land: "land", lift.Fall: "fall", lift.Taken: "taken",
		lift.ToTable: "table", lift.Case: "case", lift.OutOfRange: "range", lift.Unresolved: "unresolved",
	}
	from, to := "", "out"
	if e.From != lift.Outside {
		from = labelAt(p, g.Blocks[e.From].Addr) + " "
	}
	if e.To != lift.Outside {
		to = labelAt(p, g.Blocks[e.To].Addr)
	}
	return fmt.Sprintf("%s%s %s", from, kinds[e.Kind], to)
}

// expectEdges checks all the edges of a function, in their order, and returns its graph.
func expectEdges(t *testing.T, p *sample.Program, function string, want ...string) *lift.Graph {
	t.Helper()
	g := p.Graph(function, lift.ForLayout)
	var got []string
	for _, e := range g.Edges {
		got = append(got, describeEdge(p, g, e))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("%s has the edges\n%q, want\n%q", function, got, want)
	}
	return g
}

func expect[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// function returns the source of a function. Semicolons may part its instructions.
func function(name, body string) string {
	return fmt.Sprintf("function %s\n%s\nend %s\n", name, body, name)
}

// calling returns the source of a function that calls the named ones, which makes them entries.
func calling(names ...string) string {
	return function("caller", "call "+strings.Join(names, "\ncall ")+"\nret")
}

// inSection returns source that puts lines in another section, and then goes on with the present one.
func inSection(section, lines string) string {
	return fmt.Sprintf("\n.pushsection %s\n.p2align 3\n%s\n.popsection\n", section, lines)
}

// relro is the section for constant addresses, which the loader relocates.
const relro = `.data.rel.ro, "aw"`

// personality is the routine of C++, which a sample with landing pads must define.
const personality = "__gxx_personality_v0"

// handling returns the start of a function whose exceptions from NAME_call up to NAME_end land at NAME_pad.
func handling(name string) string {
	const table = "@_lsda: .byte 0xff, 0xff, 1, 4; .uleb128 @_call-@, @_end-@_call, @_pad-@, 0"
	source := ".cfi_personality 0x1b, " + personality + "; .cfi_lsda 0x1b, @_lsda" +
		inSection(`.gcc_except_table, "a"`, table)
	return strings.ReplaceAll(source, "@", name)
}
