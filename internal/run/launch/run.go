package launch

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/temper-opt/temper/internal/run/namespace"
)

// A Scene is what commands see of the program or the application under test.
type Scene struct {
	// Program takes the place of each {}, and is in $TEMPER_PROGRAM. If it is empty, commands run as they are written.
	Program string
	// Libraries is a folder that goes first in LD_LIBRARY_PATH, or is empty.
	Libraries string
	// Binds are made in a private mount namespace.
	Binds []namespace.Bind
	// Installed says that the binds only replace installed files, which a bystander has no need to see.
	Installed bool
	// ClientBinds are also made for a server's clients. They show those the same files with every version.
	ClientBinds []namespace.Bind
	// HasLauncher says that Program starts this program anew, which then becomes the one under test.
	HasLauncher bool
	// Root, if set, is what {} stands for at the start of a file's path, in place of Program.
	Root string
	// Dir is the working folder, unless a command's options name one. Empty means the caller's.
	Dir string
	// Litter is a folder to remove if the caller is killed while a command runs.
	Litter string
}

// A Shell runs commands in a scene, and owns the processes that they leave running.
type Shell struct {
	Scene
	running []*Job // since the last EndProcesses
}

// RunOptions says how to run a command. Its standard input is empty, and a nil stream is the null device.
type RunOptions struct {
	Dir            string   // the working folder; empty for the scene's
	Env            []string // NAME=value, added to the caller's environment
	Stdout, Stderr io.Writer
	Merge          bool // send standard output to Stderr too, in the order of writing
	Pin            bool // keep the command on one core, the same each time
	// Bystander marks a command that is not under test, such as a server's load.
	Bystander bool
	// Client marks a bystander that talks to a server.
	Client bool
	// SizeMemory makes the peak memory in the job's [Total] leave out that of this program.
	SizeMemory bool
	// Supervised, if set, is called before the command starts, with the process that all of its own will stay below.
	Supervised func(pid int)
}

// A Result says how a command ended and what it cost.
type Result struct {
	Status Status
	CPU    time.Duration // user and system time of the shell and every descendant that was waited for
	Kernel time.Duration // the system time in that
	Wall   time.Duration
	// LeftSome says that processes outlived the shell.
	LeftSome bool
}

// A Total says what all of a command's processes cost, those that outlived its shell too.
type Total struct {
	CPU, Kernel time.Duration
	Wall        time.Duration // until the last one ended
	PageFaults  uint64
	PeakMemory  uint64 // the largest resident set of any one, in bytes
	// Background is the status of a process that outlived its parent and failed, if any did.
	Background Status
}

// Run runs command under sh -c. A command that fails is a Result, not an error. If ctx ends first, Run ends the
// command and its descendants and returns the cause.
//
// What the command leaves running may serve later commands, until EndProcesses or the end of the caller.
//
// The command has a session of its own, so the terminal's signals do not reach it: the caller should turn
// SIGINT, SIGTERM and SIGHUP into the end of ctx.
func (s *Shell) Run(ctx context.Context, command string, opts RunOptions) (Result, error) {
	if err := context.Cause(ctx); err != nil {
		return Result{}, err
	}
	started, err := s.Start(command, opts)
	if err != nil {
		s.EndProcesses()
		return Result{}, err
	}
	result, err := started.wait(ctx)
	if err == nil {
		return result, nil
	}
	s.EndProcesses()
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	return Result{}, cannotRun(command, err)
}

// Start is like Run, but does not wait. The streams are written to until the job has been ended.
func (s *Shell) Start(command string, opts RunOptions) (*Job, error) {
	o := order{Command: s.Expand(command), Dir: opts.Dir, Litter: s.Litter}
	o.SizeMemory, o.HasLauncher = opts.SizeMemory, s.HasLauncher
	if o.Dir == "" {
		o.Dir = s.Dir
	}
	inherited := (&exec.Cmd{Dir: o.Dir}).Environ()
	o.Env = s.environment(append(inherited, opts.Env...))
	if !opts.Bystander || !s.Installed {
		o.Binds = s.Binds
	}
	if opts.Client {
		o.Binds = slices.Concat(o.Binds, s.ClientBinds)
	}
	started, err := startJob(o, opts)
	if err != nil {
		return nil, cannotRun(command, err)
	}
	s.running = append(s.running, started)
	return started, nil
}

func cannotRun(command string, err error) error { return fmt.Errorf("cannot run %q: %w", command, err) }

// Expand returns a command with the program in place of each {}.
func (s Scene) Expand(command string) string {
	if s.Program == "" {
		return command
	}
	return strings.ReplaceAll(command, "{}", Quote(s.Program))
}

// EndProcesses ends what commands have left running, daemons too: with SIGTERM, and soon after with SIGKILL.
func (s *Shell) EndProcesses() {
	for _, started := range s.running {
		started.End()
	}
	s.running = nil
}

// environment extends env, in which the last value of a name is the one that counts.
func (s Scene) environment(env []string) []string {
	if s.Program != "" {
		env = append(env, "TEMPER_PROGRAM="+s.Program)
	}
	if s.Libraries == "" {
		return env
	}
	const prefix = "LD_LIBRARY_PATH="
	inherited := ""
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, prefix); ok {
			inherited = value
		}
	}
	search := s.Libraries
	if inherited != "" { // an empty element would mean the working folder
		search += ":" + inherited
	}
	return append(env, prefix+search)
}

// Quote makes text one word of the shell. Plain text stays bare, so that "{}" in quotes works too.
func Quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+"
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
