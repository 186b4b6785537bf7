package e2e

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// hangLimit ends a program that a bad rewrite has sent into a loop, so that the other tests still report.
const hangLimit = time.Minute

// An outcome is what a finished process left behind.
type outcome struct {
	stdout, stderr string
	status         int // as in the shell: 128 plus the signal, if one ended it
}

// run runs a command with env added to the environment, whatever its exit status. An AArch64 program runs in the
// emulator.
func run(t *testing.T, env []string, name string, args ...string) outcome {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	defer cancel()
	var stdout, stderr strings.Builder
	words := testenv.CommandLine(t, name, args...)
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// A training run is temper's child, and must end with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	if ctx.Err() != nil {
		t.Fatalf("%s did not end", cmd)
	}
	var exit *exec.ExitError
	if err != nil && !errors.As(err, &exit) {
		t.Fatalf("%s: %v", cmd, err)
	}
	status := cmd.ProcessState.ExitCode()
	if wait := cmd.ProcessState.Sys().(syscall.WaitStatus); wait.Signaled() {
		status = 128 + int(wait.Signal())
	}
	return outcome{stdout.String(), stderr.String(), status}
}

// tryTemper runs the command under test, which may fail.
func tryTemper(t *testing.T, env []string, args ...string) outcome {
	t.Helper()
	must(t, watchSources())
	return run(t, env, temperPath, args...)
}

// temper runs the command under test, which must succeed.
func temper(t *testing.T, env []string, args ...string) outcome {
	t.Helper()
	got := tryTemper(t, env, args...)
	mustHaveSucceeded(t, got, args)
	return got
}

func mustHaveSucceeded(t *testing.T, got outcome, args []string) {
	t.Helper()
	if got.status != 0 {
		t.Fatalf("temper %s: status %d\n%s", strings.Join(args, " "), got.status, got.stderr)
	}
	// Users get a right program all the same, but here it would hide a fault of the rewriter.
	if strings.Contains(got.stderr, "the checker could not prove") {
		t.Fatalf("temper %s:\n%s", strings.Join(args, " "), got.stderr)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}
