package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// forBolt keeps the relocations, without which BOLT neither instruments nor moves functions.
const forBolt = " -Wl,--emit-relocs"

// countedByBolt returns the path of the fdata that BOLT's counting copy writes in one run.
func countedByBolt(t *testing.T, executable string) string {
	t.Helper()
	counter, fdata := tempFile(t, "counter"), tempFile(t, "prof.fdata")
	tool(t, nil, "llvm-bolt-22", executable, "-o", counter, "-instrument", "-instrumentation-file="+fdata)
	tool(t, nil, counter)
	return fdata
}

// perf2bolt returns the path of what it writes.
func perf2bolt(t *testing.T, p *program, recording string, flags ...string) string {
	t.Helper()
	path := tempFile(t, "profile")
	tool(t, nil, "perf2bolt-22", append([]string{p.executable(), "-p", recording, "-o", path}, flags...)...)
	return path
}

func forEachCompiler(t *testing.T, gccFlags string, check func(t *testing.T, p *program)) {
	for _, build := range []string{"gcc -O2 " + gccFlags, "clang-22 -O2 nopie", "clang-22 -O0 pie"} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			check(t, buildWorkload(t, build+forBolt))
		})
	}
}

func TestOptimizeFromBoltsCounts(t *testing.T) {
	t.Parallel()
	// BOLT does not instrument the switch that GCC makes for a position-independent program,
	// and miscounts a function that has a cold part.
	forEachCompiler(t, "nopie -fno-reorder-blocks-and-partition", func(t *testing.T, p *program) {
		fdata, yaml := countedByBolt(t, p.executable()), tempFile(t, "prof.yaml")
		tool(t, nil, "llvm-bolt-22", p.executable(), "-o", tempFile(t, "unused"), "-data", fdata, "-w", yaml)
		want := graphsOf(t, p, counted(t, p))
		for name, profile := range map[string]string{"fdata": fdata, "YAML": yaml} {
			t.Run(name, func(t *testing.T) {
				optimizedWorkload(t, p, "--profile", profile)
				checkSameGraphs(t, graphsOf(t, p, profile), want)
			})
		}
	})
}

func TestWhatBoltCannotCountIsNotCold(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie"+forBolt)
	lines := string(readFile(t, converted(t, "graphs", countedByBolt(t, p.executable()), "--binary", p.executable())))
	if calls := graphsIn(t, lines)["dispatch"].Blocks[0].Count; calls != 1000 {
		t.Errorf("dispatch ran %d times, want 1000", calls)
	}
	hasZero := map[bool]bool{}
	for line := range strings.Lines(lines) {
		if strings.Contains(line, `"count":0`) {
			hasZero[strings.Contains(line, `"name":"dispatch"`)] = true
		}
	}
	if hasZero[true] || !hasZero[false] {
		t.Errorf("want known zeros in other functions than dispatch, and none in it:\n%s", lines)
	}
}

func TestOptimizeFromBoltsSamples(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	optimizedWorkload(t, p, "--profile", perf2bolt(t, p, sampledByPerf(t, p.executable(), []string{longRun}), "-ba"))
}

func TestOptimizeFromPreaggregatedText(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 nopie")
	recording := traced(t, p.executable(), deepStack, shortRun)
	var text strings.Builder
	for stack := range strings.Lines(tool(t, nil, "perf", "script", "-F", "brstack", "-i", recording)) {
		runEnd := uint64(0)
		for entry := range strings.FieldsSeq(stack) {
			var from, to uint64
			_, err := fmt.Sscanf(entry, "0x%x/0x%x/", &from, &to)
			must(t, err)
			fmt.Fprintf(&text, "B %x %x 1 0\n", from, to)
			if runEnd != 0 {
				fmt.Fprintf(&text, "F %x %x 1\n", to, runEnd)
			}
			runEnd = from
		}
	}
	profile := fileOf(t, []byte(text.String()))
	optimizedWorkload(t, p, "--profile", profile)
	checkSameGraphs(t, graphsOf(t, p, profile), graphsOf(t, p, recording))
}

