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
	// Stderr, if set, gets the standard error of all that runs. With Merge it gets their standard output too.
	Stderr io.Writer
	Merge  bool

	// StopAtFailure ends the turn with the first of the Commands that fails.
	StopAtFailure bool
	// Sample asks for a census of what is under test.
	Sample bool
	// Starting, if set, is called before each of the Commands.
	Starting func(command int)
}

// A Turn says how the commands ended, and what the processes under test cost meanwhile.
type Turn struct {
	Endings []Ending // by command
	Cost    Cost
	// Census is nil unless it was asked for.
	Census   *record.Census
	Warnings []string
}

// Ending says how a command ended.
type Ending struct {
	Status launch.Status
	// LastLine is the end of what it printed on standard error.
	LastLine string
}

// Cost is what the processes under test took.
type Cost struct {
	CPU    time.Duration // in user space and in the kernel
	Kernel time.Duration
	Wall   time.Duration // of the commands, also if they are a server's load
}

// Run takes a turn. That one of the Commands fails is no error, but that one of the setup's does is a [StepError].
// No process outlives the turn.
func Run(ctx context.Context, shell *launch.Shell, opts Options) (*Turn, error) {
	defer shell.EndProcesses()
	r := &runner{Options: opts, shell: shell, output: shared(opts.Stderr)}
	defer r.sampler.stop()
	if err := r.step(ctx, Preparing, r.Prepare); err != nil {
		return nil, err
	}
	server, err := r.startServer(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.step(ctx, WarmingUp, r.Warmup); err != nil {
		return nil, cmp.Or(server.checkRunning(ctx), err)
	}
	r.sampler.reset()
	if server == nil {
		return r.runCommands(ctx)
	}
	return r.runLoad(ctx, server)
}

type runner struct {
	Options
	shell   *launch.Shell
	output  io.Writer
	sampler sampler
}

func (r *runner) runCommands(ctx context.Context) (*Turn, error) {
	turn := &Turn{}
	for i, command := range r.Commands {
		if r.Starting != nil {
			r.Starting(i)
		}
		run, tail := r.runOptions(r.Serve == "")
		if r.Stdout != nil {
			run.Stdout = r.Stdout(i)
		}
		result, err := r.shell.Run(ctx, command, run)
		if err != nil {
			return nil, err
		}
		turn.Endings = append(turn.Endings, Ending{result.Status, tail.LastLine()})
		turn.Cost.CPU += result.CPU
		turn.Cost.Kernel += result.Kernel
		turn.Cost.Wall += result.Wall
		if r.StopAtFailure && !result.Status.Success() {
			break
		}
	}
	if r.Sample {
		turn.Census = r.sampler.stop()
	}
	return turn, nil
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
