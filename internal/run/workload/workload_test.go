package workload

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// take takes a turn in a new folder, which it returns. In the commands, {} is testdata/server.c.
func take(t *testing.T, opts Options) (_ *Turn, dir string, _ error) {
	t.Helper()
	dir = t.TempDir()
	shell := &launch.Shell{Scene: launch.Scene{Dir: dir}}
	if strings.Contains(opts.Serve+strings.Join(opts.Commands, ""), "{}") {
		shell.Program = filepath.Join(dir, "server")
		testenv.Output(t, testenv.Need(t, "gcc"), "testdata/server.c", "-o", shell.Program)
	}
	turn, err := Run(t.Context(), shell, opts)
	return turn, dir, err
}

func mustTake(t *testing.T, opts Options) (_ *Turn, dir string) {
	t.Helper()
	turn, dir, err := take(t, opts)
	if err != nil {
		t.Fatal(err)
	}
	return turn, dir
}

func inParallel(t *testing.T) {
	testenv.SkipIfShort(t)
	t.Parallel()
}

// work is the CPU time that server.c spends on a request, by its own clock.
const work = 100 * time.Millisecond

func wantWork(t *testing.T, turn *Turn, requests time.Duration) {
	t.Helper()
	if cpu := turn.Cost.CPU; cpu < requests*work*3/4 || len(turn.Warnings) > 0 {
		t.Errorf("got %v of CPU time and the warnings %q, want that of %d requests", cpu, turn.Warnings, requests)
	}
}

func TestBackgroundWorkIsWaitedFor(t *testing.T) {
	inParallel(t)
	testenv.Need(t, "setsid")
	for _, command := range []string{"{} work &", "(sleep 0.3; {} work) >/dev/null 2>&1 &", "setsid -f {} work"} {
		turn, _ := mustTake(t, Options{Commands: []string{command}, Timed: true})
		wantWork(t, turn, 1)
		if turn.Cost.Wall < work/2 {
			t.Errorf("%s: got %v of wall time", command, turn.Cost.Wall)
		}
	}
}

func TestServerLeftForTheNextCommandIsCounted(t *testing.T) {
	inParallel(t)
	known := &Residents{}
	opts := Options{Commands: []string{"{} daemon", "{} ask w"}, Timed: true, Residents: known}
	turn, _ := mustTake(t, opts)
	wantWork(t, turn, 1)
	if !known.include(map[resident]int{{0, "server"}: 1}) || known.include(map[resident]int{{0, "server"}: 2}) {
		t.Errorf("the residents are %v", known.counts)
	}
	turn, _ = mustTake(t, opts)
	wantWork(t, turn, 1)
}

func TestEndlessWorkOnlyWarnsInTraining(t *testing.T) {
	inParallel(t)
	turn, _ := mustTake(t, Options{Commands: []string{"while :; do :; done &"}, BusyLimit: time.Millisecond})
	if len(turn.Warnings) != 1 || !strings.Contains(turn.Warnings[0], "still busy") {
		t.Errorf("got the warnings %q", turn.Warnings)
	}
}

func TestPeakMemoryIsTheProgramsOwn(t *testing.T) {
	inParallel(t)
	const megabyte = 1 << 20
	for _, size := range []uint64{0, 3, 40} {
		turn, _ := mustTake(t, Options{Commands: []string{"exec {} fill " + strconv.Itoa(int(size))}, Timed: true})
		if peak := turn.Cost.PeakMemory; peak < size*megabyte || peak > (size+4)*megabyte || turn.Cost.PageFaults == 0 {
			t.Errorf("filling %d MB: got %+v", size, turn.Cost)
		}
	}
}

func TestTimedCommandHasItsUsualSurroundings(t *testing.T) {
	const command = `trap 'echo $0 $# >&2; exit 7' INT; [ ! -e /proc/$$/fd/3 ] && kill -INT -$$`
	turn, _ := mustTake(t, Options{Commands: []string{command}, Timed: true})
	if e := turn.Endings[0]; e.Status.Code != 7 || e.LastLine != "sh 0" {
		t.Errorf("got %+v", e)
	}
}

