package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"-programs lua,perl":        `unknown program "perl"`,
		"-tools gcc":                `unknown tool "gcc"`,
		"-rounds 5":                 "at least 6",
		"-cost-runs 0":              "at least 1",
		"-variant alone":            "want label=flags",
		"-variant a=x -variant a=y": "label a is taken",
		"-tools bolt -variant a=-x": "needs temper",
		"lua":                       "unexpected argument",
	} {
		if _, err := parseFlags(strings.Fields("-dir . " + args)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one with %q", args, err, want)
		}
	}
}

// fakeTemper copies a script, and makes the counting copy write counts. It logs each command's first
// word and extra flags.
const fakeTemper = `#!/bin/sh -e
echo $1 $7 >>log
cp "$2" "$4"
if [ $1 = instrument ]; then echo "echo >>'$6'" >>"$4"; else test "$(wc -l <"$6")" = 1; fi
`

// measureFake measures a script in the working folder with fakeTemper, and returns the report and the log.
func measureFake(t *testing.T, reusable bool, args ...string) (string, string) {
	t.Helper()
	c, err := parseFlags(append([]string{"-dir", ".", "-rounds", "6"}, args...))
	if err != nil {
		t.Fatal(err)
	}
	fake := temper(filepath.Join(c.dir, "temper"))
	fake.reusable = reusable
	m, err := measure(t.Context(), c, workload{name: "prog", train: "{}", measure: "{}"}, []tool{fake})
	if err != nil {
		t.Fatal(err)
	}
	log, err := os.ReadFile("log")
	if err != nil {
		t.Fatal(err)
	}
	return report("model", []measurement{m}), strings.Join(strings.Fields(string(log)), " ")
}

func enterFakeFolder(t *testing.T) {
	t.Helper()
	testenv.SkipIfShort(t)
	t.Chdir(t.TempDir())
	for name, script := range map[string]string{"temper": fakeTemper, "prog": "#!/bin/sh\necho result\n"} {
		testenv.WriteProgram(t, name, []byte(script))
	}
}

func TestReportHasEveryVariant(t *testing.T) {
	enterFakeFolder(t)
	text, log := measureFake(t, false, "-cost-runs", "1", "-variant", "tuned=--tune", "-variant", "file=./{}")
	if want := "instrument optimize optimize optimize --tune"; log != want {
		t.Errorf("ran %q, want %q", log, want)
	}
	wanted := []string{
		"CPU: model", "| control |", "s | Temper |", "| tuned |", "| file |", "| prog | Temper |", "| yes |",
		"| +0.0% |",
	}
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

// fakeBOLT is like fakeTemper, but fails under one flag and writes a wrong program under another.
const fakeBOLT = fakeTemper + `test "$7" != -fail
if [ "$7" = -wrong ]; then echo "echo more" >>"$4"; fi
`

func TestRivalsArePairedOrLeftOut(t *testing.T) {
	enterFakeFolder(t)
	testenv.WriteProgram(t, "bolt", []byte(fakeBOLT))
	c, err := parseFlags([]string{"-dir", ".", "-rounds", "6", "-quick"})
	if err != nil {
		t.Fatal(err)
	}
	own, earlier, rival := temper("./temper"), temper("./temper"), temper("./bolt")
	earlier.label, rival.label = earlierLabel, boltLabel
	rival.tunings = func(workload) []extra {
		return []extra{{label: "BOLT-a", flags: []string{"-fail"}}, {label: "BOLT-b", flags: []string{"-wrong"}}}
	}
	m, err := measure(t.Context(), c, workload{name: "prog", train: "{}", measure: "{}"}, []tool{own, earlier, rival})
	if err != nil {
		t.Fatal(err)
	}
	text := report("model", []measurement{m})
	for _, want := range []string{
		"BOLT-a is left out for prog", "BOLT-b is left out for prog: standard output differs",
		"| prog | BOLT |", "| prog | earlier |", "| Geometric mean |",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in\n%s", want, text)
		}
	}
}

func TestQuickReusesAndSkipsCosts(t *testing.T) {
	enterFakeFolder(t)
	measureFake(t, true, "-quick")
	text, log := measureFake(t, true, "-quick")
	if log != "instrument optimize" || strings.Contains(text, "Counting run") {
		t.Errorf("ran %q and printed\n%s", log, text)
	}
}

func TestRewriteNoticesChangingBytes(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Chdir(t.TempDir())
	if _, same, err := rewrite(t.Context(), []string{"sh", "-c", "echo $$ >out"}, "out", 2); err != nil || same {
		t.Errorf("got same bytes %v and error %v", same, err)
	}
}
