// Package workload takes one turn at a user's commands: it prepares their data, starts a server and waits for it if
// there is one, runs the commands, and ends all that they started.
package workload

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/record"
)

// Setup is what surrounds the commands of a turn. The root package describes its fields.
type Setup struct {
	Prepare string
	Serve   string
	Ready   string
	Warmup  string
}

// ErrNoServer is the error of a setup that says when a server is ready, but not how to start one.
var ErrNoServer = errors.New("there is no server to wait for")

// Validate reports a setup that cannot work.
func (s Setup) Validate() error {
	if s.Ready != "" && s.Serve == "" {
		return ErrNoServer
	}
	isBlank := func(command string) bool { return command != "" && strings.TrimSpace(command) == "" }
	if slices.ContainsFunc([]string{s.Prepare, s.Serve, s.Ready, s.Warmup}, isBlank) {
		return errors.New("a command is empty")
	}
	return nil
}

// Options says what to run in a turn, and what to observe.
type Options struct {
	// Commands run in order. With a server they are its load, and only the server is under test.
	Commands []string
	Setup

	Dir string   // the working folder; empty for the scene's
	Env []string // NAME=value, added to the caller's environment
	Pin bool     // keep what is under test on one core
	// BystanderEnv takes the place of Env for the commands that are not under test.
	BystanderEnv []string

	// Stdout, if set, returns where the standard output of one of the Commands goes.
	Stdout func(command int) io.Writer
	// Stderr, if set, gets the standard error of all that runs. With Merge, and from a server, it gets
	// standard output too.
	Stderr io.Writer
	Merge  bool

	// StopAtFailure ends the turn with the first of the Commands that fails.
	StopAtFailure bool
	// Sample asks for a census of what is under test.
	Sample bool
	// Starting, if set, is called before each of the Commands.
	Starting func(command int)
	// Prepared, if set, is called when the data is prepared and nothing else has run yet.
	Prepared func()

	// Timed says that the cost must be whole. Work that does not end is then a [BusyError], and otherwise a warning.
	Timed bool
	// BusyLimit is how long the work that the commands leave behind may go on. Zero means ten seconds.
	BusyLimit time.Duration
	// Residents, if set, is shared by the turns of the same commands.
	Residents *Residents

	readyLimit time.Duration // zero for the default
}

// A Turn says how the commands ended, and what the processes under test cost meanwhile.
type Turn struct {
	Endings []Ending     // by command
	Server  ServerEnding // zero without a server
	Cost    Cost
	// Census is nil unless it was asked for.
	Census   *record.Census
	Warnings []string
}

// Ending says how a command ended.
type Ending struct {
	Status launch.Status
	// Background is the status of a process that the command left behind, if one failed.
	Background launch.Status
	// LastLine is the end of what it printed on standard error.
	LastLine string
}

// Cost is what the processes under test took.
type Cost struct {
	CPU        time.Duration // in user space and in the kernel
	Kernel     time.Duration
	Wall       time.Duration // of the commands, also if they are a server's load
	PageFaults uint64
	// PeakMemory is in bytes. It is that of the largest process if the turn is Timed, and for a server that of all its
	// processes together.
	PeakMemory uint64
}

// Run takes a turn. That one of the Commands fails is no error, but that one of the setup's does is a [StepError].
// No process outlives the turn.
func Run(ctx context.Context, shell *launch.Shell, opts Options) (*Turn, error) {
	defer shell.EndProcesses()
	r := &runner{Options: opts, shell: shell, output: shared(opts.Stderr), known: cmp.Or(opts.Residents, &Residents{})}
	defer r.sampler.stop()
	if err := r.step(ctx, Preparing, r.Prepare); err != nil {
		return nil, err
	}
	if r.Prepared != nil {
		r.Prepared()
	}
	server, err := r.startServer(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.step(ctx, WarmingUp, r.Warmup); err != nil {
		return nil, cmp.Or(server.checkRunning(ctx), err)
	}
	turn, err := r.measure(ctx, server)
	if err != nil {
		return nil, err
	}
	turn.Warnings = r.warnings
	return turn, nil
}

type runner struct {
	Options
	shell    *launch.Shell
	output   io.Writer
	sampler  sampler
	known    *Residents
	warnings []string
}

func (r *runner) warn(text string) { r.warnings = append(r.warnings, text) }

// measure takes nil for no server.
func (r *runner) measure(ctx context.Context, s *server) (*Turn, error) {
	if s != nil {
		return r.runLoad(ctx, s)
	}
	commands, err := r.runCommands(ctx)
	if err != nil {
		return nil, err
	}
	census := r.census()
	turn := finish(commands)
	turn.Census = census
	return turn, nil
}

// census ends the sampling. It returns nil if none was asked for.
func (r *runner) census() *record.Census {
	if !r.Sample {
		return nil
	}
	return r.sampler.stop()
}

// runOptions returns the options of a command, and what will hold its last words.
func (r *runner) runOptions(underTest bool) (launch.RunOptions, *launch.Tail) {
	const tailSize = 400
	tail := launch.NewTail(tailSize)
	run := launch.RunOptions{Dir: r.Dir, Stderr: io.MultiWriter(tail, r.output), Merge: r.Merge}
	if !underTest {
		run.Env = r.BystanderEnv
		run.Bystander = true
		return run, tail
	}
	run.Env = r.Env
	run.Pin = r.Pin
	if r.Sample {
		run.Supervised = r.sampler.watch
	}
	return run, tail
}
