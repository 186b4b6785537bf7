package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestRunPutsTheReplacementInPlace(t *testing.T) {
	testenv.SkipIfShort(t)
	if namespace.Available() != nil {
		testenv.Missing(t, "a mount namespace")
	}
	out, installed := t.TempDir(), filepath.Join(t.TempDir(), "prog")
	testenv.Output(t, testenv.Need(t, "gcc"), "-O2", "testdata/prog.c", "-o", installed)
	opts := &pipeline.Options{Output: filepath.Join(out, installed), Rewriting: pipeline.RewriteOptions{All: true}}
	opts.Rewriting.Layout.Stamp = true
	if err := os.MkdirAll(filepath.Dir(opts.Output), 0o755); err != nil {
		t.Fatal(err)
	}
	if _, err := pipeline.Optimize(t.Context(), installed, opts, nil); err != nil {
		t.Fatal(err)
	}

	// Running it again inside is no cause for a warning, and a signal that was ignored stays so.
	const inside = `cmp "$0" "$1" && temper run "$2" -- "$0" && kill -HUP $$ && kill -INT $$ && kill -USR1 $$`
	cmd := exec.Command("sh", "-c", `trap '' HUP INT; exec temper run "$@"`, "sh",
		out, "--", "sh", "-c", inside, installed, opts.Output, out)
	output, _ := cmd.CombinedOutput()
	want := testenv.Output(t, installed) + "signal: user defined signal 1"
	if got := string(output) + cmd.ProcessState.String(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
