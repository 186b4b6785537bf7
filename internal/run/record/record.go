// Package record observes running programs. It samples their code into a perf.data file ([Command], [Process]), finds
// the files in which their time goes ([StartWatch]), and measures what they cost ([StartMeter]).
package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/temper-opt/temper/internal/run/foreign"
	"github.com/temper-opt/temper/internal/run/proctree"
)

// Options says how to sample.
type Options struct {
	Frequency  int // in samples a second of each running thread; zero for the default
	CallChains bool
}

// Result says what was recorded.
type Result struct {
	BranchRecords bool // else the samples are a timer's
	Frequency     int
	Samples, Lost uint64
	Unsampled     []Unsampled
	// Emulator is the path of one that was sampled, if any was.
	Emulator string
}

// How long a command gets to end after an interruption: by itself, as Ctrl-C has reached it too, and after SIGTERM.
const (
	interruptGrace = time.Second
	terminateGrace = 10 * time.Second
)

// Command starts cmd and records it and its descendants, until it ends or ctx does. In the latter case it is
// ended too. Neither that nor a failure of the command is an error: cmd.ProcessState says how it went.
func Command(ctx context.Context, out *os.File, cmd *exec.Cmd, opts Options) (*Result, error) {
	// The events are opened on this thread, disabled. The child inherits them and its exec enables them,
	// so that nothing is missed and nothing of ours is sampled.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	s, err := openForChildren(opts)
	if err != nil {
		return nil, err
	}
	defer s.close()
	if err := cmd.Start(); err != nil {
		if arch := foreign.ArchOfFile(cmd.Path); arch != nil {
			return nil, &ForeignError{cmd.Args[0], arch.Name}
		}
		return nil, fmt.Errorf("cannot run %s: %w", cmd.Args[0], withoutPath(err))
	}
	running, ended := context.WithCancel(context.Background())
	go func() {
		_ = cmd.Wait() // the caller reads the status
		ended()
	}()
	defer end(cmd.Process, running.Done())
	return s.copyTo(newFile(out, s.attr), func() bool { return running.Err() != nil || ctx.Err() != nil })
}

// ForeignError says that a program cannot be sampled, since it is of another architecture than the processor.
type ForeignError struct{ Program, Arch string }

func (e *ForeignError) Error() string {
	const format = "%s is built for %s, so it needs an emulator here, and samples would show only the emulator"
	return fmt.Sprintf(format, e.Program, e.Arch)
}

func withoutPath(err error) error {
	if cause := errors.Unwrap(err); cause != nil {
		return cause
	}
	return err
}

// end returns when the process has ended.
func end(p *os.Process, ended <-chan struct{}) {
	for _, step := range []struct {
		grace  time.Duration
		signal syscall.Signal
	}{{interruptGrace, syscall.SIGTERM}, {terminateGrace, syscall.SIGKILL}} {
		select {
		case <-ended:
			return
		case <-time.After(step.grace):
			_ = p.Signal(step.signal) // it may have just ended
		}
	}
	<-ended
}

// Process records a running process and all its descendants, present and future, until they end or ctx does.
func Process(ctx context.Context, out *os.File, pid int, duration time.Duration, opts Options) (*Result, error) {
	pid, err := findProcess(pid)
	if err != nil {
		return nil, err
	}
	choices, err := eventChoices(opts, false)
	if err != nil {
		return nil, err
	}
	s, err := attach(pid, choices...)
	if err != nil {
		return nil, err
	}
	defer s.close()
	ctx, cancel := context.WithTimeout(ctx, duration)
	defer cancel()
	// The kernel reports the mappings made from now on, so none falls between its records and these.
	f := newFile(out, s.attr)
	if err := f.describe(s, pid); err != nil {
		return nil, err
	}
	return s.copyTo(f, func() bool { return ctx.Err() != nil || s.allEnded() })
}

// findProcess takes the id of a process or of any of its threads.
func findProcess(id int) (int, error) {
	if len(proctree.Threads(id)) == 0 {
		return 0, fmt.Errorf("there is no process %d", id)
	}
	return proctree.ProcessOf(id), nil
}
