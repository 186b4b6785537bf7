package launch

import (
	"fmt"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// startPinned starts cmd on one core. A child inherits the affinity of the thread that forks it, so it
// never runs anywhere else.
func startPinned(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var allowed, one unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return fmt.Errorf("cannot list the cores: %w", err)
	}
	one.Set(lastCore(&allowed))
	if err := unix.SchedSetaffinity(0, &one); err != nil {
		return fmt.Errorf("cannot pin to a core: %w", err)
	}
	defer func() { _ = unix.SchedSetaffinity(0, &allowed) }()
	return cmd.Start()
}

// lastCore avoids core 0 where it can, since that one tends to serve the interrupts.
func lastCore(set *unix.CPUSet) int {
	core := -1
	for left := set.Count(); left > 0; {
		core++
		if set.IsSet(core) {
			left--
		}
	}
	return core
}
