package temper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/arrange"
	"github.com/temper-opt/temper/internal/attach"
	"github.com/temper-opt/temper/internal/compare"
	"github.com/temper-opt/temper/internal/debuginfo"
	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/internal/emit"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/parallel"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/load"
	"github.com/temper-opt/temper/layout"
)

// Options configures [Optimize]. It needs Output or Report, and at least one of Train, Profiles and All.
type Options struct {
	// Output is the path of the optimized program.
	Output string
	// Report is the path of an HTML page that shows what was done. With no Output, only the page is written.
	Report string

	// Train holds shell commands that exercise the program, for which {} stands.
	Train []string
	// TrainIgnoreStatus lets them fail, as test suites and killed servers do.
	TrainIgnoreStatus bool
	// TrainOutput gets what they print. If it is nil, only the end of a failure's is shown, in the error.
	TrainOutput io.Writer
	// Profiles holds the paths or URLs of existing profiles, in any formats. They and the counts of Train add up.
	Profiles []string
	// ProfiledBinary is the file that they were taken on, if that was rewritten from the program or has its symbols.
	// By default it is looked for at the path that a profile records.
	ProfiledBinary string
	// IgnoreBuildID takes a recording of a file with the program's name to be of the program, whatever its build id.
	IgnoreBuildID bool
	// MinMatch is the least share of a profile that must match the program. Zero means 0.3, and a negative one accepts any.
	MinMatch float64
	// SaveProfile is where to keep that sum, if anywhere.
	SaveProfile string

	// Inference repairs the counts. With no costs, it takes those that suit the kind of profile.
	Inference infer.Options
	// ZeroCount says how a zero is read that is not exact. An exact one is always cold.
	ZeroCount freq.ZeroCount

	Blocks     layout.BlockOrder
	Clustering layout.Clustering
	Functions  layout.FunctionOrder
	ColdBlocks ColdBlocks
	// NoInline keeps every call, so that breakpoints, probes and crash reports see each function. DWARF implies it.
	NoInline bool
	// Seed drives the random orders.
	Seed uint64
	// All copies every eligible function, whether it ran or not.
	All bool
	Selection

	// Compare, if it has commands, times the result against the original before it is written,
	// and makes it an error if they behave differently.
	Compare CompareOptions
}

// ColdBlocks says what becomes of the blocks that never ran, in the functions that did.
type ColdBlocks = arrange.ColdBlocks

// The choices. The empty one is ColdAuto.
const (
	// ColdAuto leaves them in Go code, and where counters or branch records show more than 1 MiB of them.
	ColdAuto = arrange.ColdAuto
	// ColdCopy copies them too, which is a little faster on input unlike the training's.
	ColdCopy = arrange.ColdCopy
	// ColdLeave leaves them in the original unless they lead to a hot loop, which makes the file smaller.
	ColdLeave = arrange.ColdLeave
)

// Validate reports options that cannot work with any program.
func (o *Options) Validate() error {
	if len(o.Train)+len(o.Profiles) == 0 {
		if !o.All {
			return errors.New("nothing says which code is hot; give --train or --profile")
		}
		if o.SaveProfile != "" {
			return errors.New("there is no profile to save; give --train or --profile")
		}
	}
	if !(o.MinMatch <= 1) {
		return errors.New("--min-match must be between 0 and 100%")
	}
	if !slices.Contains([]ColdBlocks{"", ColdAuto, ColdCopy, ColdLeave}, o.ColdBlocks) {
		return fmt.Errorf("cold blocks cannot be %q; choose from auto, copy, leave", o.ColdBlocks)
	}
	if len(o.Compare.Run) > 0 {
		if o.Output == "" && o.Report != "" {
			return errors.New("a comparison needs an output program")
		}
		if err := o.Compare.internal(nil).Validate(); err != nil {
			return err
		}
	}
	// The graph packages know their own names.
	g := &cfg.Graph{Blocks: make([]cfg.Block, 1)}
	_, coldErr := freq.Cold(g, freq.ColdOptions{ZeroCount: o.ZeroCount})
	_, blocksErr := layout.Blocks(g, layout.BlockOptions{Order: o.Blocks, Clustering: o.Clustering})
	_, functionsErr := layout.Functions(&layout.CallGraph{}, layout.FunctionOptions{Order: o.Functions})
	return cmp.Or(infer.Counts(g, o.Inference), coldErr, blocksErr, functionsErr)
}

// Optimize writes a version of program whose hot code is laid out anew. The output has been verified,
// and appears whole or not at all. progress may be nil.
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
	counted, quality, err := in.gatherProfile(ctx, stored, &opts, outputs, progress)
	if err != nil {
		return nil, err
	}

	progress.start("laying out")
	records := counted.ByFunction()
	functions := slices.DeleteFunc(in.chosen, func(f *lift.Function) bool { return !opts.All && records[f.Addr] == nil })
	if len(functions) == 0 {
		return nil, nothingToCopy{fmt.Errorf("none of the chosen functions of %s ran; choose others, or add --all", program)}
	}
	graphs, err := in.Take(ctx, functions)
	if err != nil {
		return nil, err
	}
	plans, counts, warnings, err := planCopies(ctx, graphs, records, arrange.Negligible(counted), &opts)
	if err != nil {
		return nil, err
	}
	arrange.Refine(plans, counts, opts.ColdBlocks, !opts.NoInline && !debuginfo.Has(in.Image))
	copies, err := emit.Assemble(ctx, in.Program, plans)
	if err != nil {
		return nil, err
	}
	summary := summarize(counted, plans, copies, in.Image.End())
	copies, err = arrange.Functions(plans, counts, copies, layout.FunctionOptions{Order: opts.Functions})
	if err != nil {
		return nil, err
	}
	file, err := in.build(ctx, elfimage.NewWriter(in.Image, in.Referenced), copies, nil)
	if err != nil {
		return nil, err
	}
	summary.Rewrite = in.describeRewrite(cmp.Or(opts.Output, opts.Report), len(functions), len(file))
	summary.Profile, summary.Warnings = quality, slices.Concat(summary.Warnings, profileWarnings(quality), warnings)

	progress.start("verifying")
	if err := in.verify(ctx, file); err != nil {
		return nil, err
	}
	if outputs.program != nil {
		if err := outputs.program.Write(file); err != nil {
			return nil, err
		}
	}
	if len(opts.Compare.Run) > 0 {
		summary.Comparison, err = compare.Programs(ctx, launchable(program, in.Image), outputs.program.Pending(), opts.Compare.internal(progress))
		if err != nil {
			return nil, err
		}
	}
	if outputs.report != nil {
		page, err := in.renderReport(ctx, &opts, outcome{summary, counted, graphs, counts, copies, file}, progress)
		if err != nil {
			return nil, err
		}
		if err := outputs.report.Write(page); err != nil {
			return nil, err
		}
	}
	lost, err := outputs.Commit(ctx)
	if err != nil {
		return nil, err
	}
	summary.Warnings = append(summary.Warnings, lost...)
	return summary, nil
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
