package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/temper-opt/temper/internal/run/launch"
)

// A build is one tool's work on one workload.
type build struct {
	tool                                tool
	input, counting, profile, optimized string

	instrumentUsage, optimizeUsage usage
	sameBytes                      bool // every run of optimize wrote the same file
}

// runBuild instruments, trains and optimizes.
func runBuild(ctx context.Context, c config, w workload, t tool) (build, error) {
	stem := filepath.Join(c.out, w.name, strings.ToLower(t.label))
	b := build{
		tool: t, input: w.program(c.dir).Path,
		counting: stem + ".counting", profile: stem + ".profile", optimized: stem + ".optimized",
	}
	if t.needsRelocs {
		b.input += ".relocs"
	}
	if c.quick && t.reusable && isUpToDate(b.optimized, b.input) {
		log.Printf("%s: reusing %s", w.name, b.optimized)
		return b, nil
	}
	if err := os.MkdirAll(filepath.Dir(stem), 0o755); err != nil {
		return b, err
	}
	instrumentRuns, optimizeRuns := c.costRuns, max(c.costRuns, 2)
	if c.quick {
		instrumentRuns, optimizeRuns = 1, 1
	}
	counts := stem + ".counts"

	log.Printf("%s: %s instruments", w.name, t.label)
	var err error
	instrument := t.instrument(b.input, b.counting, counts)
	b.instrumentUsage, _, err = rewrite(ctx, instrument, b.counting, instrumentRuns)
	if err != nil {
		return b, err
	}
	log.Printf("%s: %s trains", w.name, t.label)
	if err := train(ctx, c, w, b.counting, counts); err != nil {
		return b, err
	}
	// Timing the counting copy will write the counts again, which must not reach the profile.
	if err := os.Rename(counts, b.profile); err != nil {
		return b, fmt.Errorf("training left no counts: %w", err)
	}
	log.Printf("%s: %s optimizes", w.name, t.label)
	optimize := t.optimize(b.input, b.optimized, b.profile)
	b.optimizeUsage, b.sameBytes, err = rewrite(ctx, optimize, b.optimized, optimizeRuns)
	return b, err
}

// rewrite repeats a command that writes out. It returns the median cost, and whether the bytes never changed.
func rewrite(ctx context.Context, argv []string, out string, runs int) (usage, bool, error) {
	var usages []usage
	digests := map[string]bool{}
	for range runs {
		u, err := execute(ctx, argv)
		if err != nil {
			return usage{}, false, errors.Join(err, os.RemoveAll(out)) // or -quick might reuse half a file
		}
		sum, err := digest(out)
		if err != nil {
			return usage{}, false, err
		}
		usages = append(usages, u)
		digests[sum] = true
	}
	return medianUsage(usages), len(digests) == 1, nil
}

// train runs the training command on a counting copy, starting from no counts.
func train(ctx context.Context, c config, w workload, counting, counts string) (err error) {
	if err := os.RemoveAll(counts); err != nil {
		return err
	}
	f, err := os.Open(counting)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	standIn, err := launch.Stage(w.program(c.dir), f)
	if err != nil {
		return err
	}
	defer func() { err = launch.WithWarnings(err, standIn.Close()) }()
	env := []string{"BENCH_COUNTS=" + counts} // for a command whose program may not write there itself
	result, err := standIn.Run(ctx, w.train, launch.RunOptions{Dir: c.dir, Env: env, Stderr: os.Stderr})
	if err == nil && !result.Status.Success() {
		return fmt.Errorf("training %s ended with %v", counting, result.Status)
	}
	return err
}

func digest(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = f.Close() }()
	hash := sha256.New()
	_, err = io.Copy(hash, f)
	return string(hash.Sum(nil)), err
}

func isUpToDate(path, source string) bool {
	a, errA := os.Stat(path)
	b, errB := os.Stat(source)
	return errA == nil && errB == nil && !a.ModTime().Before(b.ModTime())
}
