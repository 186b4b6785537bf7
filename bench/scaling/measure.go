package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/temper-opt/temper/bench/internal/harness"
)

// A task is a command line of Temper, run in the folder of a program.
type task struct {
	name   string
	args   string
	output string   // the file that it writes, if any
	needs  []string // the tasks whose files it reads
}

// tasks returns them in an order in which each finds the files that it needs.
func tasks() []task {
	return []task{
		{"train", "optimize program -o trained --train {} --save-profile counts", "trained", nil},
		{"verify", "verify program trained", "", []string{"train"}},
		{"report", "report program -o report.html --profile counts", "report.html", []string{"train"}},
		{"convert", "profile convert counts --to fdata --binary program -o branches", "branches", []string{"train"}},
		{"branches", "optimize program -o branched --profile branches", "branched", []string{"train", "convert"}},
		{"samples", "optimize program -o sampled --profile samples", "sampled", nil},
		{"few-samples", "optimize program -o guessed --profile few-samples", "guessed", nil},
		{"instrument", "instrument program -o counting --counts more-counts", "counting", nil},
	}
}

// cost is what one run took and made.
type cost struct {
	cpu            time.Duration
	memory, output int64 // bytes
}

// measure runs a task, and shows that a program which it writes prints what the original does.
func measure(ctx context.Context, temper, dir string, t task) (cost, error) {
	var messages strings.Builder
	cmd := exec.CommandContext(ctx, temper, strings.Fields(t.args)...)
	cmd.Dir, cmd.Stderr = dir, &messages
	if err := cmd.Run(); err != nil {
		return cost{}, fmt.Errorf("%w: %s", err, harness.LastLines(messages.String()))
	}
	if strings.Contains(messages.String(), "warning") { // something was left out, so the cost would say nothing
		return cost{}, fmt.Errorf("it warns: %s", harness.LastLines(messages.String()))
	}
	c := cost{cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		c.memory = usage.Maxrss << 10
	}
	if t.output == "" {
		return c, nil
	}
	info, err := os.Stat(filepath.Join(dir, t.output))
	if err != nil {
		return c, err
	}
	c.output = info.Size()
	if isProgram := info.Mode()&0o100 != 0; isProgram {
		err = compareOutputs(ctx, dir, t.output)
	}
	return c, err
}

func compareOutputs(ctx context.Context, dir, rewritten string) error {
	want, err := harness.Execute(ctx, dir, "./program")
	if err != nil {
		return err
	}
	got, err := harness.Execute(ctx, dir, "./"+rewritten)
	if err == nil && !bytes.Equal(got, want) {
		err = fmt.Errorf("%s prints %q, and the original %q", rewritten, got, want)
	}
	return err
}
