package temper

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/debuginfo"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/arrange"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/run/compare"
	"github.com/temper-opt/temper/layout"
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
		if err := outputs.program.Write(made.file); err != nil {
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

// outcome is an optimized program, with what it was made from. The slices are in the same order.
type outcome struct {
	counted  *profile.Profile
	plans    []emit.Plan
	counts   []*attach.Counts
	copies   []*emit.Copy
	file     []byte
	warnings []string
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
		return made.file, nil
	}, progress)
	return made, err
}

func (in *input) layOut(ctx context.Context, functions []*lift.Function, counted *profile.Profile, opts *Options) (*outcome, error) {
	graphs, err := in.Take(ctx, functions)
	if err != nil {
		return nil, err
	}
	plans, counts, warnings, err := planCopies(ctx, graphs, counted.ByFunction(), arrange.Negligible(counted), opts)
	if err != nil {
		return nil, err
	}
	arrange.Refine(plans, counts, opts.ColdBlocks, !opts.NoInline && !debuginfo.Has(in.Image))
	copies, err := emit.Assemble(ctx, in.Program, plans)
	if err != nil {
		return nil, err
	}
	ordered, err := arrange.Functions(plans, counts, copies, layout.FunctionOptions{Order: opts.Functions})
	if err != nil {
		return nil, err
	}
	file, err := in.build(ctx, elfimage.NewWriter(in.Image, in.Referenced), ordered, nil)
	if err != nil {
		return nil, err
	}
	return &outcome{counted, plans, counts, copies, file, warnings}, nil
}

// planCopies takes each graph through attach, infer and layout. A function that did not run has nil counts.
func planCopies(
	ctx context.Context, graphs []*lift.Graph, records map[uint64][]*profile.Function, negligible uint64, opts *Options,
) (plans []emit.Plan, counts []*attach.Counts, warnings []string, err error) {
	plans, counts = make([]emit.Plan, len(graphs)), make([]*attach.Counts, len(graphs))
	order := layout.BlockOptions{Order: opts.Blocks, Clustering: opts.Clustering, Seed: opts.Seed, Negligible: negligible}
	var tooLarge atomic.Int64
	err = parallel.Each(ctx, len(graphs), func() func(int) error {
		return func(i int) (err error) {
			g := graphs[i]
			if counts[i] = attach.SameBuild(g, records[g.Function.Addr]); counts[i] != nil {
				if err := arrange.Infer(g, counts[i], opts.Inference); err != nil {
					return fmt.Errorf("the function at %#x: %w", g.Function.Addr, err)
				}
			}
			var used layout.BlockOrder
			if plans[i], used, err = arrange.Blocks(g, counts[i], order, opts.ZeroCount); used != order.Order {
				tooLarge.Add(1)
			}
			return err
		}
	})
	if n := tooLarge.Load(); n > 0 {
		warnings = []string{fmt.Sprintf("ext-tsp stands in for optimal in %d of the functions, which have more than %d hot blocks", n, layout.MaxOptimalBlocks)}
	}
	return plans, counts, warnings, err
}
