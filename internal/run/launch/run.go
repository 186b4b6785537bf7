package launch

import (
	"context"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// RunOptions says how to run a command. Its standard input is empty, and a nil stream is the null device.
type RunOptions struct {
	Dir            string   // the working folder; empty for the caller's
	Env            []string // NAME=value, added to the caller's environment
	Stdout, Stderr io.Writer
	Merge          bool   // send standard output to Stderr too, in the order of writing
	Pin            bool   // keep the command on one core, the same each time
	Temporary      string // a folder of the caller's, to remove if the caller is killed meanwhile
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
// What the command leaves running may serve later commands, until EndProcesses or the end of the caller.
//
// The command has a session of its own, so the terminal's signals do not reach it: the caller should turn
// SIGINT, SIGTERM and SIGHUP into the end of ctx.
func (s *StandIn) Run(ctx context.Context, command string, opts RunOptions) (Result, error) {
	if err := context.Cause(ctx); err != nil {
		return Result{}, err
	}
	inherited := (&exec.Cmd{Dir: opts.Dir}).Environ()
	j := job{
		Command: strings.ReplaceAll(command, "{}", quote(s.path)), Dir: opts.Dir,
		Env: s.environment(append(inherited, opts.Env...)), Litter: []string{s.folder.top, opts.Temporary},
	}
	started, err := startSupervised(j, opts)
	var result Result
	if err == nil {
		s.running = append(s.running, started)
		result, err = started.wait(ctx)
	}
	if err == nil {
		return result, nil
	}
	s.EndProcesses()
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	return Result{}, fmt.Errorf("cannot run %q: %w", command, err)
}

// EndProcesses ends what commands have left running, daemons too: with SIGTERM, and soon after with SIGKILL.
func (s *StandIn) EndProcesses() {
	for _, started := range s.running {
		started.end()
	}
	s.running = nil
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

// quote makes text one word of the shell. Plain text stays bare, so that "{}" in quotes works too.
func quote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-+"
	if strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
