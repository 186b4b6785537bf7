package main

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/bench/internal/stress"
)

const trialLimit = time.Minute

// A trial is a series of harmless command lines for one program.
type trial struct {
	name string
	// steps holds arguments, which are split at spaces and seen by no shell.
	// A step finds the standard output of the one before in the file "previous".
	steps []string
	want  stress.Status // of the original
}

// findTrials returns the trials by the real paths of their programs, and the names of those that are not installed.
func findTrials(trials []trial) (installed map[string][]trial, absent []string) {
	installed = map[string][]trial{}
	for _, t := range trials {
		if path, err := filepath.EvalSymlinks(filepath.Join("/usr/bin", t.name)); err == nil {
			installed[path] = append(installed[path], t)
		} else {
			absent = append(absent, t.name)
		}
	}
	return installed, absent
}

// compare runs both programs in turn in dir, each on fresh inputs.
func (t trial) compare(ctx context.Context, original, rewritten, dir string) error {
	want, err := t.observe(ctx, original, original, dir)
	if err != nil {
		return err
	}
	// Two programs that reject their arguments alike show nothing.
	for i, w := range want {
		if w.Status != t.want || i == len(want)-1 && w.Stdout == "" {
			return fmt.Errorf("%s %s: the original ended with %s, and printed %d bytes\n%s",
				t.name, t.steps[i], w.Status, len(w.Stdout), harness.LastLines(w.Stderr))
		}
	}
	got, err := t.observe(ctx, rewritten, original, dir)
	if err != nil {
		return err
	}
	for i, g := range got {
		if g != want[i] {
			return fmt.Errorf("%s %s: the rewrite behaves differently: %s and %d bytes of output, for %s and %d\n%s",
				t.name, t.steps[i], g.Status, len(g.Stdout), want[i].Status, len(want[i].Stdout),
				harness.LastLines(g.Stderr))
		}
	}
	return nil
}

func (t trial) observe(ctx context.Context, program, original, dir string) (outcomes []stress.Outcome, err error) {
	if err := writeInputs(dir, original); err != nil {
		return nil, err
	}
	for _, step := range t.steps {
		command, err := t.command(program, step, dir)
		if err != nil {
			return nil, err
		}
		got, err := command.Observe(ctx)
		if err != nil {
			return nil, err
		}
		if err := os.WriteFile(filepath.Join(dir, "previous"), []byte(got.Stdout), 0o644); err != nil {
			return nil, err
		}
		outcomes = append(outcomes, got)
	}
	return outcomes, nil
}

// command returns how to run one step. Node.js runs an addon.
func (t trial) command(program, step, dir string) (stress.Command, error) {
	args := append([]string{t.name}, strings.Fields(step)...)
	c := stress.Command{Path: program, Args: args, Dir: dir, Limit: trialLimit}
	if machineOf(program) == elf.EM_AARCH64 {
		return emulated(c)
	}
	if filepath.Ext(t.name) != ".node" {
		return c, nil
	}
	node, err := exec.LookPath("node")
	c.Path, c.Args = node, []string{"node", "scripts/addon.js", program, step}
	return c, err
}