func TestFdataOfAnUnstrippedCopy(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie strip"+forBolt)
	unstripped := p.modules[0].unstripped
	fdata := countedByBolt(t, unstripped)
	got := tryTemper(t, nil, "optimize", p.executable(), "-o", tempFile(t, "output"), "--profile", fdata)
	if got.status != 1 || !strings.Contains(got.stderr, "--profiled-binary") {
		t.Errorf("with no symbols, status %d: %s", got.status, got.stderr)
	}
	optimizedWorkload(t, p, "--profile", fdata, "--profiled-binary", unstripped)
}

// fdataLines returns the counts of an fdata file by the two ends of their branch. BOLT has more names for a local
// function than one, and Temper none for what is in the PLT.
func fdataLines(t *testing.T, path string) map[string]int {
	t.Helper()
	lines := map[string]int{}
	for line := range strings.Lines(string(readFile(t, path))) {
		var ends [2]string
		fields := strings.Fields(line)
		for i := range ends {
			name, _, _ := strings.Cut(fields[3*i+1], "/")
			ends[i] = name + "+" + fields[3*i+2]
			if fields[3*i] == "0" || strings.HasSuffix(name, "@PLT") {
				ends[i] = "outside"
			}
		}
		var count int
		_, err := fmt.Sscan(fields[7], &count)
		must(t, err)
		lines[ends[0]+" "+ends[1]] += count
	}
	return lines
}

func isOfWorkload(branch string) bool {
	name, _, _ := strings.Cut(branch, "+")
	functions := []string{"main", "dispatch", "dispatch.cold", "collatz", "tree", "ping", "pong", "scramble"}
	return slices.Contains(functions, name)
}

func checkSameLines(t *testing.T, got, want map[string]int) {
	t.Helper()
	all := maps.Clone(got)
	maps.Copy(all, want)
	compared := 0
	for _, branch := range slices.Sorted(maps.Keys(all)) {
		if !isOfWorkload(branch) {
			continue
		}
		compared++
		if got[branch] != want[branch] {
			t.Errorf("%s: got %d, want %d", branch, got[branch], want[branch])
		}
	}
	if compared < 40 {
		t.Errorf("only %d branches are of the workload", compared)
	}
}

func TestBranchStacksGiveTheEdgesOfPerf2bolt(t *testing.T) {
	t.Parallel()
	forEachCompiler(t, "pie", func(t *testing.T, p *program) {
		recording := traced(t, p.executable(), 32, "ROUNDS=40")
		got := fdataLines(t, converted(t, "fdata", recording, "--binary", p.executable()))
		want := fdataLines(t, perf2bolt(t, p, recording))
		// perf2bolt misses the fall-through after a call when the return is the latest entry of its stack.
		for branch, n := range got {
			if missed := n - want[branch]; missed > 0 && missed <= 2+n/10 && followsCall(t, p, branch) {
				want[branch] = n
			}
		}
		checkSameLines(t, got, want)
	})
}

// followsCall reports whether a branch goes from a direct call to the next instruction.
func followsCall(t *testing.T, p *program, branch string) bool {
	t.Helper()
	const callOpcode, callLen = 0xe8, 5
	var source, target string
	var from, to uint64
	_, err := fmt.Sscanf(strings.ReplaceAll(branch, "+", " "), "%s %x %s %x", &source, &from, &target, &to)
	if err != nil || source != target {
		return false
	}
	_, function := p.lookUp(t, source)
	return to == from+callLen && openImage(t, p.executable()).bytesAt(t, function.Value+from, 1)[0] == callOpcode
}

func TestGraphsHaveTheEdgesOfPerf2bolt(t *testing.T) {
	t.Parallel()
	forEachCompiler(t, "pie", func(t *testing.T, p *program) {
		recording := traced(t, p.executable(), deepStack, shortRun)
		all := fdataLines(t, perf2bolt(t, p, recording))
		profiles := []string{counted(t, p, shortRun), converted(t, "temper", recording, "--binary", p.executable())}
		for _, counts := range profiles {
			got, want := fdataLines(t, converted(t, "fdata", counts, "--binary", p.executable())), maps.Clone(all)
			// A graph does not know where a call by pointer goes.
			for branch, n := range all {
				if source, _, _ := strings.Cut(branch, " "); got[source+" outside"] > 0 {
					want[branch] -= n
					want[source+" outside"] += n
				}
			}
			checkSameLines(t, got, want)
		}
	})
}
