package e2e

import (
	"os"
	"strings"
	"testing"
)

func TestSamplesMapBack(t *testing.T) {
	t.Parallel()
	p := buildWorkload(t, "gcc -O2 pie")
	deployed := optimizedWorkload(t, p, "--train", "{}").Output
	profile := sampledByPerf(t, deployed, []string{longRun})
	byPath := optimizedWorkload(t, p, "--profile", profile)
	if byPath.Profile.InProgram < 0.7 {
		t.Errorf("only %.2f of the samples are in the program", byPath.Profile.InProgram)
	}

	moved := tempFile(t, "moved")
	must(t, os.Rename(deployed, moved))
	got := tryTemper(t, nil, "optimize", p.executable(), "-o", tempFile(t, "output"), "--profile", profile)
	if got.status != 1 || !strings.Contains(got.stderr, "--profiled-binary") {
		t.Errorf("with the profiled program gone, status %d: %s", got.status, got.stderr)
	}
	checkSameFile(t, optimizedWorkload(t, p, "--profile", profile, "--profiled-binary", moved).Output, byPath.Output)
}

// A run of so few rounds fits in one stack, so that no straight run is lost between two.
const (
	shortRun  = "ROUNDS=16"
	deepStack = 2700
)

func TestBranchStacksMapBack(t *testing.T) {
	t.Parallel()
	for _, build := range []string{"gcc -O2 pie", "clang-22 -O2 nopie", "clang-22 -O0 pie"} {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			p := buildWorkload(t, build)
			want := graphsOf(t, p, traced(t, p.executable(), deepStack, shortRun))
			checkSameGraphs(t, want, graphsOf(t, p, counted(t, p, shortRun)))
			for _, flags := range []string{"--train {}", "--all --blocks=shuffle --seed=1"} {
				rewritten := optimized(t, p, []string{"dispatch"}, strings.Fields(flags)...).Output
				checkSameGraphs(t, graphsOf(t, p, traced(t, rewritten, deepStack, shortRun)), want)
			}
		})
	}
}
