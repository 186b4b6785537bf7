package stress

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// A Status says how a process ended, in the words of [os.ProcessState].
type Status string

// The statuses that callers tell apart.
const (
	Success  Status = "exit status 0"
	Failed   Status = "exit status 1"
	TimedOut Status = "no end in time"
)

// An Outcome is what a process showed.
type Outcome struct {
	Status         Status
	Stdout, Stderr string
}

// A Command runs with no input, and with none of the user's environment. Its home and temporary folder are Dir.
type Command struct {
	Path  string
	Args  []string // from the program's name on
	Env   []string
	Dir   string
	Limit time.Duration
}

// Observe runs the command. It is an error only if that cannot be started, or ctx ends.
func (c Command) Observe(ctx context.Context) (Outcome, error) {
	limited, cancel := context.WithTimeout(ctx, c.Limit)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(limited, c.Path)
	cmd.Args, cmd.Dir = c.Args, c.Dir
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + c.Dir, "TMPDIR=" + c.Dir, "LC_ALL=C.UTF-8", "TZ=UTC"}
	cmd.Env = append(cmd.Env, c.Env...)
	// It gets no terminal, and a process group through which its children can be ended.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, 5*time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return Outcome{}, ctx.Err()
	case cmd.ProcessState == nil:
		return Outcome{}, fmt.Errorf("starting %s: %w", c.Args[0], err)
	case limited.Err() != nil:
		return Outcome{TimedOut, stdout.String(), stderr.String()}, nil
	}
	return Outcome{Status(cmd.ProcessState.String()), stdout.String(), stderr.String()}, nil
}
