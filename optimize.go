package temper

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/rewrite"
	"github.com/temper-opt/temper/internal/run/compare"
)

// Optimize writes a version of program whose hot code is laid out anew. The output has been verified, and it, the report
// and the saved profile appear together or not at all. progress may be nil.
func Optimize(ctx context.Context, program string, opts Options, progress Progress) (*Summary, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	outputs, err := opts.beginOutputs(ctx, program)
	if err != nil {
		return nil, err
	}
	defer outputs.Discard()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stored := startReading(ctx, load.Sources(opts.Profiles))
	in, err := openInput(ctx, program, opts.Selection, progress)
	if err != nil {
		return nil, err
	}
	defer in.Image.Close()
	if err := in.checkGoRelease(opts.AllowUnknownGo || len(opts.Compare.Run) > 0); err != nil {
		return nil, err
	}
	counted, quality, err := in.gatherProfile(ctx, stored, &opts, outputs, progress)
	if err != nil {
		return nil, err
	}
	made, err := in.optimized(ctx, counted, &opts, progress)
	if err != nil {
		return nil, err
	}
	if outputs.program != nil {
		if err := outputs.program.Write(made.File); err != nil {
			return nil, err
		}
	}

	analysis, err := in.analyze(ctx, made, quality)
	if err != nil {
		return nil, err
	}
	summary := in.summarize(made, analysis, cmp.Or(opts.Output, opts.Report), quality)
	if len(opts.Compare.Run) > 0 {
		timing := opts.Compare.internal(progress)
		timing.Rewritten = true
		summary.Comparison, err = compare.Programs(ctx, launchable(program, in.Image), outputs.program.Pending(), timing)
		if err != nil {
			return nil, err
		}
		summary.Warnings = append(summary.Warnings, summary.Comparison.Warnings...)
	}
	if outputs.report != nil {
		progress.start("reporting")
		page, err := in.renderReport(ctx, &opts, made, analysis, summary)
		if err != nil {
			return nil, err
		}
		if err := outputs.report.Write(page); err != nil {
			return nil, err
		}
	}
	lost, err := in.commit(ctx, outputs.Set)
	if err != nil {
		return nil, err
	}
	summary.Warnings = append(summary.Warnings, lost...)
	return summary, nil
}

// outcome is an optimized program, with what it was made from.
type outcome struct {
	*rewrite.Output
	counted *profile.Profile
}

// optimized returns a verified program with copies of the chosen functions that ran.
func (in *input) optimized(ctx context.Context, counted *profile.Profile, opts *Options, progress Progress) (made *outcome, err error) {
	records := counted.ByFunction()
	functions := slices.DeleteFunc(slices.Clone(in.chosen), func(f *lift.Function) bool { return !opts.All && records[f.Addr] == nil })
	if len(functions) == 0 {
		return nil, nothingToCopy{fmt.Errorf("none of the chosen functions of %s ran; choose others, or add --all", in.path)}
	}
	_, err = in.rewriteProved(ctx, functions, func(functions []*lift.Function) ([]byte, error) {
		progress.start("laying out")
		if made, err = in.layOut(ctx, functions, counted, opts); err != nil {
			return nil, err
		}
		return made.File, nil
	}, progress)
	return made, err
}

func (in *input) layOut(ctx context.Context, functions []*lift.Function, counted *profile.Profile, opts *Options) (*outcome, error) {
	out, err := rewrite.Optimized(ctx, in.GraphCache, functions, counted, rewrite.Options{
		Inference: opts.Inference, ZeroCount: opts.ZeroCount, Blocks: opts.Blocks, Clustering: opts.Clustering,
		Functions: opts.Functions, ColdBlocks: opts.ColdBlocks, NoInline: opts.NoInline, Seed: opts.Seed,
	})
	if err != nil {
		return nil, fmt.Errorf("cannot rewrite %s: %w", in.path, err)
	}
	in.debugWarnings = out.DebugWarnings
	return &outcome{out, counted}, nil
}
