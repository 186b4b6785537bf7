package main

import (
	"testing"

	"github.com/temper-opt/temper/bench/internal/stress/stresstest"
)

const saveMaps = `cat /proc/$$/maps >"$MAPS"`

func shellSuite(script string) suite {
	return suite{install: []string{"cp /bin/sh bin"}, rewritten: []string{"bin/*"}, command: []string{"bin/sh", "-c", script}}
}

func TestRun(t *testing.T) {
	healthy := shellSuite("echo ok a 1; echo failed b; echo test c ... ok; echo test c ... ok; " + saveMaps)
	const allPasses = "echo test c ... ok; echo test c ... ok; echo ok a 1; "
	for _, c := range []struct {
		name          string
		suite         suite
		temper, fault string
	}{
		{"faithful", healthy, stresstest.Faithful, ""},
		{"on libraries", healthy.onLibraries(), stresstest.Faithful, ""},
		{"unused library", healthy.onLibraries("libm.so.6"), stresstest.Faithful, "libm.so.6 was never loaded"},
		{"lost pass", healthy, stresstest.Writes("echo ok a 1; echo test c ... ok"), "lacks 1 of"},
		{"other result", healthy, stresstest.Writes("echo ok a 2; echo test c ... ok; echo test c ... ok"), "ok a 1"},
		{"late crash", healthy, stresstest.Writes(allPasses + "kill -KILL $$"), "signal: killed"},
		{"another program ran", healthy, stresstest.Writes(allPasses + saveMaps), "shuffled/bin/sh was never loaded"},
		{"refusal", healthy, "echo no >&2; exit 1", "temper ended"},
		{"no test", shellSuite(saveMaps), stresstest.Faithful, "after 0 passes"},
		{"broken original", shellSuite("echo ok a; exit 1"), stresstest.Faithful, "the original ended"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := c.suite.run(t.Context(), stresstest.Rewriter(t, c.temper), t.TempDir())
			stresstest.WantError(t, err, c.fault)
		})
	}
}
