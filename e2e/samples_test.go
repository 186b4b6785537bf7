package e2e

import (
	"bytes"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestOptimizeFromRecord(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	o := optimizedWorkload(t, p, "--profile", sampled(t, p.executable(), longRun))
	if o.Profile.InProgram < 0.7 || !o.Profile.Thick || len(o.Warnings) > 0 {
		t.Errorf("got %+v, want a thick profile that is mostly in the program", o)
	}
}

func TestOptimizeFromPerf(t *testing.T) {
	t.Parallel()
	builds := map[string][]string{
		"gcc -O2 pie":                         nil,
		"clang-22 -O2 nopie lld":              nil,
		"gcc -O2 -fno-omit-frame-pointer pie": {"-g"},
	}
	for build, flags := range builds {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			p := buildWorkload(t, build)
			optimizedWorkload(t, p, "--profile", sampledByPerf(t, p.executable(), []string{longRun}, flags...))
		})
	}
}

func TestOptimizeLibraryFromPerf(t *testing.T) {
	t.Parallel()
	c := workloadConfig("gcc -O2 pie")
	c.library, c.parts = c.parts[0], nil
	p := buildProgram(t, c)
	optimizedWorkload(t, p, "--profile", sampledByPerf(t, p.executable(), []string{longRun}))
}

func TestOptimizeFromGperftools(t *testing.T) {
	t.Parallel()
	const profiler = "/usr/lib/x86_64-linux-gnu/libprofiler.so.0"
	if _, err := os.Stat(profiler); err != nil {
		testenv.Missing(t, profiler)
	}
	p, profile := buildWorkload(t, "gcc -O2 pie"), tempFile(t, "cpu.prof")
	env := []string{"ROUNDS=3000000", "LD_PRELOAD=" + profiler, "CPUPROFILE=" + profile, "CPUPROFILE_FREQUENCY=1000"}
	tool(t, env, p.executable())
	optimized(t, p, []string{"dispatch"}, "--profile", profile)
}

func profiledByGo(t *testing.T, executable string) string {
	t.Helper()
	path := tempFile(t, "cpu.pprof")
	// On a busy machine the two signals arrive together, and half of the samples would be of the preemption.
	tool(t, []string{"PROFILE=" + path, "GODEBUG=asyncpreemptoff=1"}, executable)
	return path
}

func TestOptimizeFromGoPprof(t *testing.T) {
	t.Parallel()
	p, hot := goBuild{program: "profiled"}.build(t), []string{"main.steps"}
	profile := profiledByGo(t, p.executable())
	fromFile := optimized(t, p, hot, "--profile", profile)

	t.Run("URL", func(t *testing.T) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			http.ServeFile(w, r, profile)
		}))
		defer server.Close()
		url := server.URL + "/debug/pprof/profile?seconds=1"
		checkSameFile(t, optimized(t, p, hot, "--profile", url).Output, fromFile.Output)
	})
	t.Run("of the optimized program", func(t *testing.T) {
		again := profiledByGo(t, fromFile.Output)
		optimized(t, p, hot, "--profile", again)
		checkHottest(t, graphsOf(t, p, again), "main.steps")
	})
}

// checkHottest asks for no share, since with a few dozen samples that depends on where they fell.
func checkHottest(t *testing.T, graphs map[string]graph, name string) {
	t.Helper()
	if graphs[name].executed() == 0 {
		t.Fatalf("%s did not run", name)
	}
	for other, g := range graphs {
		if g.executed() > graphs[name].executed() {
			t.Errorf("%s has %.2f of the profile, and %s %.2f",
				name, shareOf(graphs, name), other, shareOf(graphs, other))
		}
	}
}

func checkSameFile(t *testing.T, got, want string) {
	t.Helper()
	if !bytes.Equal(readFile(t, got), readFile(t, want)) {
		t.Errorf("%s differs from %s", got, want)
	}
}

func TestSavedSamplesGiveTheSameOutput(t *testing.T) {
	t.Parallel()
	p, saved := buildWorkload(t, "gcc -O2 pie"), tempFile(t, "saved")
	samples := sampledByPerf(t, p.executable(), []string{longRun})
	first := optimizedWorkload(t, p, "--profile", samples, "--save-profile", saved)
	checkSameFile(t, optimizedWorkload(t, p, "--profile", saved).Output, first.Output)
}

func TestKindsOfProfileHaveTheirWeight(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	counts := counted(t, p, longRun)
	samples := fileOf(t, []byte("no_lbr\n1 other_work 0 1\n"))
	optimized(t, p, []string{"dispatch", "other_work"}, "--profile", counts, "--profile", samples)

	samples = sampledByPerf(t, p.executable(), []string{"ROUNDS=200000", otherWork})
	weighted := tempFile(t, "weighted")
	temper(t, nil, "profile", "merge", counts, samples, "--weight", "1", "--weight", "3", "-o", weighted)
	for want, inputs := range map[float64][]string{0.5: {counts, samples}, 0.75: {weighted}} {
		if got := shareOf(graphsOf(t, p, inputs...), "other_work"); math.Abs(got-want) > 0.1 {
			t.Errorf("the samples' function has %.2f of %v, want about %.2f", got, inputs, want)
		}
	}
}

func TestProfileOfAnotherProgramIsNamed(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	other := tempFile(t, "stranger")
	stranger := buildProgram(t, newConfig("programs/switch.c", "gcc -O2 pie"))
	testenv.WriteProgram(t, other, readFile(t, stranger.executable()))
	output := tempFile(t, "output")
	got := tryTemper(t, nil, "optimize", p.executable(), "-o", output, "--profile", traced(t, other, 32))
	namesBoth := strings.Contains(got.stderr, "has nothing for "+p.executable()) && strings.Contains(got.stderr, other)
	if got.status != 1 || !namesBoth {
		t.Errorf("status %d: %s", got.status, got.stderr)
	}
	if _, err := os.Stat(output); err == nil {
		t.Error("there is an output")
	}
}

func TestThinProfileIsToldOf(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	profile := fileOf(t, []byte("no_lbr\n1 dispatch 0 1\n1 other_work 0 1\n0 [unknown] 0 6\n"))
	o := optimized(t, p, []string{"dispatch"}, "--profile", profile)
	warned := slices.ContainsFunc(o.Warnings, func(w string) bool { return strings.Contains(w, "thin") })
	if o.Profile.Thick || o.Profile.InProgram != 0.25 || !warned {
		t.Errorf("got %+v", o)
	}
	dir := t.TempDir()
	got := temper(t, nil, "optimize", p.executable(), "-o", filepath.Join(dir, executableName), "--profile", profile)
	checkRuns(t, p, mode{kind: fromProfile}, dir)
	warned = strings.Contains(got.stderr, "warning: the profile is thin")
	if !strings.Contains(got.stdout, "8 samples, 25.0% in this program; thin") || !warned {
		t.Errorf("got:\n%s%s", got.stdout, got.stderr)
	}
}
