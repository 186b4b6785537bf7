package proctree

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

func TestStatWithAnAwkwardName(t *testing.T) {
	const text = "7 (a) R (\n) S 4 5 6 7 8 64 10 11 12 13 14 15 16 17 18 19 " +
		"20 21 22 23 24 25 26 27 28 29 30 31 32 65536 34\n"
	want := Stat{
		State: 'S', Parent: 4, Started: 22, VirtualSize: 23, ResidentPages: 24, StackStart: 28,
		Own: Usage{14 * Tick, 15 * Tick, 22}, Reaped: Usage{16 * Tick, 17 * Tick, 24},
		OnlyForked: true, IgnoresChildren: true,
	}
	if got, ok := parseStat([]byte(text)); got != want || !ok {
		t.Errorf("got %+v", got)
	}
	if _, ok := parseStat(nil); ok {
		t.Error("a process that is gone has a state")
	}
}

func TestTreeHasGrandchildren(t *testing.T) {
	cmd := exec.Command("sh", "-c", "sleep 60 & echo $!; wait")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	child, grandchild := cmd.Process.Pid, 0
	defer func() { _, _ = syscall.Kill(-child, syscall.SIGKILL), cmd.Wait() }()
	_, _ = fmt.Fscan(bufio.NewReader(out), &grandchild)
	if got := Tree(os.Getpid(), child); !slices.Equal(got, []int{os.Getpid(), child, grandchild}) {
		t.Errorf("got %v", got)
	}
	if got := (lister{scanParents()}).children(child); !slices.Equal(got, []int{grandchild}) {
		t.Errorf("a scan finds the children %v", got)
	}
	if slices.Contains(Children(os.Getppid()), os.Getpid()) {
		t.Error("the caller is listed")
	}
}
