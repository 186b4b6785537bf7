package namespace

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/testkit/testenv"
)

// As "become", the test program is a go-between for its other arguments. As "listen", it prints the signals it gets.
func init() {
	switch {
	case len(os.Args) > 2 && os.Args[1] == "become":
		attr := &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		Fail(StatusNoSetup, Become(&exec.Cmd{Path: os.Args[2], Args: os.Args[2:], SysProcAttr: attr}))
	case len(os.Args) == 2 && os.Args[1] == "listen":
		signals := make(chan os.Signal, 10)
		signal.Notify(signals, unix.SIGINT, unix.SIGUSR1, unix.SIGWINCH)
		fmt.Println("up")
		for s := range signals {
			fmt.Println(s)
		}
	}
}

func goBetween(t *testing.T, args ...string) *exec.Cmd {
	if exec.Command(testenv.Need(t, "unshare"), "-U", "true").Run() != nil {
		testenv.Missing(t, "a user namespace")
	}
	cmd := exec.Command(Self, append([]string{"become"}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd
}

func TestGoBetweenEndsAsTheCommandDoes(t *testing.T) {
	for script, want := range map[string]string{
		"exit 143":                   "exit status 143",
		"kill -TERM $$":              "signal: terminated",
		"kill -USR1 $$":              "signal: user defined signal 1",
		"kill -PIPE $$":              "signal: broken pipe",
		"kill -KILL $$":              "signal: killed",
		"ulimit -c 0; kill -SEGV $$": "signal: segmentation fault",
	} {
		cmd := goBetween(t, "/bin/sh", "-c", script)
		output, _ := cmd.CombinedOutput()
		expect(t, cmd.ProcessState.String()+string(output), want)
	}
}

func TestEachSignalArrivesOnceAndNothingOutlivesAKill(t *testing.T) {
	cmd := goBetween(t, Self, "listen")
	pipe, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(pipe)
	next := func() string {
		lines.Scan()
		return lines.Text()
	}
	expect(t, next(), "up")
	process, group := cmd.Process.Pid, -cmd.Process.Pid
	for _, target := range []int{process, group, group, process} {
		_ = unix.Kill(target, unix.SIGINT)
		expect(t, next(), "interrupt")
		// Signals are passed on in order, so a second interrupt would come before this one.
		_ = unix.Kill(process, unix.SIGWINCH)
		expect(t, next(), "window changed")
	}
	_ = cmd.Process.Kill()
	rest, _ := io.ReadAll(pipe) // until the command has ended
	expect(t, string(rest), "")
	_ = cmd.Wait()
}
