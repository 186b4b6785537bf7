package main

import (
	"path/filepath"
	"runtime"
	"testing"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// small is more parts than any walk takes before it starts to remember its way.
const small = 300

func buildShape(t *testing.T, s shape, b build, n int) (dir string) {
	t.Helper()
	dir = t.TempDir()
	if err := makeProgram(t.Context(), dir, s, b, n); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestEveryShapeIsRewrittenWholeAndRunsAsBefore(t *testing.T) {
	testenv.SkipIfShort(t)
	testenv.Need(t, "gcc")
	command, err := harness.FindTemper(t.Context(), "", t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range shapes() {
		for _, b := range builds()[1:] { // the next test trains the first
			t.Run(s.name+"/"+b.name, func(t *testing.T) {
				t.Parallel()
				dir := buildShape(t, s, b, small)
				for _, task := range tasks() {
					if _, err := measure(t.Context(), command, dir, task); err != nil {
						t.Errorf("%s: %v", task.name, err)
					}
				}
			})
		}
	}
}

// Allocated bytes stand in for work, since they do not depend on the machine. They miss a loop that allocates nothing,
// which only the command's timings show.
func TestAllocationAndOutputStayInProportion(t *testing.T) {
	testenv.SkipIfShort(t)
	testenv.Need(t, "gcc")
	const allowed = 1.5 * growth
	for _, s := range shapes() {
		var allocated, output [2]float64
		for i, n := range [2]int{small, growth * small} {
			dir := buildShape(t, s, builds()[0], n)
			opts := temper.Options{Output: filepath.Join(dir, "trained"), Train: []string{"{}"}}
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			summary, err := temper.Optimize(t.Context(), filepath.Join(dir, "program"), opts, nil)
			if err != nil {
				t.Fatalf("%s: %v", s.name, err)
			}
			runtime.ReadMemStats(&after)
			allocated[i], output[i] = float64(after.TotalAlloc-before.TotalAlloc), float64(summary.FileBytes.After)
		}
		if allocated[1] > allowed*allocated[0] || output[1] > allowed*output[0] {
			t.Errorf("%s: the allocated bytes grow as %.0f, and the output as %.0f", s.name, allocated, output)
		}
	}
}
