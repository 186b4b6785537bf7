package launch

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/temper-opt/temper/internal/testenv"
)

func TestPathStaysText(t *testing.T) {
	const name = "a b'c\"$HOME`false`\n{}*"
	t.Chdir(t.TempDir())
	must(t, os.WriteFile(name, nil, 0o755))
	s := stage(t, Program{Path: name}, "")
	wantOutput(t, s, `printf '%s|' {} {} "$TEMPER_PROGRAM"`, RunOptions{}, strings.Repeat(s.Path()+"|", 3))
}

func TestOptionsReachTheCommand(t *testing.T) {
	opts := RunOptions{Dir: "/", Env: []string{"ADDED=yes"}, Stdin: strings.NewReader("input"), Pin: true}
	wantOutput(t, stageScript(t, "echo $(pwd) $ADDED $(cat) $(nproc)"), "{}", opts, "/ yes input 1")
}

func TestFailureIsAResult(t *testing.T) {
	s := stageScript(t, "")
	for command, want := range map[string]string{
		"exit 3":     "exit status 3",
		"exit 139":   "exit status 139 (SIGSEGV)",
		"kill -9 $$": "signal 9 (killed)",
	} {
		result, err := s.Run(t.Context(), command, RunOptions{})
		must(t, err)
		if result.Status.Success() || result.Status.String() != want {
			t.Errorf("%s: got %v, want %s", command, result.Status, want)
		}
	}
}

func TestCPUTimeIncludesChildren(t *testing.T) {
	// The kernel ends the child when it has used a second, however fast or busy the machine is.
	result, err := stageScript(t, "ulimit -t 1; while :; do :; done").Run(t.Context(), "{}; true", RunOptions{})
	must(t, err)
	if result.CPU.Seconds() < 0.5 {
		t.Errorf("got %v of CPU time, want about a second", result.CPU)
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

func TestCancelEndsDescendants(t *testing.T) {
	testenv.Need(t, "setsid")
	s := stageScript(t, `trap "" TERM; echo $$; exec sleep 1000`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var pids []string
	stdout := writerFunc(func(p []byte) {
		if pids = append(pids, strings.Fields(string(p))...); len(pids) == 3 {
			cancel()
		}
	})
	_, err := s.Run(ctx, "({} &); setsid {} & {}", RunOptions{Stdout: stdout})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want cancellation", err)
	}
	all, err := processes()
	must(t, err)
	for _, p := range all {
		if slices.Contains(pids, strconv.Itoa(p.pid)) {
			t.Errorf("process %d is still running", p.pid)
		}
	}
}

func TestBackgroundChildDoesNotHoldRun(t *testing.T) {
	wantOutput(t, stageScript(t, "sleep 1000 & echo $! >pid; echo done"), "{}", RunOptions{}, "done")
	pid, err := strconv.Atoi(strings.TrimSpace(contents(t, "pid")))
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestUnused(t *testing.T) {
	s := stageScript(t, "")
	for command, want := range map[string]bool{"{}": false, "echo {}": true} {
		got, err := s.Unused(func() error {
			_, err := s.Run(t.Context(), command, RunOptions{})
			return err
		})
		must(t, err)
		if got != want {
			t.Errorf("%s: unused is %v", command, got)
		}
	}
}
