package pipeline

import (
	"cmp"
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/run/foreign"
)

// Optimize writes a version of the program at path whose hot code is laid out anew.
func Optimize(ctx context.Context, path string, opts *Options, progress Progress) (*Summary, error) {
	if err := opts.Validate(); err != nil {
		return nil, err
	}
	profiles, err := ExpandFolders(opts.Profiles)
	if err != nil {
		return nil, err
	}
	outputs, err := beginOutputs(ctx, path, profiles, opts)
	if err != nil {
		return nil, err
	}
	defer outputs.Discard()
	workers := parallel.NewBudget(opts.Workers)
	own, err := ownProfiles(ctx, path, opts.Profiles, opts.Matching)
	if err != nil {
		return nil, err
	}
	stored, stopReading := startReading(ctx, workers, own)
	defer stopReading()

	// Find the program's functions, and choose those that may be copied.
	module, err := Open(ctx, workers, path, progress)
	if err != nil {
		return nil, err
	}
	defer module.Close()
	if err := opts.Comparing.CheckCanTime(foreign.Arch(module.Arch)); err != nil {
		return nil, err
	}
	module.Debug = opts.Debug
	debug, err := beginDebugOutput(module, outputs.Set, outputs.program, opts.Output)
	if err != nil {
		return nil, err
	}
	defer debug.close()
	target, err := Choose(module, opts.Selection)
	if err != nil {
		return nil, err
	}
	unchecked, err := CheckGoRelease(module, opts.AllowsUnknownGo())
	if err != nil {
		return nil, err
	}

	// Find out what is hot. The stored profiles come first, so that a wrong one fails before a long training.
	gathering, err := gatherStored(ctx, module, stored, opts)
	if err != nil {
		return nil, err
	}
	defer gathering.close()
	replaced := outputs.warnOfReplacing(gathering.outlines)
	training, err := Train(ctx, target, opts.Training, progress)
	if err != nil {
		return nil, err
	}
	gathered, err := gathering.finish(ctx, training, progress)
	if err != nil {
		return nil, err
	}
	if err := outputs.writeProfile(gathered.counts); err != nil {
		return nil, err
	}

	// Rewrite and verify. The program's bytes are final from here on.
	rewritten, err := Rewrite(ctx, target, gathered.counts, opts.Rewriting.With(debug.plan), progress)
	if err != nil {
		return nil, err
	}
	if err := outputs.writeProgram(rewritten.Files.Program); err != nil {
		return nil, err
	}
	debugFile, err := debug.write(rewritten.Files)
	if err != nil {
		return nil, err
	}

	// Say what was gained: by the profile, by the clock, and on a page.
	measured, err := measure(ctx, target, gathered, rewritten)
	if err != nil {
		return nil, err
	}
	comparison, err := compareOutput(ctx, module, outputs, opts, progress)
	if err := cmp.Or(module.Image.CheckUnchanged(), err); err != nil { // a verdict on a changed file is none
		return nil, err
	}
	summary := summarize(measured, comparison, slices.Concat(unchecked, replaced))
	summary.DebugFile = debugFile
	if err := writeReport(ctx, outputs.report, measured, summary, opts, progress); err != nil {
		return nil, err
	}

	// Only now does any file appear under the name that the user gave.
	lost, err := commit(ctx, module, outputs.Set)
	if err != nil {
		return nil, err
	}
	summary.Warnings = append(summary.Warnings, lost...)
	return summary, nil
}