func TestServers(t *testing.T) {
	inParallel(t)
	for _, serve := range []string{"exec {} serve", "{} daemon", "sleep 0.2; {} serve & wait", "{} workers | cat"} {
		t.Run(serve, func(t *testing.T) {
			t.Parallel()
			turn, dir := mustTake(t, Options{Setup: Setup{Serve: serve}, Commands: []string{"{} ask w", "{} ask w"}})
			wantWork(t, turn, 2)
			if _, err := os.Stat(filepath.Join(dir, "stopped")); err != nil || turn.Server.ByItself {
				t.Errorf("it did not stop in order: %v, %+v", err, turn.Server)
			}
			if !turn.Server.Status.Success() || turn.Cost.PeakMemory == 0 {
				t.Errorf("got %+v", turn)
			}
		})
	}
}

func TestOnlyTheServersWorkUnderLoadCounts(t *testing.T) {
	inParallel(t)
	const five = "for i in 1 2 3 4 5; do %; done"
	setup := Setup{Serve: "{} serve", Warmup: strings.Replace(five, "%", "{} ask w", 1)}
	turn, _ := mustTake(t, Options{Setup: setup, Commands: []string{strings.Replace(five, "%", "{} work", 1)}})
	if turn.Cost.CPU > work || turn.Cost.Wall < 4*work {
		t.Errorf("got %+v", turn.Cost)
	}
}

func TestLoadMayShutTheServerDown(t *testing.T) {
	inParallel(t)
	turn, _ := mustTake(t, Options{Setup: Setup{Serve: "{} daemon"}, Commands: []string{"{} ask w", "{} ask q"}})
	wantWork(t, turn, 1)
	if !turn.Server.ByItself {
		t.Errorf("got %+v", turn.Server)
	}
}

func TestServerErrors(t *testing.T) {
	inParallel(t)
	for _, c := range []struct {
		name  string
		setup Setup
		want  string
	}{
		{"dies", Setup{Serve: "echo no room; exit 3"}, `ended too soon (exit status 3, after "no room")`},
		{"dies during a probe", Setup{Serve: "exit 3", Ready: "sleep 1000"}, "ended too soon"},
		{"crashes", Setup{Serve: "exec {} serve"}, "crashed (signal 11"},
		{"daemon crashes", Setup{Serve: "{} daemon"}, "crashed (signal 11"},
		{"no such probe", Setup{Serve: "{} serve", Ready: "./absent"}, `"./absent" failed (exit status 127`},
		{"taken", Setup{Serve: "{} serve", Ready: "true"}, "before it has been started"},
		{"no such port", Setup{Serve: "{} serve", Ready: "127.0.0.1:99999"}, "not a valid address"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			_, _, err := take(t, Options{Setup: c.setup, Commands: []string{"{} ask c"}})
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}

func TestWorkersCrashIsSeen(t *testing.T) {
	inParallel(t)
	needStatusAfterReaping(t)
	_, _, err := take(t, Options{Setup: Setup{Serve: "{} workers", Warmup: "{} ask w"}, Commands: []string{"{} ask c"}})
	if e, ok := errors.AsType[*StepError](err); !ok || e.Worker != "server" || !e.Status.Crashed() {
		t.Errorf("got %v", err)
	}
}

func needStatusAfterReaping(t *testing.T) {
	var pidfd int
	cmd := exec.Command("sh", "-c", "kill -9 $$")
	cmd.SysProcAttr = &syscall.SysProcAttr{PidFD: &pidfd}
	_ = cmd.Run()
	defer func() { _ = syscall.Close(pidfd) }()
	if status, _ := statusAfterReaping(pidfd); status.Success() {
		t.Skip("the kernel is older than 6.15")
	}
}

func TestServerThatIgnoresSIGTERMIsKilled(t *testing.T) {
	inParallel(t)
	setup := Setup{Serve: `trap "" TERM; touch up; exec sleep 1000`, Ready: "test -e up"}
	turn, _ := mustTake(t, Options{Setup: setup, Commands: []string{"true"}})
	if len(turn.Warnings) != 1 || turn.Server.Status.Signal != syscall.SIGKILL {
		t.Errorf("got %+v", turn)
	}
}
