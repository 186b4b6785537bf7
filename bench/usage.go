package main

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/temper-opt/temper/bench/internal/harness"
)

// A usage is what one run of a tool cost.
type usage struct {
	wall    time.Duration
	peakRSS uint64 // bytes
}

// execute runs a command that must succeed. Its output is shown only if it fails.
func execute(ctx context.Context, argv []string) (usage, error) {
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.WaitDelay = time.Second
	began := time.Now()
	output, err := cmd.CombinedOutput()
	if err != nil {
		return usage{}, fmt.Errorf("%s: %w\n%s", strings.Join(argv, " "), err, harness.LastLines(string(output)))
	}
	u := usage{wall: time.Since(began)}
	if resources, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		// The kernel starts a child's peak at its parent's, so this process must never hold a whole program.
		u.peakRSS = uint64(resources.Maxrss) << 10
	}
	return u, nil
}

func medianUsage(runs []usage) usage {
	var walls []time.Duration
	var peaks []uint64
	for _, u := range runs {
		walls = append(walls, u.wall)
		peaks = append(peaks, u.peakRSS)
	}
	return usage{wall: middle(walls), peakRSS: middle(peaks)}
}

func middle[T cmp.Ordered](values []T) T {
	slices.Sort(values)
	return values[len(values)/2]
}
