package launch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// pipeGrace is how long output is still read after the shell has ended. A background child may hold the
// pipe open for ever.
const pipeGrace = time.Second

// RunOptions says how to run a command. A nil stream is the null device.
type RunOptions struct {
	Dir            string   // the working folder; empty for the caller's
	Env            []string // NAME=value, added to the caller's environment
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Pin            bool // keep the command on one core, the same each time
}

// A Result says how a command ended and what it cost.
type Result struct {
	Status Status
	CPU    time.Duration // user and system time of the shell and every descendant that was waited for
	Wall   time.Duration
}

// Run runs command under sh -c, with the stand-in's path in place of each {} and in $TEMPER_PROGRAM.
// A command that fails is a Result, not an error. If ctx ends first, Run ends the command and its
// descendants and returns the cause.
//
// The command has a session of its own, so the terminal's signals do not reach it: the caller should turn
// SIGINT, SIGTERM and SIGHUP into the end of ctx.
func (s *StandIn) Run(ctx context.Context, command string, opts RunOptions) (Result, error) {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", strings.ReplaceAll(command, "{}", quote(s.path)))
	cmd.Args[0] = "sh"
	cmd.Dir = opts.Dir
	cmd.Env = s.environment(append(cmd.Environ(), opts.Env...))
	cmd.Stdin, cmd.Stdout, cmd.Stderr = opts.Stdin, opts.Stdout, opts.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return endSession(cmd.Process.Pid) }
	cmd.WaitDelay = pipeGrace

	start := cmd.Start
	if opts.Pin {
		start = func() error { return startPinned(cmd) }
	}
	began := time.Now()
	err := start()
	var wall time.Duration
	if err == nil {
		awaitExit(cmd.Process.Pid)
		wall = time.Since(began)
		err = cmd.Wait()
	}
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	if _, failed := errors.AsType[*exec.ExitError](err); err != nil && !failed && !errors.Is(err, exec.ErrWaitDelay) {
		return Result{}, fmt.Errorf("cannot run %q: %w", command, err)
	}
	state := cmd.ProcessState
	return Result{Status: statusOf(state), CPU: state.UserTime() + state.SystemTime(), Wall: wall}, nil
}

// environment extends env, in which the last value of a name is the one that counts.
func (s *StandIn) environment(env []string) []string {
	env = append(env, "TEMPER_PROGRAM="+s.path)
	if !s.library {
		return env
	}
	const prefix = "LD_LIBRARY_PATH="
	inherited := ""
	for _, entry := range env {
		if value, ok := strings.CutPrefix(entry, prefix); ok {
			inherited = value
		}
	}
	search := filepath.Dir(s.path)
	if inherited != "" { // an empty element would mean the working folder
		search += ":" + inherited
	}
	return append(env, prefix+search)
}

// awaitExit returns when the process ends, which may be before its pipes close. It leaves the process,
// and any error, for Wait to collect.
func awaitExit(pid int) {
	var info unix.Siginfo
	for errors.Is(unix.Waitid(unix.P_PID, pid, &info, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
}

// quote makes text one word of the shell. Plain text stays bare, so that "{}" in quotes works too.
func quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+"
	if strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
