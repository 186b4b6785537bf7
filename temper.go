// Package temper makes a linked x86-64 Linux program faster by laying out its code from a profile.
//
// [Optimize] is the whole job. [Instrument] writes a copy that gathers a profile wherever it runs,
// [Verify] checks a written program against its original, and [Compare] times two programs.
package temper

import (
	"cmp"
	"context"
	"fmt"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/present/oldcode"
	"github.com/temper-opt/temper/internal/run/compare"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/verify"
)

// Progress is told of each stage as it starts. A stage that has steps is told again after each; total is zero otherwise.
type Progress func(stage string, done, total int)

func (p Progress) start(stage string) {
	if p != nil {
		p(stage, 0, 0)
	}
}

// Verification says how much [Verify] checked.
type Verification = verify.Report

// Verify shows from the two files alone that output, which Temper wrote from program, does what program does.
// docs/safety.md says what that covers.
func Verify(ctx context.Context, program, output string) (*Verification, error) {
	before, err := elfimage.Open(program)
	if err != nil {
		return nil, err
	}
	defer before.Close()
	after, err := elfimage.Open(output)
	if err != nil {
		return nil, err
	}
	defer after.Close()
	report, err := verify.Check(ctx, parallel.NewBudget(0), before, after)
	if err := cmp.Or(before.CheckUnchanged(), after.CheckUnchanged()); err != nil {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a correct rewrite of %s: %w", output, program, err)
	}
	return report, nil
}

// Comparison gives one program's time over another's, as the median of the rounds with its 95% confidence interval.
type Comparison = compare.Result

// CompareOptions configures [Compare].
type CompareOptions struct {
	// Run holds the shell commands to time, in which {} stands for the program.
	Run []string
	// Rounds is how often each program runs them. Zero means 20.
	Rounds int
	// IgnoreStatus lets a command fail, if it fails alike with both programs.
	IgnoreStatus bool
}

func (o CompareOptions) internal(progress Progress) compare.Options {
	opts := compare.Options{Commands: o.Run, Rounds: o.Rounds, IgnoreStatus: o.IgnoreStatus}
	if progress != nil {
		opts.Progress = func(done, total int) { progress("comparing", done, total) }
	}
	return opts
}

// Compare times other against baseline in interleaved rounds. It fails if their exit status or standard output differ.
func Compare(ctx context.Context, baseline, other string, opts CompareOptions, progress Progress) (*Comparison, error) {
	program := launch.Program{Path: baseline}
	if img, err := elfimage.Open(baseline); err == nil { // anything that runs can be timed
		program = launchable(baseline, img)
		img.Close()
	}
	return compare.Programs(ctx, program, other, opts.internal(progress))
}

// input is a program that has been opened and surveyed.
type input struct {
	*lift.GraphCache
	path     string
	chosen   []*lift.Function // the eligible ones that the user allows
	unproved int              // how many of them the checker has turned down
	evidence oldcode.Evidence
	warnings []string
	// debugWarnings name the debug information that the file which was built last goes without.
	debugWarnings []string
}

// checkGoRelease refuses a Go runtime whose source has not been read, unless the user allows it.
func (in *input) checkGoRelease(allowed bool) error {
	if in.Go == nil || !in.Go.Unchecked {
		return nil
	}
	if !allowed {
		return fmt.Errorf("%s was built by %q, whose runtime Temper has not been checked against, though its tables look familiar; "+
			"add --allow-unknown-go, or use temper optimize with --compare, which checks the output", in.path, in.Go.Version)
	}
	in.warnings = append(in.warnings, fmt.Sprintf("Temper has not been checked against the runtime of %q; test the output before you rely on it", in.Go.Version))
	return nil
}

func openInput(ctx context.Context, path string, s Selection, progress Progress) (*input, error) {
	progress.start("reading")
	img, err := elfimage.Open(path)
	if err != nil {
		return nil, err
	}
	in := &input{path: path}
	program, err := lift.Survey(ctx, parallel.NewBudget(0), img)
	if in.GraphCache = lift.NewGraphCache(program); err != nil {
		err = fmt.Errorf("%s %w", path, err)
	} else {
		in.chosen, err = in.selectFunctions(s)
	}
	if err != nil {
		img.Close()
		return nil, err
	}
	return in, nil
}
