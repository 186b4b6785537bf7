package boltcli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/layout"
)

// defaultCounts is where BOLT's users look for the profile, whatever TMPDIR says.
const defaultCounts = "/tmp/prof.fdata"

// rewrite is the work of llvm-bolt, which writes a program even if it has nothing to improve.
func (j *job) rewrite(ctx context.Context) error {
	allow, err := j.allowedFunctions()
	switch {
	case err != nil:
	case j.on("instrument"):
		err = j.instrument(ctx, temper.Selection{Allow: allow})
	case len(j.profiles()) == 0:
		err = j.copyUnchanged("there is no -data to say which code is hot")
	default:
		err = j.optimize(ctx, temper.Selection{Allow: allow})
	}
	if idle, ok := errors.AsType[*gather.IdleError](err); ok && j.text("w") == "" {
		err = j.copyUnchanged(idle.Problem())
	}
	if choiceLeavesNothing(err) {
		err = j.copyUnchanged("the choice of functions leaves none to work on")
		if err == nil {
			_, err = j.convert(ctx, "temper", "w")
		}
	}
	if err != nil {
		return err
	}
	_, err = j.convert(ctx, "symbol-order", "generate-function-order")
	return err
}

// choiceLeavesNothing is false for a program that has no function which is safe to copy. That is a failure.
func choiceLeavesNothing(err error) bool {
	nothing, ok := errors.AsType[*pipeline.NothingToCopyError](err)
	return ok && nothing.Why != pipeline.NoneEligible
}

func (j *job) instrument(ctx context.Context, selection temper.Selection) error {
	opts := temper.InstrumentOptions{
		Output:             j.outputPath("o"),
		Counts:             cmp.Or(j.text("instrumentation-file"), defaultCounts),
		PerProcess:         j.on("instrumentation-file-append-pid"),
		RelativeCounts:     true,
		DisplaceOtherBuild: true,
		Selection:          selection,
		DebugFiles:         j.debugFiles(),
		Workers:            j.workers(),
	}
	summary, err := temper.Instrument(ctx, j.inputs[0], opts, j.Progress)
	if err != nil {
		return err
	}
	j.warn(advisedWarnings(summary.Warnings)...)
	j.Text = "Wrote and verified " + j.text("o") + ", which counts into " + summary.Counts
	if opts.PerProcess {
		j.Text += ".PID.fdata"
	}
	j.mentionDebugFile(summary.DebugFile)
	return nil
}

func (j *job) optimize(ctx context.Context, selection temper.Selection) error {
	opts := j.options()
	opts.Output, opts.Selection = j.outputPath("o"), selection
	summary, err := temper.Optimize(ctx, j.inputs[0], opts, j.Progress)
	if err != nil {
		return err
	}
	j.warn(advisedWarnings(summary.Warnings)...)
	summary.Output = j.text("o")
	j.Text = "Wrote and verified " + summary.Output
	j.mentionDebugFile(summary.DebugFile)
	if j.on("dyno-stats") || j.on("dyno-stats-all") {
		j.Text = j.Describe(summary)
	}
	return nil
}

func (j *job) mentionDebugFile(path string) {
	if path != "" {
		j.Text += "; its debug file is " + path
	}
}

func (c *Command) options() temper.Options {
	opts := temper.Options{
		Profiles:      c.profiles(),
		SaveProfile:   c.outputPath("w"),
		MinMatch:      c.minMatch(),
		IgnoreBuildID: c.on("ignore-build-id"),
		NoInline:      c.on("no-inline") || c.find("skip-inline") != nil,
		NoPromote:     slices.Contains([]string{"none", "jump-tables"}, c.text("indirect-call-promotion")),
		PadBranches:   c.on("x86-branches-within-32B-boundaries"),
		Seed:          c.number("bolt-seed"),
		DebugFiles:    c.debugFiles(),
		Workers:       c.workers(),
	}
	if order := c.text("reorder-blocks"); order != "cache+" {
		opts.Blocks = layout.BlockOrder(order)
	}
	switch order := layout.FunctionOrder(c.text("reorder-functions")); order {
	case layout.FunctionsNone, layout.FunctionsExecCount, layout.FunctionsHFSort, layout.FunctionsPettisHansen:
		opts.Functions = order
	}
	if c.on("min-branch-clusters") {
		opts.Clustering = layout.ClusteringMinBranch
	}
	return opts
}

// debugFiles carries a separate debug file only on request, since a script that was written for BOLT expects one file.
func (c *Command) debugFiles() temper.DebugFiles {
	return temper.DebugFiles{Ignore: !c.on("update-debug-sections")}
}

func (c *Command) minMatch() float64 {
	if c.find("stale-threshold") == nil {
		return 0
	}
	return cmp.Or(float64(100-c.number("stale-threshold"))/100, -1)
}

func (j *job) copyUnchanged(reason string) error {
	img, err := elfimage.Open(j.inputs[0]) // which refuses what is no program
	if err != nil {
		return err
	}
	defer img.Close()
	j.warn(reason + ", so the output is an unchanged copy")
	j.Text = "Wrote " + j.text("o")
	return j.files["o"].Write(img.Data)
}
