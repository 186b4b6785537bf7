package pipeline

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/rewrite/hook"
)

// Optimized is a module's new file, with all that is to be said of it once the module is closed.
type Optimized struct {
	Files   Files
	Counts  *profile.Profile
	Summary *Summary
	// Page is the module's part of the report, or nil unless the options ask for one.
	Page []byte
}

// OptimizeModule runs the stages of [Optimize] that follow the training, for one of an application's modules.
func OptimizeModule(
	ctx context.Context, t *Target, stored StoredProfiles, training *Training, opts *Options, progress Progress,
) (*Optimized, error) {
	unchecked, err := CheckGoRelease(t.Module, opts.AllowsUnknownGo())
	if err != nil {
		return nil, err
	}
	gathering, err := gatherStored(ctx, t.Module, stored, opts)
	if err != nil {
		return nil, err
	}
	defer gathering.close()
	gathered, err := gathering.finish(ctx, training, progress)
	if err != nil {
		return nil, err
	}
	rewritten, err := Rewrite(ctx, t, gathered.counts, opts.Rewriting, progress)
	if err != nil {
		return nil, err
	}
	measured, err := measure(ctx, t, gathered, rewritten)
	if err != nil {
		return nil, err
	}
	done := &Optimized{Files: rewritten.Files, Counts: gathered.counts, Summary: summarize(measured, nil, unchecked)}
	if opts.Report != "" {
		done.Page, err = renderPage(ctx, measured, done.Summary, opts, progress)
	}
	return done, err
}

// InstrumentModule returns a counting copy of a module, and what is to be said of it.
func InstrumentModule(
	ctx context.Context, t *Target, to hook.Destination, debug DebugPlan, allowUnknownGo bool, progress Progress,
) (Files, *Instrumented, error) {
	unchecked, err := CheckGoRelease(t.Module, allowUnknownGo)
	if err != nil {
		return Files{}, nil, err
	}
	counting, err := countingCopy(ctx, t, to, debug, progress)
	if err != nil {
		return Files{}, nil, err
	}
	copied := len(t.Chosen) - counting.Unproved.Functions
	totals := totalsOf(t.Module, counting.Files.Program, copied, counting.Unproved)
	warnings := slices.Concat(unchecked, warnOfCountingCopy(counting, to))
	return counting.Files, &Instrumented{totals, to.Path, warnings}, nil
}
