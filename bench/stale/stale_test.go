package main

import (
	"strings"
	"testing"
	"time"

	"github.com/temper-opt/temper/bench/grade"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"":                   "give -dir",
		"-dir . -pairs perl": `unknown pair "perl"`,
		"-dir . -runs 0":     "at least 1",
		"-dir . sqlite":      "unexpected argument",
	} {
		if _, err := parseFlags(strings.Fields(args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one with %q", args, err, want)
		}
	}
}

func TestReport(t *testing.T) {
	fresh := outcome{Figures: grade.Figures{Taken: 5e6, EntryJumps: 1e6}, walls: []time.Duration{2, 9, 1}}
	stale := outcome{
		Figures: grade.Figures{Taken: 6e6, EntryJumps: 1e6},
		walls:   []time.Duration{3, 9, 8},
		match:   &match{0.7, 0.2, 0.1},
	}
	text := report([]row{
		{pair: "a", tool: "Temper", original: 10e6, fresh: fresh, stale: stale},
		{pair: "a", tool: "Temper", form: stripped, original: 10e6, fresh: fresh, refused: true},
	})
	for _, want := range []string{
		"| a | symbols | Temper | 10.0 | 0.500 | 0.600 | 0.800 | 0.750 | 0.700 | 0.200 | 0.100 | 1.50 |",
		"| a | stripped | Temper | 10.0 | 0.500 | refused |",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestCheckNoticesOtherOutput(t *testing.T) {
	testenv.SkipIfShort(t)
	f := &folder{pair: pair{measure: "{}"}, config: config{dir: t.TempDir()}}
	scripts := map[string]string{"new": "echo 1", "same": "echo 1", "other": "echo 2", "failing": "echo 1; false"}
	for name, body := range scripts {
		testenv.WriteProgram(t, f.path(name), []byte("#!/bin/sh\n"+body+"\n"))
	}
	for name, passes := range map[string]bool{"same": true, "other": false, "failing": false} {
		if err := f.check(t.Context(), name); (err == nil) != passes {
			t.Errorf("%s: got error %v", name, err)
		}
	}
}
