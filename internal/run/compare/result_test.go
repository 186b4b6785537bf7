package compare

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"
)

// costs gives rounds of so many seconds of CPU time, and a second more of wall time.
func costs(seconds ...time.Duration) []cost {
	var all []cost
	for _, s := range seconds {
		all = append(all, cost{cpu: s * time.Second, wall: (s + 1) * time.Second})
	}
	return all
}

func TestVerdicts(t *testing.T) {
	steady := costs(100, 100, 100, 100, 100, 100, 100, 100, 100)
	for _, c := range []struct {
		name            string
		base, other     []cost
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
		r := summarize(c.base, c.other, OutputSame)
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

func TestJSON(t *testing.T) {
	got, err := json.Marshal(summarize(costs(1, 1, 1, 1, 1, 1), costs(2, 2, 2, 2, 2, 2), OutputSame))
	const want = `{"verdict":"slower","rounds":6,"cpu_time":{"ratio":2,"low":2,"high":2,"baseline_seconds":1},` +
		`"wall_time":{"ratio":1.5,"low":1.5,"high":1.5,"baseline_seconds":2},"output":"same"}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}
