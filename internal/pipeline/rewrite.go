package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/base/prose"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/rewrite"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/link"
	"github.com/temper-opt/temper/internal/verify"
)

// RewriteOptions configures [Rewrite].
type RewriteOptions struct {
	// All copies every chosen function, and not only those that ran.
	All bool
	// MaxGrowth is the share of its size by which the file may grow. Zero copies what is worth its bytes.
	MaxGrowth float64
	Layout    rewrite.Options
	Debug     DebugPlan
}

// With returns the options with a plan for the debug information of one module.
func (o RewriteOptions) With(debug DebugPlan) RewriteOptions {
	o.Debug = debug
	return o
}

// Rewritten is a file, still in memory, that the checker has passed.
type Rewritten struct {
	*rewrite.Output
	Unproved Unproved
	// Files has that file as it is written, with its debug file.
	Files Files
}

// Unproved describes the functions that stay as they were because the checker could not prove their copies, or
// because no jump would reach those.
type Unproved struct {
	Functions int
	Warnings  []Warning
}

func (u Unproved) plus(other Unproved) Unproved {
	return Unproved{u.Functions + other.Functions, slices.Concat(u.Warnings, other.Warnings)}
}

// Rewrite returns a verified version of one module, with the functions that ran laid out as a profile suggests.
func Rewrite(
	ctx context.Context, t *Target, counts *profile.Profile, opts RewriteOptions, progress Progress,
) (*Rewritten, error) {
	functions := t.Chosen
	if !opts.All {
		records := counts.ByFunction()
		isIdle := func(f *lift.Function) bool { return records[f.Addr] == nil }
		functions = slices.DeleteFunc(slices.Clone(functions), isIdle)
	}
	if len(functions) == 0 {
		return nil, &NothingToCopyError{Path: t.Path, Why: NoneRan}
	}
	layout := opts.Layout
	layout.Select.Every = opts.All || len(t.Selection.Only) > 0 && opts.MaxGrowth == 0
	layout.Debug = opts.Debug.Debug
	layout.Debug.KeepsSize = opts.MaxGrowth > 0 // or the padding would take the place of copies
	layOut := func(functions []*lift.Function) (*rewrite.Output, error) {
		progress.Start("laying out")
		return withinGrowth(len(t.Image.Data), opts.MaxGrowth, func(budget uint64) (*rewrite.Output, error) {
			layout.Select.Budget = budget
			return rewrite.Optimized(ctx, t.GraphCache, functions, counts, layout)
		})
	}
	rewritten, err := buildVerified(ctx, t.Module, functions, layOut, progress)
	if err != nil {
		return nil, err
	}
	rewritten.Files, err = opts.Debug.finish(ctx, rewritten.Output, progress)
	return rewritten, err
}

// countingCopy returns a verified version of a module that counts the chosen functions.
func countingCopy(
	ctx context.Context, t *Target, to hook.Destination, debug DebugPlan, progress Progress,
) (*Rewritten, error) {
	addCounters := func(functions []*lift.Function) (*rewrite.Output, error) {
		progress.Start("adding counters")
		return rewrite.Counting(ctx, t.Program, functions, t.Label, to, debug.Debug)
	}
	counting, err := buildVerified(ctx, t.Module, t.Chosen, addCounters, progress)
	if err != nil {
		return nil, err
	}
	counting.Files, err = debug.finish(ctx, counting.Output, progress)
	return counting, err
}

// builder makes a file that has copies of some functions.
type builder func([]*lift.Function) (*rewrite.Output, error)

// buildVerified returns the file that build makes of the functions, once the checker has passed it.
// Where the checker cannot prove a copy, that function is left alone and the file is made again.
func buildVerified(
	ctx context.Context, m *Module, functions []*lift.Function, build builder, progress Progress,
) (*Rewritten, error) {
	// Each attempt drops all that fail one check, and there are only a few checks.
	const maxAttempts = 8
	var unproved Unproved
	for attempt := 1; ; attempt++ {
		built, err := build(functions)
		if rest, dropped := dropDistant(m, functions, err); len(rest) > 0 && dropped.Functions > 0 {
			functions = rest
			unproved = unproved.plus(dropped)
			continue
		}
		if err != nil {
			return nil, unlessCanceled(ctx, &RewriteError{m.Path, err})
		}
		progress.Start("verifying")
		err = verifyBuilt(ctx, m, built.File)
		if err == nil {
			return &Rewritten{Output: built, Unproved: unproved}, nil
		}
		rest, dropped := dropUnproved(m, functions, err)
		if dropped.Functions == 0 || len(rest) == 0 || attempt >= maxAttempts {
			return nil, unlessCanceled(ctx, &VerificationError{Program: m.Path, Err: err})
		}
		functions = rest
		unproved = unproved.plus(dropped)
	}
}

// dropUnproved returns the functions that the checker's error does not name, and describes the others.
func dropUnproved(m *Module, functions []*lift.Function, err error) (rest []*lift.Function, dropped Unproved) {
	violation, ok := errors.AsType[*verify.Violation](err)
	if !ok {
		return functions, Unproved{}
	}
	var named []*lift.Function
	for _, addr := range violation.Functions {
		named = append(named, m.FunctionAt(addr))
	}
	rest, names := without(m, functions, named)
	const format = "the checker could not prove the copy of %s, so that code stays as it was (%v)"
	warning := Warning{UnprovedCopy, fmt.Sprintf(format, prose.FirstFew(names, 3), violation)}
	return rest, Unproved{len(names), []Warning{warning}}
}

// dropDistant is dropUnproved for an error that says that some copies lie out of a jump's reach.
func dropDistant(m *Module, functions []*lift.Function, err error) (rest []*lift.Function, dropped Unproved) {
	distant, ok := errors.AsType[*link.OutOfReachError](err)
	if !ok {
		return functions, Unproved{}
	}
	rest, names := without(m, functions, distant.Functions)
	const format = "no jump would reach the copy of %s, so that code stays as it was"
	warning := Warning{DistantCopy, fmt.Sprintf(format, prose.FirstFew(names, 3))}
	return rest, Unproved{len(names), []Warning{warning}}
}

// without returns the functions that are not to be dropped, and the names of the others.
func without(m *Module, functions, dropped []*lift.Function) (rest []*lift.Function, names []string) {
	isDropped := map[*lift.Function]bool{}
	for _, f := range dropped {
		isDropped[f] = true
	}
	for _, f := range functions {
		if isDropped[f] {
			names = append(names, m.Name(f))
		} else {
			rest = append(rest, f)
		}
	}
	return rest, names
}
