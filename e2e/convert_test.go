package e2e

import (
	"cmp"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestBoltTakesFdata(t *testing.T) {
	t.Parallel()
	forEachCompiler(t, "pie", func(t *testing.T, p *program) {
		for kind, profile := range map[string]func(*testing.T) string{
			"counts": func(t *testing.T) string { return counted(t, p) },
			"samples": func(t *testing.T) string {
				return sampledByPerf(t, p.executable(), []string{"ROUNDS=500000"})
			},
			"branches": func(t *testing.T) string { return traced(t, p.executable(), 32, shortRun) },
		} {
			t.Run(kind, func(t *testing.T) {
				fdata, dir := converted(t, "fdata", profile(t), "--binary", p.executable()), t.TempDir()
				output := filepath.Join(dir, executableName)
				log := tool(t, nil, "llvm-bolt-22", p.executable(), "-o", output, "-data", fdata,
					"-reorder-blocks=ext-tsp", "-reorder-functions=cdsort", "-split-functions", "-split-all-cold")
				const usedPattern = `BOLT-INFO: ([5-9]|\d\d) out of \d+ functions .* have non-empty execution profile`
				used := regexp.MustCompile(usedPattern)
				// The one object that it ignores is "[unknown]".
				complaint := regexp.MustCompile(`stale|invalid profile|profile for ([2-9]|\d\d+) objects`)
				if !used.MatchString(log) || complaint.MatchString(log) {
					t.Errorf("llvm-bolt says:\n%s", log)
				}
				checkRuns(t, p, mode{kind: fromProfile}, dir)
			})
		}
	})
}

func TestPprofTakesItsExport(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	counts := counted(t, p, "ROUNDS=10")
	top := goOutput(t, "tool", "pprof", "-top", "-nodefraction=0", "-symbolize=none", converted(t, "pprof", counts))
	for name, g := range graphsOf(t, p, counts) {
		if !regexp.MustCompile(fmt.Sprintf(`(?m)^ *%d .* %s$`, g.executed(), regexp.QuoteMeta(name))).MatchString(top) {
			t.Errorf("%s executed %d instructions, but pprof says:\n%s", name, g.executed(), top)
		}
	}
	note, err := openImage(t, p.executable()).Section(".note.gnu.build-id").Data()
	must(t, err)
	const noteHeader = 16
	buildID := hex.EncodeToString(note[noteHeader:])
	if !strings.Contains(top, " dispatch\n") || !strings.Contains(top, "Build ID: "+buildID) {
		t.Errorf("pprof says:\n%s", top)
	}
}

func TestGraphCommandsTakeTheirExport(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	file := converted(t, "graphs", counted(t, p))
	graphs := graphsIn(t, string(readFile(t, file)))
	if calls := graphs["dispatch"].Blocks[0].Count; calls != 1000 {
		t.Errorf("dispatch ran %d times, want 1000", calls)
	}
	// Exact counts are a flow already.
	checkSameGraphs(t, graphsIn(t, temper(t, nil, "graph", "infer", "--costs", "stale", file).stdout), graphs)
	if orders := strings.Count(temper(t, nil, "graph", "layout", file).stdout, `"order":[0`); orders != len(graphs) {
		t.Errorf("got %d orders for %d graphs", orders, len(graphs))
	}
}

func TestLldTakesTheSymbolOrder(t *testing.T) {
	t.Parallel()
	const build = "clang-22 -O2 pie lld -ffunction-sections"
	p := buildWorkload(t, build)
	file := converted(t, "symbol-order", counted(t, p))
	// Those of the start-up files share a section.
	inFile := strings.Fields(string(readFile(t, file)))
	listed := slices.DeleteFunc(inFile, func(name string) bool { return !isOfWorkload(name) })
	linkedOrder := func(p *program) (names []string) {
		symbols := openImage(t, p.executable()).symbols
		slices.SortFunc(symbols, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
		for _, s := range symbols {
			if isOfWorkload(s.Name) || s.Name == "never_profiled" {
				names = append(names, s.Name)
			}
		}
		return names
	}
	ordered := buildWorkload(t, build+" -Wl,--fatal-warnings,--symbol-ordering-file="+file)
	checkSameBehaviour(t, "unseen", ordered.unseen, p.unseen)
	got := linkedOrder(ordered)
	if !slices.Equal(got, append(listed, "never_profiled")) || slices.Equal(got, linkedOrder(p)) {
		t.Errorf("the functions stand as %v, and stood as %v; the file has %v", got, linkedOrder(p), listed)
	}
}

func TestConversionsRepeat(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	samples := sampledByPerf(t, p.executable(), []string{"ROUNDS=500000"})
	args := []string{counted(t, p), traced(t, p.executable(), 32, shortRun), samples, "--binary", p.executable()}
	for _, format := range []string{"temper", "fdata", "pprof", "graphs", "symbol-order"} {
		checkSameFile(t, converted(t, format, args...), converted(t, format, args...))
	}
}
