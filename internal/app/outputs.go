package app

import (
	"context"
	"fmt"
	"os"

	"github.com/temper-opt/temper/internal/app/image"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/present/report"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/run/output"
)

// outputs holds what [Optimize] writes. One that is not wanted is nil.
type outputs struct {
	*output.Set
	opts *pipeline.Options

	application     writer
	debugTree       *output.SharedFolder
	profile, report *output.File
}

// beginOutputs reports why something cannot be written where it is wanted. The profile and the report tell of the
// files in sources, and are kept from those who may not read them.
func beginOutputs(ctx context.Context, a application, opts *pipeline.Options, sources []string) (*outputs, error) {
	profiles, err := pipeline.ExpandFolders(opts.Profiles)
	if err != nil {
		return nil, err
	}
	if u, isImage := a.(*unpacked); isImage {
		if err := checkBesideImages(u.name, opts, profiles); err != nil {
			return nil, err
		}
	}
	_, set := output.Begin(ctx, profiles...)
	if f, isFolder := a.(*folder); isFolder {
		set.ProtectFolder(f.tree.Dir())
	}
	o := &outputs{Set: set, opts: opts}
	if opts.Output != "" || opts.Report == "" {
		o.application, err = a.addOutput(ctx, set, opts.Output)
	}
	if err == nil {
		o.debugTree, err = addDebugTree(set, opts.Debug)
	}
	if err == nil && opts.SaveProfile != "" {
		o.profile, err = set.Add(opts.SaveProfile, output.DataFrom(sources...))
	}
	if err == nil && opts.Report != "" {
		o.report, err = set.Add(opts.Report, output.DataFrom(sources...))
	}
	return o, err
}

// checkBesideImages keeps the run's other files apart from its images, of which the set of outputs knows nothing.
func checkBesideImages(input string, opts *pipeline.Options, profiles []string) error {
	for _, name := range []string{input, opts.Output} {
		for _, file := range []string{opts.SaveProfile, opts.Report, opts.Debug.Output} {
			if path := image.PathOf(name); path != "" && file != "" && output.Within(file, path) {
				return fmt.Errorf("writing %s would change the image %s; name a place outside it", file, name)
			}
		}
	}
	for _, file := range profiles {
		if path := image.PathOf(opts.Output); path != "" && output.Within(path, file) {
			return fmt.Errorf("writing %s would replace %s; name another file", opts.Output, file)
		}
	}
	return nil
}

// writeOutputs writes all that the options ask for, and puts it in place.
func (o *optimizer) writeOutputs(ctx context.Context, s *Summary, made []product) (warnings []string, _ error) {
	var sources []string
	for _, p := range made {
		sources = append(sources, p.file)
	}
	out, err := beginOutputs(ctx, o.app, o.opts.Options, sources)
	if err != nil {
		return nil, err
	}
	defer out.Discard()
	if err := out.writeProfile(made); err != nil {
		return nil, err
	}
	if err := out.writeReport(ShownName(o.name), s, made); err != nil {
		return nil, err
	}
	if err := o.debug.writeTree(out.debugTree); err != nil {
		return nil, err
	}
	changed := changes{replaced: replacementsOf(made), debugFiles: o.debug.inOutput()}
	return publish(ctx, o.app, out.Set, out.application, changed)
}

// publish writes an application, if there is a writer, and puts it in place with the other outputs.
func publish(
	ctx context.Context, a application, set *output.Set, write writer, c changes,
) (warnings []string, err error) {
	if write != nil {
		warnings, err = write(ctx, c)
		if err != nil {
			return nil, err
		}
	}
	if _, isImage := a.(*unpacked); isImage && write != nil {
		ctx = context.WithoutCancel(ctx) // the image has appeared, so the rest must follow
	}
	if err := a.checkUnchanged(); err != nil {
		return nil, err
	}
	lost, err := set.Commit(ctx)
	return append(warnings, lost...), err
}

// writeProfile writes the counts of all modules as one merged profile.
func (o *outputs) writeProfile(made []product) error {
	if o.profile == nil {
		return nil
	}
	var parts []profile.Part
	for _, p := range made {
		encoded, err := os.ReadFile(p.counts)
		if err != nil {
			return err
		}
		decoded, err := counts.Decode(encoded)
		if err != nil {
			return fmt.Errorf("the profile of %s %w", p.path, err)
		}
		parts = append(parts, profile.Part{Weight: 1, Profile: decoded})
	}
	content, _, err := pipeline.EncodeMerged(parts)
	if err != nil {
		return err
	}
	return o.profile.Write(content)
}

func (o *outputs) writeReport(name string, s *Summary, made []product) error {
	if o.report == nil {
		return nil
	}
	pages := map[string]string{}
	for _, p := range made {
		pages[p.path] = p.page
	}
	shown := report.Application{Name: name, Warnings: o.worded(s.Warnings)}
	for _, m := range s.Modules {
		row := report.Module{Path: m.Path, Share: m.Share}
		if m.Refusal != nil {
			row.Refused = m.Refusal.Error()
			shown.Modules = append(shown.Modules, row)
			continue
		}
		content, err := os.ReadFile(pages[m.Path])
		if err != nil {
			return err
		}
		row.Content = content
		row.Functions = m.Summary.Functions
		row.Copied = m.Summary.Copied
		row.TakenBranches = m.Summary.TakenBranches
		row.HotBytes = m.Summary.HotBytes
		row.FileBytes = m.Summary.FileBytes
		row.Warnings = o.worded(m.Summary.Warnings)
		shown.Modules = append(shown.Modules, row)
	}
	page, err := shown.Render(o.opts.Wording.Terms)
	if err != nil {
		return fmt.Errorf("cannot make the report %s: %w", o.opts.Report, err)
	}
	return o.report.Write(page)
}

func (o *outputs) worded(warnings []pipeline.Warning) (texts []string) {
	for _, warning := range warnings {
		texts = append(texts, o.opts.Wording.Of(warning))
	}
	return texts
}
