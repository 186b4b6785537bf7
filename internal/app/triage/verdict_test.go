package triage

import (
	"errors"
	"strings"
	"testing"
)

func TestVerdicts(t *testing.T) {
	const samples = 20_000
	code := func(bytes uint64) footprint { return footprintOf(draw(samples, evenly(bytes/lineSize))) }
	loops, medium, huge := code(4<<10), code(100<<10), code(2<<20)
	for name, c := range map[string]struct {
		module      Module
		kernel, jit float64
		want        Verdict
		reason      string
	}{
		"much code":      {module: Module{footprint: medium}, want: Likely, reason: "too spread out"},
		"tight loops":    {module: Module{footprint: loops}, want: Unlikely, reason: "code that fits"},
		"much kernel":    {module: Module{footprint: medium}, kernel: 0.8, want: Possible, reason: "only 1"},
		"all but kernel": {module: Module{footprint: huge}, kernel: 0.95, want: Unlikely, reason: "the kernel"},
		"warm JIT":       {module: Module{footprint: huge}, jit: 0.85, want: Unlikely, reason: "a JIT wrote"},
		"warming JIT":    {module: Module{footprint: huge}, jit: 0.2, want: Possible, reason: "a JIT is at work"},
		"profiled":       {module: Module{footprint: medium, LaidOut: true}, want: Unlikely, reason: "well laid out"},
		"profiled, huge": {module: Module{footprint: huge, LaidOut: true}, want: Likely},
		"by BOLT":        {module: Module{footprint: huge, ProcessedBy: ByBOLT}, want: Unlikely, reason: "BOLT"},
		"refused":        {module: Module{Refusal: errors.New("is odd")}, want: Unlikely, reason: "does not take"},
		"skipped": {
			module: Module{footprint: huge, Skipped: map[string]float64{"PLT": 0.95}}, kernel: 0.2,
			want: Unlikely, reason: "76% of the time is in functions that Temper skips, and 20% in the kernel",
		},
	} {
		m := c.module
		m.Share = 1 - c.kernel - c.jit
		m.Improvable = m.improvable(samples)
		got, reason := judge(&Findings{Samples: samples, Modules: []Module{m}, Kernel: c.kernel, JIT: c.jit})
		if got != c.want || !strings.Contains(reason, c.reason) {
			t.Errorf("%s: got %q, since %s", name, got, reason)
		}
	}
}

func TestFewSamplesGiveNoVerdict(t *testing.T) {
	got, _ := judge(&Findings{Samples: fewestSamples - 1, Modules: []Module{{Share: 1, Improvable: 1}}})
	if got != Unknown {
		t.Errorf("got %q", got)
	}
}
