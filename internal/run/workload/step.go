package workload

import (
	"context"
	"fmt"
	"io"
	"sync"

	"github.com/temper-opt/temper/internal/run/launch"
)

// Step names one of the commands of a [Setup].
type Step string

// The steps, as messages name them.
const (
	Preparing Step = "preparing command"
	Serving   Step = "server"
	Probing   Step = "readiness command"
	WarmingUp Step = "warm-up command"
)

// StepError says that one of a setup's commands failed.
type StepError struct {
	Step    Step
	Command string
	Status  launch.Status
	// LastLine is the end of what it printed on standard error, or for a server on either stream.
	LastLine string
	// Worker names the process that crashed, if a server outlived it.
	Worker string
}

func (e *StepError) Error() string {
	verb := "failed"
	switch {
	case e.Worker != "":
		verb = fmt.Sprintf("had a crash in its process %q", e.Worker)
	case e.Step == Serving && e.Status.Crashed():
		verb = "crashed"
	case e.Step == Serving:
		verb = "ended too soon"
	}
	return fmt.Sprintf("the %s %q %s (%v%s)", e.Step, e.Command, verb, e.Status, after(e.LastLine))
}

// Ending returns how the command ended, and its last words.
func (e *StepError) Ending() (launch.Status, string) { return e.Status, e.LastLine }

func after(lastLine string) string {
	if lastLine == "" {
		return ""
	}
	return fmt.Sprintf(", after %q", lastLine)
}

// step runs a command that is not under test, if there is one.
func (r *runner) step(ctx context.Context, step Step, command string) error {
	if command == "" {
		return nil
	}
	run, tail := r.runOptions(false)
	run.Client = step == WarmingUp
	result, err := r.shell.Run(ctx, command, run)
	if err != nil {
		return err
	}
	if !result.Status.Success() {
		return &StepError{Step: step, Command: command, Status: result.Status, LastLine: tail.LastLine()}
	}
	return nil
}

// shared returns a writer that a server and its load can use at once. It takes nil.
func shared(w io.Writer) io.Writer {
	if w == nil {
		return io.Discard
	}
	return &lockedWriter{w: w}
}

type lockedWriter struct {
	mutex sync.Mutex
	w     io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.w.Write(p)
}
