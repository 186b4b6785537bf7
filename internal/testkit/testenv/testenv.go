// Package testenv finds the compilers, peers and system files that tests use.
package testenv

import (
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

// Need returns the path of the first of the named programs that is installed.
func Need(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, strings.Join(names, " or "))
	return ""
}

// Missing skips the test for want of what. Under CI=true it fails, so that CI never passes by skipping.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not installed", what)
	}
	t.Skipf("%s is not installed", what)
}

// SkipIfShort skips under -short a test that builds or runs programs.
func SkipIfShort(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("it builds or runs programs, which -short leaves out")
	}
}

// Output runs a command that must succeed, and returns its standard output. It may be a program of either machine.
func Output(t testing.TB, name string, args ...string) string {
	t.Helper()
	words := CommandLine(t, name, args...)
	return OutputOf(t, exec.Command(words[0], words[1:]...))
}

// OutputOf is [Output] for a command with a folder, an environment or an input of its own.
func OutputOf(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return string(out)
}

// WriteProgram writes an executable file. It keeps parallel tests from forking meanwhile: a child would inherit
// the descriptor, and running the file would fail with "text file busy".
func WriteProgram(t testing.TB, path string, content []byte) {
	t.Helper()
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, content, 0o755); err != nil {
		t.Fatal(err)
	}
}
