package compare

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// compareScripts compares two shell scripts, called a and b, in a new working folder.
func compareScripts(t *testing.T, a, b string, opts Options) (*Result, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, script := range map[string]string{"a": a, "b": b} {
		testenv.WriteProgram(t, name, []byte("#!/bin/sh\n"+script))
	}
	if opts.Commands == nil {
		opts.Commands = []string{"{}"}
	}
	return Programs(t.Context(), launch.Program{Path: "a"}, "b", opts)
}

// count is a script that sets n to the number of times it has run.
const count = "echo >>runs; n=$(wc -l <runs); "

func TestAgreement(t *testing.T) {
	skipIfShort(t)
	for _, c := range []struct {
		name, a, b string
		opts       Options
		want       Output
	}{
		{
			"own path in the output", `echo "$0"; echo "$0" | cksum`, `echo "$0"; echo "$0" | cksum`,
			Options{}, OutputSame,
		},
		{"standard error is free", "echo a >&2", "echo b >&2", Options{}, OutputSame},
		{"failing alike", "exit 3", "exit 3", Options{IgnoreStatus: true}, OutputSame},
		{"baseline varies", "echo $$", "echo $$", Options{}, OutputVaries},
		{"baseline varies seldom", count + "echo $((n / 5))", "echo 1", Options{}, OutputVaries},
	} {
		t.Run(c.name, func(t *testing.T) {
			c.opts.Rounds = MinRounds
			if r, err := compareScripts(t, c.a, c.b, c.opts); err != nil || r.Output != c.want {
				t.Errorf("got %+v, %v; want output %q", r, err, c.want)
			}
		})
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct {
		name, a, b string
		opts       Options
		want       string
	}{
		{"output", "echo a", "echo b", Options{}, "standard output differs"},
		{"output in a late round", "echo 0", count + "echo $((n / 5))", Options{}, "standard output differs"},
		{
			"output beside a varying command", "echo a", "echo b",
			Options{Commands: []string{"echo $$", "{}"}}, "standard output differs",
		},
		{"status", "", "echo oops >&2; exit 3", Options{}, `exit status 0 on a but exit status 3 on b: "oops"`},
		{"baseline fails", "exit 3", "exit 3", Options{}, "fails on the baseline a with exit status 3"},
		{
			"baseline's status varies", count + "exit $n", "exit 1",
			Options{IgnoreStatus: true}, "varies on the baseline",
		},
		{
			"output in the background", "echo a", "echo b",
			Options{Commands: []string{"(sleep 0.05; {}) &"}}, "standard output differs",
		},
		{
			"crash in the background", "", "kill -SEGV $$",
			Options{Commands: []string{"(while kill -0 $$; do sleep 0.01; done 2>&-; {}) &"}},
			"leaves behind ends with",
		},
		{
			"endless work", "while :; do :; done", "",
			Options{Commands: []string{"{} &"}, busyLimit: time.Millisecond}, `left "a" running, which was still busy`,
		},
		{"not found", "", "", Options{Commands: []string{"{}; ./absent"}, IgnoreStatus: true}, "exit status 127"},
		{"never run", "", "", Options{Commands: []string{"./a"}}, "no command ran the copy of a"},
		{"few rounds", "", "", Options{Rounds: 5}, "at least 6 rounds"},
		{"no command", "", "", Options{Commands: []string{}}, "no command to compare"},
		{"empty command", "", "", Options{Commands: []string{" "}}, "is empty"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, err := compareScripts(t, c.a, c.b, c.opts); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got error %v, want one with %q", err, c.want)
			}
		})
	}
}

func TestRoundsAreInterleavedAndShuffled(t *testing.T) {
	skipIfShort(t)
	const rounds = 40
	if _, err := compareScripts(t, "printf a >>log", "printf b >>log", Options{Rounds: rounds}); err != nil {
		t.Fatal(err)
	}
	log, err := os.ReadFile("log")
	if err != nil {
		t.Fatal(err)
	}
	orders := map[string]int{}
	for i := len("aba"); i+3 <= len(log); i += 3 { // after the warm-up; the control is a copy of a
		orders[string(log[i:i+3])]++
	}
	if len(orders) < 2 || orders["baa"]+orders["aba"]+orders["aab"] != rounds {
		t.Errorf("ran in the order %s", log)
	}
}

func TestProgressCountsEveryTurn(t *testing.T) {
	skipIfShort(t)
	next := 0
	const turns = 3 * (1 + DefaultRounds)
	_, err := compareScripts(t, "", "", Options{Progress: func(done, total int) {
		if done != next || total != turns {
			t.Errorf("got %d of %d, want %d of %d", done, total, next, turns)
		}
		next++
	}})
	if err != nil || next != turns+1 {
		t.Errorf("got %d calls and error %v", next, err)
	}
}

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts hundreds of processes")
	}
}
