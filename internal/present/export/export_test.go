package export

import (
	"slices"
	"strings"
	"testing"

	gpprof "github.com/google/pprof/profile"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/testkit/sample"
)

// twoFunctions has a caller with a block that never ran, after a callee with no symbol and a count that is unknown.
func twoFunctions() *profile.Profile {
	callee := profile.Function{
		Addr:   0x2000,
		Blocks: []profile.Block{{Addr: 0x2000, Size: 4, Instrs: 2, Count: cfg.Known(7)}, {Addr: 0x2004, Size: 1}},
	}
	caller := profile.Function{
		Addr: 0x1000,
		Name: "caller",
		Blocks: []profile.Block{
			{Addr: 0x1000, Size: 8, Instrs: 3, Count: cfg.Known(7)},
			{Addr: 0x1008, Size: 2, Instrs: 1, Count: cfg.Known(0)},
		},
		Edges: []profile.Edge{
			{From: profile.Outside, To: 0, Count: cfg.Known(7)},
			{From: 0, To: 1, Count: cfg.Known(0)},
			{From: 0, To: profile.Outside, Target: 0x2000, Count: cfg.Known(7)},
		},
	}
	return &profile.Profile{Functions: []profile.Function{callee, caller}}
}

func TestGraphsAreByAddressAndLeaveOutUnknownCounts(t *testing.T) {
	const want = `{"name":"caller","blocks":[{"size":8,"instrs":3,"count":7,"exit":true},` +
		`{"size":2,"instrs":1,"count":0}],"edges":[{"from":0,"to":1,"count":0}]}` + "\n" +
		`{"name":"func_2000","blocks":[{"size":4,"instrs":2,"count":7},{"size":1}],"edges":[]}` + "\n"
	got, err := Graphs(twoFunctions())
	if err != nil || string(got) != want {
		t.Errorf("got %s and the error %v, want\n%s", got, err, want)
	}
}

func TestPprofHasTheInstructionsOfEachBlockThatRan(t *testing.T) {
	file, err := Pprof(twoFunctions())
	if err != nil {
		t.Fatal(err)
	}
	read, err := gpprof.ParseData(file)
	if err != nil {
		t.Fatal(err)
	}
	type sample struct {
		function string
		addr     uint64
		executed int64
	}
	var got []sample
	for _, s := range read.Sample {
		got = append(got, sample{s.Location[0].Line[0].Function.Name, s.Location[0].Address, s.Value[0]})
	}
	if want := []sample{{"caller", 0x1000, 21}, {"func_2000", 0x2000, 14}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestSymbolOrderHasEachUsableNameOnce(t *testing.T) {
	for callee, want := range map[string][]string{
		"callee":     {"callee\n", "caller\n"},
		"caller":     {"caller\n"},
		"two\nlines": {"caller\n"},
		"":           {"caller\n"},
	} {
		p := twoFunctions()
		p.Functions[0].Name = callee
		text, err := SymbolOrder(p)
		got := slices.Sorted(strings.Lines(string(text)))
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("with the callee %q, got %q and the error %v, want %q", callee, got, err, want)
		}
	}

	stripped := twoFunctions()
	stripped.Functions[1].Name = ""
	if _, err := SymbolOrder(stripped); err == nil || !strings.Contains(err.Error(), "has a symbol") {
		t.Errorf("with no names, got the error %v", err)
	}
}

func TestFdataDividesAnIndirectCallAmongItsTargets(t *testing.T) {
	p := sample.Assemble(t, "function f\ncall *%rdi\nret\nend f\nfunction g\nret\nend g")
	counted := &profile.Profile{}
	for name, calls := range map[string]uint64{"f": 10, "g": 7} {
		g := p.Graph(name, lift.ForLayout)
		counts := &attach.Counts{Blocks: []cfg.Count{cfg.Known(calls)}, Edges: []cfg.Count{cfg.Known(calls)}}
		if name == "f" {
			counts.Targets = []profile.Target{{Site: p.Addr("f"), Addr: p.Addr("g"), Count: 7}}
		}
		var f profile.Function
		attach.Describe(&f, p.Program, g, counts)
		counted.Functions = append(counted.Functions, f)
	}
	const want = "0 [unknown] 0 1 f/1 0 0 10\n1 f/1 0 0 [unknown] 0 0 3\n1 f/1 0 1 g/1 0 0 7\n"
	if got, err := Fdata(t.Context(), lift.NewGraphCache(p.Program), counted); err != nil || string(got) != want {
		t.Errorf("got %q and the error %v, want %q", got, err, want)
	}
}
