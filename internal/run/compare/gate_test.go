package compare

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/workload"
)

func resultOf(median, low, high float64) Result {
	cpu := Ratio{Median: median, Low: low, High: high}
	return Result{Verdict: cpu.verdict(), CPUTime: cpu}
}

func TestGate(t *testing.T) {
	slower, same, faster := resultOf(1.04, 1.02, 1.06), resultOf(0.96, 0.92, 1.01), resultOf(0.98, 0.97, 0.99)
	for _, c := range []struct {
		result  Result
		minGain float64
		want    string // empty if it passes
	}{
		{slower, 0, "it is slower, with 4.0% more CPU time (1.040 [1.020, 1.060])"},
		{slower, -0.03, "and a loss of 3% is tolerated"},
		{slower, -0.05, ""},
		{slower, math.Inf(-1), ""},
		{same, 0, ""},
		{same, 0.03, "it is not measurably faster"},
		{faster, 0.01, ""},
		{faster, 0.07, "it saves only 2.0% of the CPU time (0.980 [0.970, 0.990]), and a gain of 7% was asked for"},
		{resultOf(1.1, 0.99, 1.2), 0, "the times vary too much to rule that out"},
	} {
		err := c.result.CheckGain(c.minGain)
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v with a gain of %v: got %v, want %q", c.result.CPUTime, c.minGain, err, c.want)
		}
	}
}

// failuresOfGate simulates comparisons in which each time is off by 5% or so, and counts those that fail.
func failuresOfGate(comparisons, rounds int, slowdown float64) (failures int) {
	random := rand.New(rand.NewPCG(1, 2))
	noisy := func(seconds float64) workload.Cost {
		return workload.Cost{CPU: time.Duration(seconds * math.Exp(0.05*random.NormFloat64()) * 1e9)}
	}
	for range comparisons {
		var base, other, control []workload.Cost
		var r Result
		for batch := 0; batch == 0 || batch < mostBatches && !r.settles(0); batch++ {
			for range rounds {
				base, other, control = append(base, noisy(1)), append(other, noisy(slowdown)), append(control, noisy(1))
			}
			r = summarize(base, other, control)
		}
		if !r.passes(0) {
			failures++
		}
	}
	return failures
}

func TestGateOnANoisyMachine(t *testing.T) {
	const comparisons = 1000
	unchanged, slower := failuresOfGate(comparisons, DefaultRounds, 1), failuresOfGate(comparisons, DefaultRounds, 1.1)
	if unchanged > comparisons/150 || slower < comparisons*995/1000 {
		t.Errorf("of %d, the gate fails %d unchanged and %d that are 10%% slower", comparisons, unchanged, slower)
	}
}

func TestControl(t *testing.T) {
	all := func(seconds time.Duration) []workload.Cost {
		return costs(seconds, seconds, seconds, seconds, seconds, seconds)
	}
	for _, c := range []struct {
		other, control time.Duration
		want           Verdict
	}{
		{102, 100, Slower},
		{102, 98, NoDifference},
		{98, 102, NoDifference},
		{104, 101, Slower},
		{110, 120, Slower},
	} {
		r := summarize(all(100), all(c.other), all(c.control))
		if r.Verdict != c.want || strings.Contains(r.Summary(), "too noisy") != (c.control != 100) {
			t.Errorf("%+v: got\n%s", c, r.Summary())
		}
	}
}

func TestLoadOfFixedDurationIsNoticed(t *testing.T) {
	steady, uneven := costs(500, 501, 502, 501, 500, 600), costs(500, 520, 480, 540, 470, 505)
	for _, c := range []struct {
		name        string
		base, other []workload.Cost
		want        bool
	}{
		{"constant and equal", steady, steady, true},
		{"constant and shorter", steady, costs(450, 451, 450, 450, 452, 451), false},
		{"uneven", uneven, uneven, false},
	} {
		served := trial{costs: [][]workload.Cost{c.base, c.other}, opts: Options{Setup: workload.Setup{Serve: "{}"}}}
		if warnings := served.result(Other).Warnings; (len(warnings) > 0) != c.want {
			t.Errorf("%s: got the warnings %q", c.name, warnings)
		}
	}
}

func TestWorkThatIsDoneOnlyOnceIsNoticed(t *testing.T) {
	round := []workload.Cost{{CPU: 3 * time.Millisecond, Wall: 3 * time.Millisecond}}
	rounds := slices.Repeat(round, MinRounds)
	for first, want := range map[time.Duration]int{time.Second: 1, 50 * time.Millisecond: 0, 3 * time.Millisecond: 0} {
		trial := trial{firstCPU: first, costs: [][]workload.Cost{rounds, rounds}}
		if got := trial.result(Other).Warnings; len(got) != want {
			t.Errorf("after a first turn of %v, got the warnings %q", first, got)
		}
	}
}
