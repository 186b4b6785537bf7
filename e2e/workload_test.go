package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/perftest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

const (
	// longRun gives a thousand samples or more at 10 kHz.
	longRun   = "ROUNDS=1500000"
	otherWork = "OTHER_WORK=1"
)

func workloadConfig(build string) config {
	c := newConfig("fixtures/workload_main.c", build+" -Wl,--build-id,-z,now")
	c.parts = []string{filepath.Join("testdata", "parts", "workload.c")}
	return c
}

func buildWorkload(t *testing.T, build string) *program {
	t.Helper()
	return buildProgram(t, workloadConfig(build))
}

func tempFile(t *testing.T, name string) string { return filepath.Join(t.TempDir(), name) }

func fileOf(t *testing.T, content []byte) string {
	t.Helper()
	path := tempFile(t, "profile")
	must(t, os.WriteFile(path, content, 0o600))
	return path
}

// tool runs a program of another project, which must succeed, and returns all that it printed.
func tool(t *testing.T, env []string, name string, args ...string) string {
	t.Helper()
	got := run(t, env, testenv.Need(t, name), args...)
	if got.status != 0 {
		t.Fatalf("%s %s: status %d\n%s%s", name, strings.Join(args, " "), got.status, got.stdout, got.stderr)
	}
	return got.stdout + got.stderr
}

// sampled returns the path of a recording by temper record.
func sampled(t *testing.T, executable string, env ...string) string {
	t.Helper()
	perftest.NeedSampling(t)
	path := tempFile(t, "perf.data")
	temper(t, env, "record", "-o", path, "--", executable)
	return path
}

// sampledByPerf returns the path of a recording that has timer samples on any processor.
func sampledByPerf(t *testing.T, executable string, env []string, flags ...string) string {
	t.Helper()
	perftest.NeedSampling(t)
	path := tempFile(t, "perf.data")
	record := strings.Fields("record --no-buildid-cache --no-bpf-event -e cpu-clock:u -F 10000")
	tool(t, env, "perf", slices.Concat(record, flags, []string{"-o", path, executable})...)
	return path
}

// traced returns the path of a recording that has each taken branch once, in stacks of the given depth.
func traced(t *testing.T, executable string, depth int, env ...string) string {
	t.Helper()
	cmd := exec.Command(executable)
	cmd.Env = env
	file, err := perftest.Trace(cmd, perftest.TraceOptions{Depth: depth})
	must(t, err)
	return fileOf(t, file.Bytes())
}

// counted returns the path of the counts of one run.
func counted(t *testing.T, p *program, env ...string) string {
	t.Helper()
	counter := filepath.Join(p.rewrite(t, mode{kind: counting}), executableName)
	got := observe(t, env, counter)
	if got.status != 0 {
		t.Fatalf("the counting copy fails: %s", got)
	}
	checkSameBehaviour(t, "counting", got, observe(t, env, p.executable()))
	return counter + ".counts"
}

// converted returns the path of what temper profile convert makes of the arguments.
func converted(t *testing.T, format string, args ...string) string {
	t.Helper()
	path := tempFile(t, format)
	temper(t, nil, append([]string{"profile", "convert", "--to", format, "-o", path}, args...)...)
	return path
}

// An optimization is an output of temper optimize, with its summary.
type optimization struct {
	Output   string
	Warnings []string
	Taken    struct{ Before, After float64 } `json:"taken_branches"`
	Profile  struct {
		InProgram float64 `json:"in_program"`
		Thick     bool
		Stale     bool
		Match     struct{ Exact, Inferred, Unmatched float64 }
	}
}

// optimized rewrites p's last module with the flags. The result must behave as p does, and have copies of the hot
// functions.
func optimized(t *testing.T, p *program, hot []string, flags ...string) (o optimization) {
	t.Helper()
	dir, last := t.TempDir(), p.modules[len(p.modules)-1]
	args := []string{"optimize", last.path, "-o", filepath.Join(dir, last.name), "--json"}
	printed := temper(t, nil, append(args, flags...)...).stdout
	must(t, json.Unmarshal([]byte(printed), &o))
	if last.name != executableName {
		testenv.WriteProgram(t, filepath.Join(dir, executableName), readFile(t, p.executable()))
	}
	checkRuns(t, p, mode{kind: fromProfile}, dir)
	checkCopies(t, p, dir, hot, nil)
	return o
}

// optimizedWorkload is optimized for a profile of the workload's usual work, all of which must find its place.
func optimizedWorkload(t *testing.T, p *program, flags ...string) optimization {
	t.Helper()
	o := optimized(t, p, []string{"dispatch", "collatz", "tree"}, flags...)
	if o.Profile.Match.Exact < 0.99 {
		t.Errorf("only %.2f of the profile matched", o.Profile.Match.Exact)
	}
	return o
}

// A graph is a line of the graphs format.
type graph struct {
	Name   string
	Blocks []struct{ Instrs, Count uint64 }
	Edges  []struct{ From, To, Count uint64 }
}

func graphsIn(t *testing.T, text string) map[string]graph {
	t.Helper()
	graphs := map[string]graph{}
	for line := range strings.Lines(text) {
		var g graph
		must(t, json.Unmarshal([]byte(line), &g))
		graphs[g.Name] = g
	}
	return graphs
}

// graphsOf returns by name the functions that ran, as the profiles and flags in args have it.
func graphsOf(t *testing.T, p *program, args ...string) map[string]graph {
	t.Helper()
	return graphsIn(t, string(readFile(t, converted(t, "graphs", append(args, "--binary", p.executable())...))))
}

func (g graph) executed() (instrs uint64) {
	for _, b := range g.Blocks {
		instrs += b.Instrs * b.Count
	}
	return instrs
}

// shareOf returns a function's share of the executed instructions.
func shareOf(graphs map[string]graph, name string) float64 {
	total := uint64(0)
	for _, g := range graphs {
		total += g.executed()
	}
	return float64(graphs[name].executed()) / float64(total)
}

// checkSameGraphs compares the counts of the workload's blocks and edges. An unknown count passes for zero.
func checkSameGraphs(t *testing.T, got, want map[string]graph) {
	t.Helper()
	for _, name := range []string{"dispatch", "collatz", "tree", "ping", "pong", "scramble", "seldom"} {
		if got, want := got[name], want[name]; want.executed() == 0 || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got  %v\nwant %v", got, want)
		}
	}
}
