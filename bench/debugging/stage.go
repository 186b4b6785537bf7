package main

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/internal/testkit/debuggers"
)

//go:embed inputs/heap.c
var heapSource []byte

// A stage is a temporary folder from which every version of a program runs, by the same path and on the same data.
type stage struct {
	program
	prepared, dir string
	user          *syscall.Credential // nil for the caller
}

func newStage(ctx context.Context, p program, prepared, dir string) (s stage, err error) {
	s = stage{program: p, prepared: prepared, dir: dir}
	if p.database != "" && os.Geteuid() == 0 {
		if s.user, err = nobody(); err != nil {
			return s, err
		}
	}
	err = errors.Join(
		os.WriteFile(s.path("heap.c"), heapSource, 0o644),
		os.WriteFile(s.path("stdin"), []byte(p.stdin), 0o644),
	)
	for _, input := range p.inputs {
		err = errors.Join(err, os.Symlink(filepath.Join(prepared, input), s.path(filepath.Base(input))))
	}
	if err != nil {
		return s, err
	}
	_, err = harness.Execute(ctx, dir, "gcc", "-shared", "-fPIC", "heap.c", "-o", "heap.so")
	return s, err
}

func nobody() (*syscall.Credential, error) {
	u, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.ParseUint(u.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(u.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

func (s stage) path(name string) string { return filepath.Join(s.dir, name) }

// show puts a version of the program on the stage, with its debug file if it has one, and resets the data.
func (s stage) show(ctx context.Context, version string) (debuggers.Launch, error) {
	commands := [][]string{{"cp", "--remove-destination", version, s.name}}
	if _, err := os.Stat(version + ".debug"); err == nil {
		commands = append(commands, []string{"cp", "--remove-destination", version + ".debug", s.name + ".debug"})
	}
	if s.database != "" {
		commands = append(commands,
			[]string{"rm", "-rf", "data"},
			[]string{"cp", "-R", filepath.Join(s.prepared, s.database), "data"})
	}
	if s.user != nil {
		commands = append(commands, []string{"chown", "-R", fmt.Sprintf("%d:%d", s.user.Uid, s.user.Gid), "."})
	}
	for _, command := range commands {
		if _, err := harness.Execute(ctx, s.dir, command...); err != nil {
			return debuggers.Launch{}, err
		}
	}
	return debuggers.Launch{
		Path: s.path(s.name), Args: s.args, Env: append([]string{"LD_PRELOAD=" + s.path("heap.so")}, s.env...),
		Dir: s.dir, Stdin: s.path("stdin"), User: s.user,
	}, nil
}

// run runs a version of the program without a debugger.
func (s stage) run(ctx context.Context, version string) error {
	l, err := s.show(ctx, version)
	if err != nil {
		return err
	}
	stdin, err := os.Open(l.Stdin)
	if err != nil {
		return err
	}
	defer func() { _ = stdin.Close() }()
	cmd := exec.CommandContext(ctx, l.Path, l.Args...)
	cmd.Dir, cmd.Env, cmd.Stdin = l.Dir, l.Env, stdin
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: l.User}
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("running %s: %w\n%s", version, err, harness.LastLines(string(output)))
	}
	return nil
}
