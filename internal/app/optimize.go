package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/run/compare"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/workload"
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
	// Digest is the output's, if that is an image.
	Digest string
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
	opts.Container.output = opts.Output
	var summary *Summary
	left, err := inScratch(func(scratch *launch.Scratch) error {
		a, err := open(ctx, name, opts.Container, scratch, progress)
		if err != nil {
			return err
		}
		o := &optimizer{name: name, app: a, opts: opts}
		o.workshop = workshop{
			scratch: scratch, workers: parallel.NewBudget(opts.Workers), selection: opts.Selection, progress: progress,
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
	app   application
	opts  Options
	stage *stage // nil if no command is to run

	// mapped has every module that the training loaded, hot or not.
	mapped   []module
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
	if o.opts.Trains() || o.opts.Compares() {
		o.stage, err = newStage(o.app, o.scratch)
		if err != nil {
			return nil, err
		}
	}

	// One run finds the hot modules, and a second counts them all.
	hot, firstRun, err := o.chooseModules(ctx, stored)
	if err != nil {
		return nil, err
	}
	var training map[string]*counted
	if o.opts.Trains() {
		training, err = o.count(ctx, hot, firstRun)
		if err != nil {
			return nil, err
		}
	}

	// Rewrite and verify each. The bytes are final from here on.
	modules, made, err := o.rewriteEach(ctx, hot, stored, training)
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
	summary.Digest = digestOf(o.app)
	summary.Warnings = append(summary.Warnings, pipeline.PlainWarnings(lost...)...)
	return summary, nil
}

// warn adds the warnings that have not been given yet.
func (o *optimizer) warn(warnings ...pipeline.Warning) {
	for _, w := range warnings {
		if !slices.Contains(o.warnings, w) {
			o.warnings = append(o.warnings, w)
		}
	}
}

// chooseModules returns the hot modules, the hottest first, and the turn that showed them if there is training.
func (o *optimizer) chooseModules(
	ctx context.Context, stored *storedProfiles,
) (hot candidates, _ *workload.Turn, err error) {
	var turn *workload.Turn
	if o.opts.Trains() {
		hot, turn, err = o.findHot(ctx)
		if err != nil {
			return nil, nil, err
		}
	}
	others := stored.hot()
	if !o.opts.HasProfile() {
		others = everyModule(o.app)
	}
	for _, c := range others {
		o.mapped = append(o.mapped, c.module)
		if hot.at(c.path) == nil {
			hot = append(hot, c)
		}
	}
	for _, c := range hot.taken() {
		if !o.opts.Modules.allows(c.module) {
			c.refusal = errNotSelected
		}
	}
	hot.sortByShare()
	return hot, turn, o.opts.Modules.checkPatterns(slices.Concat(o.mapped, o.app.modules()))
}

func everyModule(a application) (all candidates) {
	for _, m := range a.modules() {
		all = append(all, &candidate{sighting: sighting{module: m}})
	}
	return all
}

// A product is what was made of a module, in temporary files.
type product struct {
	replacement
	counts string // empty unless the profile is to be saved
	page   string // empty unless there is to be a report
}

func replacementsOf(made []product) (replaced []replacement) {
	for _, p := range made {
		replaced = append(replaced, p.replacement)
	}
	return replaced
}

func (o *optimizer) rewriteEach(
	ctx context.Context, hot candidates, stored *storedProfiles, counted map[string]*counted,
) (modules []Module, made []product, err error) {
	nothing := &NothingToReplaceError{Application: ShownName(o.name)}
	for _, c := range hot {
		var summary *pipeline.Summary
		rewrite := func(t *pipeline.Target, progress pipeline.Progress) error {
			training, err := trainingOf(ctx, t, c, counted[c.path])
			if err != nil {
				return err
			}
			done, err := pipeline.OptimizeModule(ctx, t, stored.of(ctx, c.module), training, o.optionsFor(c), progress)
			if err != nil {
				return err
			}
			summary = done.Summary
			kept, err := o.keepProduct(c.module, done)
			made = append(made, kept)
			return err
		}
		if c.refusal == nil {
			c.refusal, err = o.workOn(ctx, c.module, rewrite)
			if err != nil {
				return nil, nil, err
			}
		}
		if c.refusal != nil && c.share == 0 && o.opts.HasProfile() && len(hot) > 1 && errors.Is(c.refusal, errIdle) {
			continue // it was only taken along because the run was too short to tell
		}
		modules = append(modules, Module{c.path, c.share, summary, c.refusal})
		if c.refusal != nil {
			nothing.Refused = append(nothing.Refused, Refusal{c.path, c.refusal})
		}
	}
	if len(made) == 0 {
		return nil, nil, nothing
	}
	return modules, made, o.checkSelection()
}

// optionsFor returns the options of one module.
func (o *optimizer) optionsFor(c *candidate) *pipeline.Options {
	opts := *o.opts.Options
	_, opts.Rewriting.Layout.Stamp = o.app.(*system)
	if profiled := opts.Matching.ProfiledBinary; profiled != "" {
		opts.Matching.ProfiledBinary = filepath.Join(profiled, c.path)
		if _, err := os.Stat(opts.Matching.ProfiledBinary); err != nil {
			opts.Matching.ProfiledBinary = ""
		}
	}
	return &opts
}

func (o *optimizer) keepProduct(m module, done *pipeline.Optimized) (p product, err error) {
	p.module = m
	p.content, err = o.keep(done.File)
	if err == nil && done.Page != nil {
		p.page, err = o.keep(done.Page)
	}
	if err != nil || o.opts.SaveProfile == "" {
		return p, err
	}
	encoded, err := counts.Encode(done.Counts)
	if err != nil {
		return p, err
	}
	p.counts, err = o.keep(encoded)
	return p, err
}

// warnOfPlaces says which of a folder's modules the output will not load wherever it is put.
func (o *optimizer) warnOfPlaces(hot candidates) {
	const worthSaying = 0.1
	for _, c := range hot {
		if is[*OutsideError](c.refusal) && c.share >= worthSaying {
			text := fmt.Sprintf("%s takes %.0f%% of the time, but %v", c.path, 100*c.share, c.refusal)
			o.warn(pipeline.Warning{Cause: pipeline.HotModuleOutside, Text: text})
		}
		if c.refusal == nil && c.onlyAt != "" {
			const format = "%s is loaded by its full path, so the output uses its own only when it is put at %s"
			o.warn(pipeline.Warning{Cause: pipeline.HotModuleOutside, Text: fmt.Sprintf(format, c.path, c.onlyAt)})
		}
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
