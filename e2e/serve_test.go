package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// sleepers returns a folder with app/sleep and other/sleep, which differ in their last bytes, and an empty tmp.
func sleepers(t *testing.T) string {
	dir := t.TempDir()
	program := readFile(t, testenv.Need(t, "sleep"))
	for _, name := range []string{"app", "other"} {
		must(t, os.Mkdir(filepath.Join(dir, name), 0o755))
		testenv.WriteProgram(t, filepath.Join(dir, name, "sleep"), append(program, name...))
	}
	must(t, os.Mkdir(filepath.Join(dir, "tmp"), 0o755))
	return dir
}

// eventually leaves it to the test's own time limit to end the wait.
func eventually(holds func() bool) {
	for !holds() {
		time.Sleep(10 * time.Millisecond)
	}
}

func TestEndedRunLeavesNoServer(t *testing.T) {
	testenv.Need(t, "setsid")
	// The stage under test creates "reached", and then stays.
	const stay = "touch reached; sleep 1000"
	stages := map[string][]string{
		"waiting": {"--ready", "test -s pid && { " + stay + "; }", "--run", "true"},
		"loading": {"--ready", "test -s pid", "--run", stay},
		// The load ends at once, and the server is found to ignore SIGTERM.
		"stopping": {"--ready", "test -s pid", "--run", "touch reached"},
	}
	for subject, program := range map[string]string{"app/sleep": "{}", "app": "{}/sleep"} {
		for stage, flags := range stages {
			for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
				t.Run(strings.Join([]string{filepath.Base(subject), stage, signal.String()}, ","), func(t *testing.T) {
					t.Parallel()
					serve := `setsid -f sh -c 'trap "" TERM; echo $$ >pid; exec "$0" 1000' ` + program
					endRun(t, signal, append([]string{"compare", subject, subject, "--serve", serve}, flags...))
				})
			}
		}
	}
}

// endRun signals temper's whole process group once the file "reached" exists, and waits until nothing is left.
func endRun(t *testing.T, signal syscall.Signal, args []string) {
	dir := sleepers(t)
	cmd := exec.Command(temperPath, args...)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(cmd.Environ(), "TMPDIR="+filepath.Join(dir, "tmp"))
	must(t, cmd.Start())
	eventually(func() bool {
		_, err := os.Stat(filepath.Join(dir, "reached"))
		return err == nil
	})
	must(t, syscall.Kill(-cmd.Process.Pid, signal))
	if cmd.Wait() == nil {
		t.Error("temper succeeded")
	}
	server, err := strconv.Atoi(strings.TrimSpace(string(readFile(t, filepath.Join(dir, "pid")))))
	must(t, err)
	isClean := func() bool {
		left, err := os.ReadDir(filepath.Join(dir, "tmp"))
		must(t, err)
		return len(left) == 0 && syscall.Kill(server, 0) != nil
	}
	if signal != syscall.SIGKILL && !isClean() {
		t.Error("temper ended before its server and its temporary folder were gone")
	}
	eventually(isClean)
	if strings.Contains(string(readFile(t, "/proc/self/mountinfo")), dir) {
		t.Error("a mount is left")
	}
}

func TestLoadSeesTheSameProgramWithBothServers(t *testing.T) {
	if namespace.Available() != nil {
		testenv.Missing(t, "mount namespaces")
	}
	for a, program := range map[string]string{"app/sleep": "{}", "app": "{}/sleep"} {
		t.Run(filepath.Base(a), func(t *testing.T) {
			t.Parallel()
			dir := sleepers(t)
			checksum := "cksum <" + program
			cmd := exec.Command(temperPath, "compare", a, strings.Replace(a, "app", "other", 1), "--rounds=6",
				"--prepare", "rm -f up", "--serve", checksum+" >>served; touch up; exec "+program+" 1000",
				"--ready", "test -e up", "--run", checksum)
			cmd.Dir = dir
			if out := testenv.OutputOf(t, cmd); !strings.Contains(out, "standard output agree") {
				t.Errorf("got\n%s", out)
			}
			served := strings.Split(string(readFile(t, filepath.Join(dir, "served"))), "\n")
			if served[0] == served[1] {
				t.Errorf("the servers were the same too: %q", served)
			}
		})
	}
}
