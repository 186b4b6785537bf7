package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

func TestPathStaysText(t *testing.T) {
	const name = "a b'c\"$HOME`false`\n{}*"
	t.Chdir(t.TempDir())
	must(t, os.WriteFile(name, nil, 0o755))
	s := stage(t, Program{Path: name}, "")
	wantOutput(t, s, `printf '%s|' {} {} "$TEMPER_PROGRAM"`, RunOptions{}, strings.Repeat(s.Path()+"|", 3))
}

func TestOptionsReachTheCommand(t *testing.T) {
	opts := RunOptions{Dir: "/", Env: []string{"ADDED=yes"}, Pin: true}
	wantOutput(t, stageScript(t, "echo $(pwd) $ADDED $(cat) $(nproc)"), "{}", opts, "/ yes 1")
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
	skipIfShort(t)
	// The kernel ends the child when it has used a second, however fast or busy the machine is.
	result, err := stageScript(t, "ulimit -t 1; while :; do :; done").Run(t.Context(), "{}; true", RunOptions{})
	must(t, err)
	if result.CPU.Seconds() < 0.5 {
		t.Errorf("got %v of CPU time, want about a second", result.CPU)
	}
}

func TestCancelEndsDescendants(t *testing.T) {
	testenv.Need(t, "setsid")
	s := stageScript(t, `trap "" TERM; echo $$; exec sleep 1000`)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var pids []string
	stdout := writerFunc(func(p []byte) {
		pids = append(pids, strings.Fields(string(p))...)
		if len(pids) == 3 {
			cancel()
		}
	})
	_, err := s.Run(ctx, "({} &); setsid {} & {}", RunOptions{Stdout: stdout})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want cancellation", err)
	}
	if left := running(t, pids); len(left) > 0 {
		t.Errorf("%v are still running", left)
	}
}

// running returns those of the processes that have not ended.
func running(t *testing.T, pids []string) (left []int) {
	t.Helper()
	all, err := processes()
	must(t, err)
	for _, p := range all {
		if slices.Contains(pids, strconv.Itoa(p.pid)) {
			left = append(left, p.pid)
		}
	}
	return left
}

// daemon starts a process that keeps neither its parent, its session nor its environment, and waits for its id in
// "pids".
const daemon = `(env -i setsid sh -c 'echo $$ >>pids; exec sleep 1000' &); until [ -s pids ]; do sleep 0.01; done; `

func TestBackgroundProcessesLastUntilTheEnd(t *testing.T) {
	testenv.Need(t, "setsid")
	const lateWriter = `(until [ -e go ]; do sleep 0.01; done; echo late; touch went; exec sleep 1000) & `
	s := stageScript(t, daemon+lateWriter+`echo $! >>pids; echo done`)
	wantOutput(t, s, "{}", RunOptions{}, "done")
	wantOutput(t, s, "touch go; until [ -e went ]; do sleep 0.01; done", RunOptions{}, "")
	pids := strings.Fields(contents(t, "pids"))
	if left := running(t, pids); len(left) != 2 {
		t.Errorf("of %v, only %v still run", pids, left)
	}
	s.EndProcesses()
	if left := running(t, pids); len(left) > 0 {
		t.Errorf("%v are still running", left)
	}
}

func TestKilledCallerLeavesNothing(t *testing.T) {
	const inside = "TEST_AS_KILLED_CALLER"
	if os.Getenv(inside) != "" {
		s, err := Stage(Program{Path: "prog"}, strings.NewReader(""))
		must(t, err)
		killer := fmt.Sprintf("%secho $$ >>pids; kill -9 %d; exec sleep 1000", daemon, os.Getpid())
		_, err = s.Run(t.Context(), killer, RunOptions{})
		t.Fatal("the caller lives on: ", err)
	}
	testenv.Need(t, "setsid")
	self, err := os.Executable()
	must(t, err)
	tree(t, "mkdir tmp; touch prog")
	caller := exec.Command(self, "-test.run=^"+t.Name()+"$")
	caller.Env = append(caller.Environ(), inside+"=1", "TMPDIR=tmp")
	out, err := caller.CombinedOutput()
	if fmt.Sprint(err) != "signal: killed" {
		t.Fatalf("%v\n%s", err, out)
	}
	// The folder goes last. If it never does, the test's own time limit ends the wait.
	for testenv.Output(t, "ls", "-A", "tmp") != "" {
		time.Sleep(pollInterval)
	}
	pids := strings.Fields(contents(t, "pids"))
	if left := running(t, pids); len(pids) != 2 || len(left) > 0 {
		t.Errorf("of %v, %v are still running", pids, left)
	}
}

func TestKilledSupervisorLeavesNothing(t *testing.T) {
	_, err := stageScript(t, "").Run(t.Context(), "sleep 1000 & echo $! >pids; kill -9 $PPID; wait", RunOptions{})
	wantError(t, err, "its parent process was killed")
	if left := running(t, strings.Fields(contents(t, "pids"))); len(left) > 0 {
		t.Errorf("%v are still running", left)
	}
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

func skipIfShort(t *testing.T) {
	if testing.Short() {
		t.Skip("it keeps a processor busy, or compiles libraries")
	}
}
