package temper

import (
	"math"
	"testing"
)

func TestOtherThreadsCountWhatIsRareExactlyAndWhatIsHotNearly(t *testing.T) {
	for name, flags := range map[string][]string{
		"pie": {"-fPIE", "-pie"}, "no-pie": {"-fno-pie", "-no-pie"}, "static": {"-static"},
	} {
		t.Run(name, func(t *testing.T) {
			if name != "pie" {
				skipIfShort(t)
			}
			c := newCountedFrom(t, "testdata/threads.c", flags...)
			c.run("kill")
			c.wantEntries(map[string]uint64{"work": 4, "once": 1})
			targets := map[uint64]uint64{}
			for _, target := range c.function("step").Targets {
				targets[target.Addr] += target.Count
			}
			for name, want := range map[string]uint64{"common": 1_200_000, "rare": 400_000} {
				// Each of a thread's one or two banks adds up to 255 in advance.
				if got := c.entries(name); got < want || got > want+4*2*255 {
					t.Errorf("%s was entered %d times, want a little over %d", name, got, want)
				}
				if got := targets[c.function(name).Addr]; math.Abs(float64(got)/float64(want)-1) > 0.1 {
					t.Errorf("%s was the target %d times, want about %d", name, got, want)
				}
			}
		})
	}
}
