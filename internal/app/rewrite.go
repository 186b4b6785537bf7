package app

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/profile/format/counts"
)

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
	ctx context.Context, hot candidates, stored *storedProfiles,
) (modules []Module, made []product, err error) {
	for _, c := range hot {
		var summary *pipeline.Summary
		rewrite := func(t *pipeline.Target, progress pipeline.Progress) error {
			training, err := trainingOf(ctx, t, c)
			if err != nil {
				return err
			}
			var done *pipeline.Optimized
			optimize := func(debug pipeline.DebugPlan) (pipeline.Files, error) {
				opts := o.optionsFor(c, debug)
				done, err = pipeline.OptimizeModule(ctx, t, stored.of(ctx, c.module), training, opts, progress)
				if err != nil {
					return pipeline.Files{}, err
				}
				return done.Files, nil
			}
			debugFile, err := o.debug.carry(&o.workshop, c.module, t.Module, optimize)
			if err != nil {
				return err
			}
			summary = done.Summary
			summary.DebugFile = debugFile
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
		modules = append(modules, Module{c.path, c.share, summary, c.refusal})
	}
	if len(made) == 0 {
		return nil, nil, cmp.Or(o.checkSelection(), o.nothingToReplace(hot))
	}
	return modules, made, o.checkSelection()
}

// nothingToReplace gives first the reasons that the user does not know yet.
func (o *optimizer) nothingToReplace(refused candidates) error {
	e := &NothingToReplaceError{Application: ShownName(o.name), Trained: o.opts.Trains()}
	e.Unnamed = e.Trained && kindOf(o.name) != theSystem && !o.opts.Training.NamesProgram()
	var unselected []Refusal
	for _, c := range refused {
		if errors.Is(c.refusal, errNotSelected) {
			unselected = append(unselected, Refusal{c.path, c.refusal})
		} else {
			e.Refused = append(e.Refused, Refusal{c.path, c.refusal})
		}
	}
	e.Refused = append(e.Refused, unselected...)
	return e
}

// optionsFor returns the options of one module.
func (o *optimizer) optionsFor(c *candidate, debug pipeline.DebugPlan) *pipeline.Options {
	opts := *o.opts.Options
	opts.Rewriting.Debug = debug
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
	p.content, err = o.keep(done.Files.Program)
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
