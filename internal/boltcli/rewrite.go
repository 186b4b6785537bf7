package boltcli

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/internal/elfimage"
	"github.com/temper-opt/temper/layout"
)

// defaultCounts is where BOLT's users look for the profile, whatever TMPDIR says.
const defaultCounts = "/tmp/prof.fdata"

// nothingToCopy is an error that says that the chosen functions leave no work.
type nothingToCopy interface {
	error
	NothingToCopy()
}

// rewrite is the work of llvm-bolt, which writes a program even if it has nothing to improve.
func (j *job) rewrite(ctx context.Context) error {
	allow, allowErr := j.allowedFunctions()
	output, err := j.output()
	switch err = cmp.Or(allowErr, err); {
	case err != nil:
	case j.on("instrument"):
		err = j.instrument(ctx, output, temper.Selection{Allow: allow})
	case len(j.profiles()) == 0:
		err = j.copyUnchanged(output, "there is no -data to say which code is hot")
	default:
		err = j.optimize(ctx, output, temper.Selection{Allow: allow})
	}
	if _, ok := errors.AsType[nothingToCopy](err); ok {
		err = j.copyUnchanged(output, "the choice of functions leaves none to work on")
		if path := j.text("w"); err == nil && path != "" {
			_, err = j.convert(ctx, "temper", path)
		}
	}
	if path := j.text("generate-function-order"); err == nil && path != "" {
		_, err = j.convert(ctx, "symbol-order", path)
	}
	return err
}

func (j *job) instrument(ctx context.Context, output string, selection temper.Selection) error {
	opts := temper.InstrumentOptions{
		Output: output, Counts: cmp.Or(j.text("instrumentation-file"), defaultCounts),
		PerProcess: j.on("instrumentation-file-append-pid"), AsBOLT: true, Selection: selection,
	}
	summary, err := temper.Instrument(ctx, j.inputs[0], opts, j.Progress)
	if err != nil {
		return err
	}
	j.warn(summary.Warnings...)
	if j.Text = "Wrote and verified " + j.text("o") + ", which counts into " + summary.Counts; opts.PerProcess {
		j.Text += ".PID.fdata"
	}
	return nil
}

func (j *job) optimize(ctx context.Context, output string, selection temper.Selection) error {
	opts := j.options()
	opts.Output, opts.Selection = output, selection
	summary, err := temper.Optimize(ctx, j.inputs[0], opts, j.Progress)
	if err != nil {
		return err
	}
	j.warn(summary.Warnings...)
	summary.Output = j.text("o")
	if j.Text = "Wrote and verified " + summary.Output; j.on("dyno-stats") || j.on("dyno-stats-all") {
		j.Text = j.Describe(summary)
	}
	return nil
}

func (c *Command) options() temper.Options {
	opts := temper.Options{Profiles: c.profiles(), SaveProfile: c.text("w"), MinMatch: c.minMatch(), Seed: c.number("bolt-seed")}
	if order := c.text("reorder-blocks"); order != "cache+" {
		opts.Blocks = layout.BlockOrder(order)
	}
	switch order := layout.FunctionOrder(c.text("reorder-functions")); order {
	case layout.FunctionsNone, layout.FunctionsExecCount, layout.FunctionsHFSort, layout.FunctionsPettisHansen:
		opts.Functions = order
	}
	opts.IgnoreBuildID = c.on("ignore-build-id")
	opts.NoInline = c.on("no-inline") || c.find("skip-inline") != nil
	if c.on("min-branch-clusters") {
		opts.Clustering = layout.ClusteringMinBranch
	}
	return opts
}

func (c *Command) minMatch() float64 {
	if c.find("stale-threshold") == nil {
		return 0
	}
	return cmp.Or(float64(100-c.number("stale-threshold"))/100, -1)
}

func (j *job) copyUnchanged(output, reason string) error {
	program := j.inputs[0]
	img, err := elfimage.Open(program) // to refuse what is no program
	if err != nil {
		return err
	}
	img.Close()
	info, err := os.Stat(program)
	if err != nil {
		return err
	}
	j.warn(reason + ", so the output is an unchanged copy")
	j.Text = "Wrote " + j.text("o")
	return writeFile(output, info.Mode().Perm(), contentOf(program))
}
