package app

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/workload"
)

func TestWhatIsHotAfterBothRuns(t *testing.T) {
	counts := func(path string, samples uint64, executed float64) *candidate {
		c := &candidate{samples: samples, counted: &counted{executed: executed}}
		c.path = path
		return c
	}
	refused := func(path string, samples uint64) *candidate {
		return &candidate{sighting: refusedSighting(path, errors.New("is refused")), samples: samples}
	}
	for name, c := range map[string]struct {
		seen candidates
		want []string
	}{
		"a start is no work":   {candidates{counts("work", 20, 1e7), counts("loader", 6, 5e4)}, []string{"work"}},
		"counts give an order": {candidates{counts("a", 3, 1e6), counts("b", 0, 5e6)}, []string{"b", "a"}},
		"samples prove time":   {candidates{counts("a", 900, 1e9), counts("copy", 100, 1e3)}, []string{"a", "copy"}},
		"a cold refusal":       {candidates{counts("a", 90, 1e7), refused("b", 1)}, []string{"a"}},
		"a refusal in doubt":   {candidates{counts("a", 0, 1e7), refused("b", 0)}, []string{"a", "b"}},
		"the loader":           {candidates{counts("a", 0, 1e7), refused("/lib/ld-linux.so.2", 0)}, []string{"a"}},
		"what never ran":       {candidates{counts("a", 0, 10), counts("b", 0, 0)}, []string{"a"}},
	} {
		r := &run{Turn: &workload.Turn{}, seen: c.seen}
		for _, seen := range c.seen {
			r.total += seen.samples
		}
		var got []string
		for _, hot := range r.withoutCold(c.seen) {
			got = append(got, hot.path)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestASmallBuildThatIsUpToDateDidFarLess(t *testing.T) {
	const ms = time.Millisecond
	if !didFarLess(60*ms, 4*ms) || didFarLess(60*ms, 30*ms) || didFarLess(8*ms, ms) {
		t.Error("only a clear fall of a run that is longer than the noise should count")
	}
}
