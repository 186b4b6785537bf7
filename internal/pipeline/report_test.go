package pipeline

import (
	"slices"
	"testing"
)

func TestPageSaysTheSameOfTwoRunsWhoseSamplesDiffer(t *testing.T) {
	for _, places := range [][]Elsewhere{
		{{"/tmp/1/liba.so", 0.46}, {"/usr/lib/libb.so", 0.44}, {InKernel, 0.06}},
		{{"/usr/lib/libb.so", 0.48}, {"/tmp/2/liba.so", 0.43}},
	} {
		if got := pageElsewhere(places).Places; !slices.Equal(got, []string{"liba.so", "libb.so"}) {
			t.Errorf("%v gives %q", places, got)
		}
	}
	if got := pageElsewhere(nil); got != nil {
		t.Errorf("a program that has most of the time gets %v", got)
	}
}
