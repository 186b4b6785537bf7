package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/compare"
	"github.com/temper-opt/temper/internal/run/foreign"
	"github.com/temper-opt/temper/internal/run/launch"
)

// Options configures [Optimize].
type Options struct {
	*pipeline.Options
	Modules   Modules
	Container Container
}

// Summary says what [Optimize] did.
type Summary struct {
	// Modules has those that were hot, the hottest first.
	Modules    []Module
	Comparison *compare.Result // nil unless one was asked for
	// Warnings has those of the whole application. Each module's summary has its own.
	Warnings []pipeline.Warning
	// Digest and Platform are the output's, if that is an image.
	Digest, Platform string
}

// Module says what became of one module. It has either a summary or a refusal.
type Module struct {
	Path    string
	Share   float64
	Summary *pipeline.Summary
	// Refusal reads as the rest of a sentence that starts with the path.
	Refusal error
}

// Optimize writes a version of an application in which each hot module is optimized, unless it has to be refused.
func Optimize(ctx context.Context, name string, opts Options, progress pipeline.Progress) (*Summary, error) {
	if err := errors.Join(opts.Validate(), opts.Modules.Validate()); err != nil {
		return nil, err
	}
	if err := checkDebugOptions(name, opts.Debug); err != nil {
		return nil, err
	}
	if profiled := opts.Matching.ProfiledBinary; profiled != "" && kindOf(profiled) != aFolder {
		return nil, fmt.Errorf("%s is no folder, and an application's profiled files must be in one", profiled)
	}
	opts.Container.output = opts.Output
	if kindOf(name) == theSystem && !opts.HasProfile() {
		return nil, pipeline.ErrNoProfile // the system cannot list its modules, so as to take them all
	}
	var summary *Summary
	left, err := inScratch(func(scratch *launch.Scratch) error {
		a, err := open(ctx, name, opts.Container, scratch, progress)
		if err != nil {
			return err
		}
		o := &optimizer{name: name, opts: opts}
		o.workshop = workshop{
			app: a, scratch: scratch, workers: parallel.NewBudget(opts.Workers),
			selection: opts.Selection, progress: progress,
			debug: debugCarrier{opts: opts.Debug, app: a, name: name, output: opts.Output},
		}
		summary, err = o.optimize(ctx)
		return afterCommands(err, a)
	})
	if err != nil {
		return nil, err
	}
	summary.Warnings = append(summary.Warnings, left...)
	return summary, nil
}

type optimizer struct {
	workshop
	name  string
	opts  Options
	stage *stage // nil if no command is to run

	warnings []pipeline.Warning
}

func (o *optimizer) optimize(ctx context.Context) (*Summary, error) {
	// What can be wrong with the outputs, the profiles or the kernel shows before any long work.
	if _, err := beginOutputs(ctx, o.app, o.opts.Options, nil); err != nil {
		return nil, err
	}
	stored, err := surveyProfiles(ctx, o.app, o.name, o.opts.Profiles)
	if err != nil {
		return nil, err
	}
	if u, isImage := o.app.(*unpacked); isImage {
		if err := o.opts.Comparing.CheckCanTime(foreign.Arch(u.Arch())); err != nil {
			return nil, err
		}
	}
	if o.opts.Trains() || o.opts.Compares() {
		o.stage, err = newStage(o.app, o.scratch)
		if err != nil {
			return nil, err
		}
	}

	hot, err := o.findHot(ctx, stored)
	if err != nil {
		return nil, err
	}

	// Rewrite and verify each. The bytes are final from here on.
	modules, made, err := o.rewriteEach(ctx, hot, stored)
	if err != nil {
		return nil, err
	}
	o.warnOfPlaces(hot)
	comparison, err := o.compare(ctx, made)
	if err != nil {
		return nil, err
	}
	if o.stage != nil {
		o.warn(pipeline.PlainWarnings(o.stage.warnings()...)...)
	}

	// Only now does anything appear under the names that the user gave.
	o.progress.Start("writing")
	summary := &Summary{Modules: modules, Comparison: comparison, Warnings: o.warnings}
	lost, err := o.writeOutputs(ctx, summary, made)
	if err != nil {
		return nil, err
	}
	summary.Digest, summary.Platform = writtenImage(o.app)
	summary.Warnings = append(summary.Warnings, pipeline.PlainWarnings(lost...)...)
	return summary, nil
}

// findHot returns the hot modules, the hottest first. With training, one run finds them and a second counts them all.
func (o *optimizer) findHot(ctx context.Context, stored *storedProfiles) (candidates, error) {
	if !o.opts.Trains() {
		return o.chooseModules(nil, stored)
	}
	first, err := o.exercise(ctx, nil)
	if err != nil {
		return nil, err
	}
	if emulator := first.Census.Emulator(); emulator != nil && kindOf(o.name) == theSystem {
		o.warn(pipeline.WarnOfEmulator(emulator.Path))
	}
	hot, err := o.chooseModules(first, stored)
	if err != nil {
		return nil, err
	}
	return o.count(ctx, hot, first)
}

// warn adds the warnings that have not been given yet.
func (o *optimizer) warn(warnings ...pipeline.Warning) {
	for _, w := range warnings {
		if !slices.Contains(o.warnings, w) {
			o.warnings = append(o.warnings, w)
		}
	}
}

// warnOfPlaces says which of a folder's modules the output will not load wherever it is put.
func (o *optimizer) warnOfPlaces(hot candidates) {
	const worthSaying = 0.1
	for _, c := range hot {
		if is[*OutsideError](c.refusal) && c.share >= worthSaying {
			text := fmt.Sprintf("%s takes %.0f%% of the time, but %v", c.path, 100*c.share, c.refusal)
			o.warn(pipeline.Warning{Cause: pipeline.HotModuleOutside, Text: text})
		}
	}
	pinned := slices.DeleteFunc(hot.taken(), func(c *candidate) bool { return c.onlyAt == "" })
	if len(pinned) == len(hot.taken()) && o.opts.Trains() && !o.opts.Training.NamesProgram() {
		const format = "the commands name %s by its own path, so they do not show whether the output works " +
			"anywhere else; write {} in its place"
		o.warn(pipeline.Warning{Text: fmt.Sprintf(format, o.name)})
		return
	}
	for _, c := range pinned {
		const format = "%s is loaded by its full path, so the output uses its own only when it is put at %s"
		o.warn(pipeline.Warning{Cause: pipeline.HotModuleOutside, Text: fmt.Sprintf(format, c.path, c.onlyAt)})
	}
}

// compare times the application with what was made against itself. It returns nil unless asked to.
func (o *optimizer) compare(ctx context.Context, made []product) (*compare.Result, error) {
	if !o.opts.Compares() {
		return nil, nil
	}
	replaced := replacementsOf(made)
	baseline := variant{ShownName(o.name), o.app, originalsOf(replaced)}
	other := variant{o.opts.Output, o.app, replaced}
	result, err := compareVariants(ctx, o.stage, baseline, other, o.opts.Comparing, o.progress)
	if err != nil {
		return nil, err
	}
	o.warn(pipeline.PlainWarnings(result.Warnings...)...)
	return result, o.opts.Comparing.Admit(o.opts.Output, result)
}
