// Package aside runs the commands of a workload whose CPU time must not count.
package aside

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// Run returns what a command prints, which must be nothing if it fails.
//
// Waiting for a child adds its CPU time to the parent's. So the kernel is left to reap the command,
// and its exit status is lost.
func Run(cmd *exec.Cmd) (string, error) {
	signal.Ignore(syscall.SIGCHLD)
	defer signal.Notify(make(chan os.Signal, 1), syscall.SIGCHLD) // Reset would leave it ignored
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return "", err
	}
	if err := startOnOtherCores(cmd); err != nil {
		return "", err
	}
	report, err := io.ReadAll(stdout)
	_ = cmd.Wait() // fails once the command is gone; if it outlived us, whoever adopted it would count its time
	if err == nil && len(report) == 0 {
		return "", fmt.Errorf("%s ended without a report", cmd.Path)
	}
	return string(report), err
}

// startOnOtherCores keeps cmd out of this process's caches, if the machine has a core that this process
// may not use. A child inherits the affinity of the thread that forks it.
func startOnOtherCores(cmd *exec.Cmd) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	var own, others unix.CPUSet
	if err := unix.SchedGetaffinity(0, &own); err != nil {
		return fmt.Errorf("cannot list the cores: %w", err)
	}
	for i := range own {
		others[i] = ^own[i]
	}
	switch err := unix.SchedSetaffinity(0, &others); {
	case errors.Is(err, unix.EINVAL): // there is no such core
		return cmd.Start()
	case err != nil:
		return fmt.Errorf("cannot move to another core: %w", err)
	}
	return errors.Join(cmd.Start(), unix.SchedSetaffinity(0, &own))
}
