package launch

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/temper-opt/temper/internal/run/proctree"
)

// The peak memory that wait4 gives is that of a process, whatever programs it has run. A child of this program starts
// with this program's memory, so it would never be seen to need less. This file has the two ways around that.

// startAdopted starts the shell as the child of another shell, which is small. The child kills that parent, and waits
// until it has become ours. It is not put in the background, where it would ignore SIGINT.
func startAdopted(cmd *exec.Cmd) (shell int, began time.Time, _ error) {
	const script = `(kill -9 $$; read -r temper_gate <&3; exec /bin/sh -c "$1" sh 3<&-); exit`
	gate, opener, err := os.Pipe()
	if err != nil {
		return 0, began, err
	}
	defer closeAll([]*os.File{gate, opener})
	cmd.Args = []string{"sh", "-c", script, "sh", cmd.Args[len(cmd.Args)-1]}
	cmd.ExtraFiles = []*os.File{gate}
	if err := cmd.Start(); err != nil {
		return 0, began, err
	}
	_ = cmd.Wait() // it is killed
	children := proctree.Children(os.Getpid())
	if len(children) != 1 {
		return 0, began, errors.New("the shell could not start a process")
	}
	return children[0], time.Now(), syscall.Setpgid(children[0], children[0])
}

// watchMemory returns a function that corrects the peak from wait4, once all processes have ended.
//
// A launcher is this program, and becomes the one under test in the same process. A peak that may be the launcher's
// is replaced by the highest that /proc has shown, which starts anew with each program.
func (o order) watchMemory() func(waited uint64) uint64 {
	if !o.SizeMemory || !o.HasLauncher {
		return func(waited uint64) uint64 { return waited }
	}
	self := os.Getpid()
	launcherAtMost := 2 * residentPeak(self)
	done, seen := make(chan struct{}), make(chan uint64)
	go func() {
		var peak uint64
		for began := time.Now(); ; {
			peak = max(peak, largestBelow(self))
			select {
			case <-done:
				seen <- peak
				return
			case <-time.After(max(time.Millisecond, time.Since(began)/50)):
			}
		}
	}()
	return func(waited uint64) uint64 {
		close(done)
		if peak := <-seen; waited <= launcherAtMost {
			return peak
		}
		return waited
	}
}

// largestBelow leaves out the processes that run the same program as root, just before or after they are read.
func largestBelow(root int) (largest uint64) {
	for _, pid := range proctree.Tree(root) {
		if proctree.RunSameProgram(pid, root) {
			continue
		}
		if peak := residentPeak(pid); !proctree.RunSameProgram(pid, root) && !hasEnded(pid) {
			largest = max(largest, peak)
		}
	}
	return largest
}

func hasEnded(pid int) bool {
	stat, _ := proctree.ProcessStat(pid)
	return stat.VirtualSize == 0
}

func residentPeak(pid int) uint64 {
	status, _ := os.ReadFile(proctree.Path(pid, "status"))
	_, rest, _ := strings.Cut(string(status), "\nVmHWM:")
	number, _, _ := strings.Cut(rest, "kB")
	kilobytes, _ := strconv.ParseUint(strings.TrimSpace(number), 10, 64)
	return kilobytes << 10
}
