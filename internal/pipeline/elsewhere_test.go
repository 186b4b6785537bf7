package pipeline

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/record"
	"github.com/temper-opt/temper/internal/run/workload"
)

func wantPlaces(t *testing.T, what string, got []Elsewhere, want ...Elsewhere) {
	t.Helper()
	same := func(a, b Elsewhere) bool { return a.Where == b.Where && math.Abs(a.Share-b.Share) < 0.001 }
	if !slices.EqualFunc(got, want, same) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestElsewhereInATurn(t *testing.T) {
	in := func(cpu, kernel time.Duration, own, library uint64, executed float64) []Elsewhere {
		turn := &workload.Turn{Census: &record.Census{Samples: own + library}}
		turn.Cost = workload.Cost{CPU: cpu, Kernel: kernel}
		others := []record.CensusFile{{Path: "/libwork.so", Samples: library}}
		return elsewhereInTurn(turn, record.CensusFile{Samples: own}, others, executed)
	}
	wantPlaces(t, "in a library", in(time.Second, 0, 10, 90, 0), Elsewhere{"/libwork.so", 0.9})
	wantPlaces(t, "in the kernel", in(time.Second, 800*time.Millisecond, 100, 0, 0), Elsewhere{InKernel, 0.8})
	wantPlaces(t, "in the program", in(time.Second, 0, 60, 40, 0))
	wantPlaces(t, "over at once", in(4*time.Millisecond, 4*time.Millisecond, 0, 30, 0))
	wantPlaces(t, "idle, with no samples", in(time.Second, 0, 0, 0, 30), Elsewhere{InUncountedCode, 1})
	wantPlaces(t, "busy, with no samples", in(time.Second, 0, 0, 0, 1e9))
}

func TestElsewhereInRecordings(t *testing.T) {
	recorded := []outline{{
		samples:   100,
		samplesIn: map[string]uint64{"/bin/app": 40, "/libwork.so": 30, "[kernel.kallsyms]": 20, "//anon": 10},
	}}
	want := []Elsewhere{{"/libwork.so", 0.3}, {InKernel, 0.2}, {InJITCode, 0.1}}
	wantPlaces(t, "by its name", elsewhereInRecordings(recorded, "app", 0.4), want...)
	wantPlaces(t, "by another name", elsewhereInRecordings(recorded, "renamed", 0.4), want...)
}
