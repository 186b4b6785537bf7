package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/temper-opt/temper/bench/internal/harness"
)

// timeOptimizers gives Temper and BOLT the same file, with its DWARF inside, and each its own exact counts.
func timeOptimizers(ctx context.Context, b build) error {
	if !b.stage.hasRelocs {
		return nil
	}
	input, output := b.original.Program+".relocs", b.output.Program+".timed"
	counts, err := b.trainTemper(ctx, input)
	if err != nil {
		return err
	}
	bolt, boltCounts, err := b.trainBOLT(ctx, input)
	if err != nil {
		return err
	}
	medians, err := medianTimes(ctx, b.timedRuns,
		[]string{b.temper, "optimize", input, "-o", output, "--profile", counts},
		[]string{
			bolt, input, "-o", output, "-data=" + boltCounts, "-update-debug-sections", "-reorder-blocks=ext-tsp",
			"-reorder-functions=cdsort", "-split-functions", "-split-all-cold", "-split-eh",
		})
	if err != nil {
		return err
	}
	fmt.Printf("## %s: time to optimize\nTemper %.2f s, BOLT %.2f s, as medians of %d runs\n\n",
		b.stage.name, medians[0].Seconds(), medians[1].Seconds(), b.timedRuns)
	if medians[0] > medians[1] {
		return errors.New("optimizing takes longer than with BOLT")
	}
	return nil
}

// trainBOLT returns the paths of BOLT and of its counts.
func (b build) trainBOLT(ctx context.Context, input string) (bolt, counts string, err error) {
	if bolt, err = exec.LookPath("llvm-bolt-22"); err != nil {
		return "", "", err
	}
	// BOLT looks for its run-time library near the path by which it was started.
	if bolt, err = filepath.EvalSymlinks(bolt); err != nil {
		return "", "", err
	}
	counting, counts := b.output.Program+".bolt-counting", b.stage.path("bolt.fdata")
	_, err = harness.Execute(ctx, "", bolt, input, "-o", counting, "-instrument", "-instrumentation-file="+counts)
	if err != nil {
		return "", "", err
	}
	return bolt, counts, b.stage.run(ctx, counting)
}

// medianTimes runs the commands in turn, so that a change in the machine's load affects them alike.
func medianTimes(ctx context.Context, runs int, commands ...[]string) (medians []time.Duration, err error) {
	times := make([][]time.Duration, len(commands))
	for range runs {
		for i, command := range commands {
			began := time.Now()
			if _, err := harness.Execute(ctx, "", command...); err != nil {
				return nil, err
			}
			times[i] = append(times[i], time.Since(began))
		}
	}
	for _, list := range times {
		slices.Sort(list)
		medians = append(medians, list[len(list)/2])
	}
	return medians, nil
}
