package temper_test

import (
	"encoding/json"
	"testing"

	"github.com/temper-opt/temper"
)

func TestComparisonInJSON(t *testing.T) {
	got, err := json.Marshal(temper.Comparison{
		Verdict:  temper.Slower,
		Rounds:   6,
		CPUTime:  temper.Ratio{Median: 2, Low: 2, High: 2, BaselineSeconds: 1},
		WallTime: temper.Ratio{Median: 1.5, Low: 1.5, High: 1.5, BaselineSeconds: 2},
		Output:   temper.OutputSame,
	})
	const want = `{"verdict":"slower","rounds":6,"cpu_time":{"ratio":2,"low":2,"high":2,"baseline_seconds":1},` +
		`"wall_time":{"ratio":1.5,"low":1.5,"high":1.5,"baseline_seconds":2},"output":"same"}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v\nwant %s", got, err, want)
	}
}
