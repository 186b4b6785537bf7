package compare

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/workload"
)

// costs gives rounds of so many seconds of CPU time, and a second more of wall time.
func costs(seconds ...time.Duration) []workload.Cost {
	var all []workload.Cost
	for _, s := range seconds {
		all = append(all, workload.Cost{CPU: s * time.Second, Wall: (s + 1) * time.Second})
	}
	return all
}

func TestVerdicts(t *testing.T) {
	steady := costs(100, 100, 100, 100, 100, 100, 100, 100, 100)
	for _, c := range []struct {
		name            string
		base, other     []workload.Cost
		ratio, headline string
	}{
		{
			"one outlier", steady, costs(80, 81, 82, 83, 84, 85, 86, 87, 900),
			"0.840 [0.810, 0.870]", "It is faster, with 16.0% less",
		},
		{
			"slower", steady, costs(101, 102, 103, 104, 105, 106, 107, 108, 109),
			"1.050 [1.020, 1.080]", "It is slower, with 5.0% more",
		},
		{
			"interval holds 1", steady, costs(90, 91, 92, 93, 94, 95, 96, 100, 102),
			"0.940 [0.910, 1.000]", "There is no measurable difference",
		},
		{
			"drift cancels", costs(10, 20, 40, 80, 160, 320), costs(9, 18, 36, 72, 144, 288),
			"0.900 [0.900, 0.900]", "It is faster",
		},
		{
			"too short to count", costs(0, 0, 0, 0, 0, 0), costs(0, 0, 0, 0, 0, 0),
			"1.000 [1.000, 1.000]", "There is no measurable difference",
		},
	} {
		r := summarize(c.base, c.other, nil)
		if r.CPUTime.String() != c.ratio || !strings.HasPrefix(r.Summary(), c.headline) {
			t.Errorf("%s: want %s and %q, got\n%s", c.name, c.ratio, c.headline, r.Summary())
		}
	}
}

func TestMinRoundsIsTheFewestWithAnInterval(t *testing.T) {
	for n, want := range map[int]bool{MinRounds - 1: false, MinRounds: true} {
		m := median(make([]float64, n))
		if bounded := !math.IsInf(m.Hi-m.Lo, 0); bounded != want {
			t.Errorf("%d rounds give [%v, %v]", n, m.Lo, m.Hi)
		}
	}
}

func TestSummary(t *testing.T) {
	got := summarize(costs(1, 1, 1, 1, 1, 1), costs(2, 2, 2, 2, 2, 2), nil)
	want := Result{
		Verdict:    Slower,
		Rounds:     6,
		CPUTime:    Ratio{Median: 2, Low: 2, High: 2, BaselineSeconds: 1},
		WallTime:   Ratio{Median: 1.5, Low: 1.5, High: 1.5, BaselineSeconds: 2},
		PageFaults: Amount{Median: 1, Low: 1, High: 1},
		costs:      costs(2, 2, 2, 2, 2, 2),
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}

func TestVersionsArePairedByRound(t *testing.T) {
	var base, a, b []workload.Cost
	for round := range time.Duration(MinRounds) {
		drift := (round + 1) * time.Second
		base = append(base, workload.Cost{CPU: time.Second})
		a, b = append(a, workload.Cost{CPU: drift}), append(b, workload.Cost{CPU: 2 * drift})
	}
	got := summarize(base, a, nil).CPUTimeOver(summarize(base, b, nil))
	if got.Low != 0.5 || got.High != 0.5 {
		t.Errorf("got %v, want 0.5 in every round", got)
	}
}
