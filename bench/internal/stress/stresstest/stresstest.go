// Package stresstest has shell scripts that stand in for temper, so that tests can show that its faults are noticed.
package stresstest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/temper-opt/temper/bench/internal/stress"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

const summary = `; echo '{"functions": 2, "copied": 2}'`

// Faithful is a script whose output is its input.
const Faithful = `cp "$2" "$4"` + summary

// Writes returns a script whose output is a shell script with the given body, which has no single quote.
func Writes(body string) string {
	return `printf '#!/bin/sh\n%s\n' '` + body + `' >"$4"; chmod +x "$4"` + summary
}

// Rewriter returns one that runs script in place of temper. Its input is $2, and its output $4.
func Rewriter(t *testing.T, script string) stress.Rewriter {
	t.Helper()
	testenv.SkipIfShort(t)
	path := filepath.Join(t.TempDir(), "temper")
	testenv.WriteProgram(t, path, []byte("#!/bin/sh\n"+script+"\n"))
	return stress.Rewriter{Temper: path}
}

// WantError wants an error that has the given words, or with no words, none.
func WantError(t *testing.T, err error, words string) {
	t.Helper()
	if (err == nil) != (words == "") || err != nil && !strings.Contains(err.Error(), words) {
		t.Fatalf("the error is %v, want %q", err, words)
	}
}
