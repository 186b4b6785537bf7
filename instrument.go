package temper

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/rewrite"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/run/output"
)

// InstrumentOptions configures [Instrument].
type InstrumentOptions struct {
	// Output is the path of the counting copy.
	Output string
	// Counts is the file that the copy adds to whenever it runs, unless TEMPER_PROFILE names another.
	Counts string
	// PerProcess gives each process the file COUNTS.PID.fdata. A forked child shares its parent's, and once there are
	// so many that they fill about a gigabyte, or 1,024, further processes add to those.
	PerProcess bool
	// AsBOLT treats Counts as a program that BOLT instrumented does: a relative path starts at the folder that the
	// process runs in, and another build's counts file is moved aside.
	AsBOLT bool
	// AllowUnknownGo is as in [Options].
	AllowUnknownGo bool
	Selection
}

// InstrumentSummary says what [Instrument] did.
type InstrumentSummary struct {
	Rewrite
	// Counts is the path that the copy holds, which is absolute unless AsBOLT is set.
	Counts string `json:"counts"`
}

// Instrument writes a copy of program that counts how often its blocks, edges and calls run.
func Instrument(ctx context.Context, program string, opts InstrumentOptions, progress Progress) (*InstrumentSummary, error) {
	if opts.Counts == "" {
		return nil, errors.New("no counts file is named")
	}
	to, err := opts.destination(program)
	if err != nil {
		return nil, err
	}
	_, outputs := output.Begin(ctx, program)
	defer outputs.Discard()
	if !to.PerProcess { // else no file has the path itself
		if err := outputs.Reserve(to.Path); err != nil {
			return nil, err
		}
	}
	counter, err := outputs.Add(opts.Output, output.ProgramFrom(program))
	if err != nil {
		return nil, err
	}
	in, err := openInput(ctx, program, opts.Selection, progress)
	if err != nil {
		return nil, err
	}
	defer in.Image.Close()
	if err := in.checkGoRelease(opts.AllowUnknownGo); err != nil {
		return nil, err
	}
	file, layout, err := in.countingCopy(ctx, to, progress)
	if err != nil {
		return nil, err
	}
	summary := &InstrumentSummary{in.describeRewrite(opts.Output, len(in.chosen)-in.unproved, len(file)), to.Path}
	if warning := to.Warning(layout); warning != "" {
		summary.Warnings = append(summary.Warnings, warning)
	}
	progress.start("writing")
	if err := counter.Write(file); err != nil {
		return nil, err
	}
	lost, err := in.commit(ctx, outputs)
	if err != nil {
		return nil, err
	}
	summary.Warnings = append(summary.Warnings, lost...)
	return summary, nil
}

func (o *InstrumentOptions) destination(program string) (to hook.Destination, err error) {
	to = hook.Destination{Path: o.Counts, PerProcess: o.PerProcess, Replace: o.AsBOLT}
	to.Private = output.DataFrom(program).IsPrivateAt(o.Counts)
	if !o.AsBOLT {
		to.Path, err = filepath.Abs(o.Counts)
	}
	return to, err
}

// countingCopy returns the verified file of a copy that counts the chosen functions.
func (in *input) countingCopy(ctx context.Context, to hook.Destination, progress Progress) (file []byte, layout *counts.Layout, err error) {
	file, err = in.rewriteProved(ctx, in.chosen, func(functions []*lift.Function) (file []byte, err error) {
		progress.start("adding counters")
		file, layout, err = in.addCounters(ctx, functions, to)
		return file, err
	}, progress)
	return file, layout, err
}

func (in *input) addCounters(ctx context.Context, functions []*lift.Function, to hook.Destination) ([]byte, *counts.Layout, error) {
	out, err := rewrite.Counting(ctx, in.Program, functions, filepath.Base(in.path), to)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot rewrite %s: %w", in.path, err)
	}
	in.debugWarnings = out.DebugWarnings
	return out.File, out.Counters, nil
}
