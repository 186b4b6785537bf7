package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/bench/internal/stress/stresstest"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

const (
	saveMaps  = `cat /proc/$$/maps >"$MAPS"`
	allPasses = "echo test c ... ok; echo test c ... ok; echo ok a 1; "

	// These stand in for temper. The faithful one writes a counting copy's counts itself, and wants them as a profile.
	faithful = `case $6 in --counts) touch "$7";; --profile) test -f "$7" || exit 1;; esac; ` + stresstest.Faithful
	refuses  = "echo it is OCaml >&2; exit 1"
)

// shellSuite runs a script, whose $1 is "train" in training.
func shellSuite(script string) suite {
	return suite{
		install:   []string{"cp /bin/sh bin"},
		rewritten: []string{"bin/sh"},
		command:   []string{"bin/sh", "-c", script, "sh"},
	}
}

func healthySuite() suite {
	const trained = `; echo failed b; echo ok a 1; [ "$1" ] && exit`
	return shellSuite(saveMaps + trained + "; echo test c ... ok; echo test c ... ok")
}

func tryMode(t *testing.T, s suite, m mode, temper string) result {
	t.Helper()
	testenv.SkipIfShort(t)
	b, err := s.takeBaseline(t.Context(), t.TempDir())
	stresstest.WantError(t, err, "")
	return b.try(t.Context(), stresstest.Rewriter(t, temper), m)
}

func TestBaseline(t *testing.T) {
	testenv.SkipIfShort(t)
	const reporting = ". ../programs/report.sh; summarize() { cat; }; "
	for fault, s := range map[string]suite{
		"after 0 passes":             shellSuite(saveMaps),
		"ended with exit status 1":   shellSuite("echo ok a; exit 1"),
		"no 'leaf' in root":          shellSuite(reporting + "reports leaf echo root"),
		"libm.so.6 was never loaded": healthySuite().onLibraries("libm.so.6"),
		"no file matches bin/absent": {rewritten: []string{"bin/absent"}},
		"is no regular file":         {install: []string{"ln -s /bin/sh bin"}, rewritten: []string{"bin/sh"}},
	} {
		_, err := s.takeBaseline(t.Context(), t.TempDir())
		stresstest.WantError(t, err, fault)
	}
}

func TestFaithfulRewritesPass(t *testing.T) {
	for _, s := range []suite{healthySuite(), healthySuite().onLibraries()} {
		for _, m := range modes() {
			got := tryMode(t, s, m, faithful)
			if got.verdict() != "ok" || got.passed != 3 || got.copied != 2 {
				t.Errorf("suite %q, %s: %+v", s.name, m, got)
			}
		}
	}
}

func TestFaultsAreNoticed(t *testing.T) {
	breaksOnlyOptimized := `[ "$6" = --profile ] || { ` + faithful + "; exit; }; " + stresstest.Writes("echo ok a 1")
	for _, c := range []struct {
		name          string
		mode          mode
		temper, fault string
	}{
		{"lost pass", stressMode, stresstest.Writes("echo ok a 1; echo test c ... ok"), "lacks 1 of"},
		{"other result", stressMode, stresstest.Writes(strings.Replace(allPasses, "1", "2", 1)), "- ok a 1\n+ ok a 2"},
		{"late crash", stressMode, stresstest.Writes(allPasses + "kill -KILL $$"), "signal: killed"},
		{"another program ran", stressMode, stresstest.Writes(allPasses + saveMaps), "stress/bin/sh was never loaded"},
		{"unexpected refusal", stressMode, refuses, "it is OCaml"},
		{"no counts", countingMode, stresstest.Faithful, "left no counts"},
		{"no counts from training", trainedMode, stresstest.Faithful, "left no counts"},
		{"failed training", trainedMode, stresstest.Writes("exit 3"), "the training ended with exit status 3"},
		{"training on everything", trainedMode, stresstest.Writes(allPasses), "the training runs every test"},
		{"lost pass after training", trainedMode, breaksOnlyOptimized, "lacks 2 of"},
	} {
		t.Run(c.name, func(t *testing.T) {
			stresstest.WantError(t, tryMode(t, healthySuite(), c.mode, c.temper).fault, c.fault)
		})
	}
}

func TestOnlyACountingCopyMayLackDWARF(t *testing.T) {
	testenv.SkipIfShort(t)
	s := shellSuite(saveMaps + "; echo ok a; echo ok from DWARF: b")
	b, err := s.takeBaseline(t.Context(), t.TempDir())
	stresstest.WantError(t, err, "")
	b.suite = shellSuite(saveMaps + "; echo ok a")
	r := stresstest.Rewriter(t, faithful)
	stresstest.WantError(t, b.try(t.Context(), r, countingMode).fault, "")
	stresstest.WantError(t, b.try(t.Context(), r, stressMode).fault, "- ok from DWARF: b")
}

func TestExpectedRefusal(t *testing.T) {
	s := healthySuite()
	s.refusal = "OCaml"
	s.libraries = []string{"libc.so.6"}
	for _, m := range modes() {
		got := tryMode(t, s, m, refuses)
		if got.verdict() != "refused" {
			t.Errorf("%s: %+v", m, got)
		}
	}
	for _, c := range []struct{ name, temper, fault string }{
		{"accepted", faithful, "should have refused"},
		{"one file accepted", `case $2 in */sh) ` + refuses + ";; esac; " + faithful, "should have refused"},
		{"other words", "echo it is GHC >&2; exit 1", "it is GHC"},
		{"failed verification", "echo OCaml failed verification >&2; exit 1", "failed verification"},
		{"panic", "echo panic: OCaml >&2; exit 2", "panic"},
	} {
		t.Run(c.name, func(t *testing.T) {
			stresstest.WantError(t, tryMode(t, s, stressMode, c.temper).fault, c.fault)
		})
	}
}

func TestModeFlags(t *testing.T) {
	for _, c := range []struct {
		args, fault string
		want        []mode
	}{
		{args: "", want: modes()},
		{args: "-modes stress,trained,stress", want: []mode{trainedMode, stressMode}},
		{args: "-counting", want: []mode{countingMode}},
		{args: "-counting -modes stress", fault: "only one"},
		{args: "-modes fast", fault: `"fast" is unknown`},
		{args: "-suites cobol", fault: `"cobol" is unknown`},
	} {
		got, err := parseFlags(strings.Fields(c.args))
		stresstest.WantError(t, err, c.fault)
		if !slices.Equal(got.modes, c.want) {
			t.Errorf("%q gives the modes %v, want %v", c.args, got.modes, c.want)
		}
	}
}
