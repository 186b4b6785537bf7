package app

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/output"
)

// InstrumentOptions configures [Instrument].
type InstrumentOptions struct {
	pipeline.InstrumentOptions
	Modules  Modules
	Platform string
}

// Instrumented says what [Instrument] did.
type Instrumented struct {
	// Counts is the folder in which the copies count.
	Counts   string
	Modules  []InstrumentedModule
	Warnings []pipeline.Warning
	// Digest and Platform are the output's, if that is an image.
	Digest, Platform string
}

// InstrumentedModule says what became of one module. It has either a summary or a refusal.
type InstrumentedModule struct {
	Path    string
	Summary *pipeline.Instrumented
	Refusal error
}

// Instrument writes a version of a folder or an image in which every module counts into a file of its own.
func Instrument(
	ctx context.Context, name string, opts InstrumentOptions, progress pipeline.Progress,
) (*Instrumented, error) {
	folder, err := countsFolderOf(name, opts.InstrumentOptions)
	err = cmp.Or(err, opts.Modules.Validate(), opts.Debug.Validate(), checkDebugOptions(name, opts.Debug))
	if err != nil {
		return nil, err
	}
	done := &Instrumented{Counts: folder}
	left, err := inScratch(func(scratch *launch.Scratch) error {
		a, err := open(ctx, name, Container{Platform: opts.Platform, output: opts.Output}, scratch, progress)
		if err != nil {
			return err
		}
		i := &instrumenter{name: name, opts: opts.InstrumentOptions, selected: opts.Modules, done: done}
		i.workshop = workshop{
			app: a, scratch: scratch, workers: parallel.NewBudget(opts.Workers),
			selection: opts.Selection, progress: progress,
			debug: debugCarrier{opts: opts.Debug, app: a, name: name, output: opts.Output},
		}
		return i.instrument(ctx)
	})
	if err != nil {
		return nil, err
	}
	done.Warnings = append(done.Warnings, left...)
	return done, nil
}

// countsFolderOf returns the folder as the counting copies will name it.
func countsFolderOf(name string, opts pipeline.InstrumentOptions) (string, error) {
	switch {
	case kindOf(name) == theSystem:
		return "", errors.New("the system cannot be instrumented, since only a run shows which files belong to it")
	case opts.Counts == "":
		return "", errors.New("no folder is named for the counts")
	case IsImage(name) && !filepath.IsAbs(opts.Counts):
		return "", fmt.Errorf("the counts of an image go to a folder inside it, so %q must be absolute", opts.Counts)
	case opts.RelativeCounts:
		return opts.Counts, nil
	}
	return filepath.Abs(opts.Counts)
}

type instrumenter struct {
	workshop
	name     string
	opts     pipeline.InstrumentOptions
	selected Modules
	done     *Instrumented
}

func (i *instrumenter) instrument(ctx context.Context) error {
	_, outputs := output.Begin(ctx)
	defer outputs.Discard()
	write, err := i.app.addOutput(ctx, outputs, i.opts.Output)
	if err != nil {
		return err
	}
	debugTree, err := i.addDebugTree(outputs)
	if err != nil {
		return err
	}
	if err := errors.Join(i.checkCountsFolder(), i.selected.checkPatterns(i.app.modules())); err != nil {
		return err
	}
	made, err := i.instrumentEach(ctx)
	if err != nil {
		return err
	}

	i.progress.Start("writing")
	if err := i.debug.writeTree(debugTree); err != nil {
		return err
	}
	made.debugFiles = i.debug.inOutput()
	warnings, err := publish(ctx, i.app, outputs, write, made)
	if err != nil {
		return err
	}
	i.done.Digest, i.done.Platform = writtenImage(i.app)
	i.done.Warnings = pipeline.PlainWarnings(append(warnings, i.makeCountsFolder()...)...)
	return nil
}

func (i *instrumenter) addDebugTree(outputs *output.Set) (*output.SharedFolder, error) {
	if f, isFolder := i.app.(*folder); isFolder {
		outputs.ProtectFolder(f.tree.Dir())
	}
	if IsImage(i.name) {
		opts := &pipeline.Options{Output: i.opts.Output, Debug: i.opts.Debug}
		if err := checkBesideImages(i.name, opts, nil); err != nil {
			return nil, err
		}
	}
	return addDebugTree(outputs, i.opts.Debug)
}

// instrumentOne returns the path of a module's counting copy, which waits in a file of ours.
func (i *instrumenter) instrumentOne(
	ctx context.Context, m module, t *pipeline.Target, progress pipeline.Progress,
) (content string, done *pipeline.Instrumented, _ error) {
	instrument := func(debug pipeline.DebugPlan) (files pipeline.Files, err error) {
		to := i.destinationOf(m, t)
		files, done, err = pipeline.InstrumentModule(ctx, t, to, debug, i.opts.AllowUnknownGo, progress)
		if err == nil {
			content, err = i.keep(files.Program)
		}
		return files, err
	}
	debugFile, err := i.debug.carry(&i.workshop, m, t.Module, instrument)
	if err != nil {
		return "", nil, err
	}
	done.DebugFile = debugFile
	return content, done, nil
}

func (i *instrumenter) instrumentEach(ctx context.Context) (made changes, _ error) {
	nothing := &NothingToReplaceError{Application: i.name}
	for _, m := range i.app.modules() {
		if !i.selected.allows(m) {
			continue
		}
		var summary *pipeline.Instrumented
		var content string
		refusal, err := i.workOn(ctx, m, func(t *pipeline.Target, progress pipeline.Progress) (err error) {
			content, summary, err = i.instrumentOne(ctx, m, t, progress)
			return err
		})
		if err != nil {
			return made, err
		}
		i.done.Modules = append(i.done.Modules, InstrumentedModule{m.path, summary, refusal})
		if refusal != nil {
			nothing.Refused = append(nothing.Refused, Refusal{m.path, refusal})
			continue
		}
		made.replaced = append(made.replaced, replacement{m, content})
		made.countsFiles = append(made.countsFiles, summary.Counts)
	}
	if len(made.replaced) == 0 {
		return made, cmp.Or[error](i.checkSelection(), nothing)
	}
	return made, i.checkSelection()
}

// destinationOf names a counts file by the module's path and code, so that no two modules or builds share one.
func (i *instrumenter) destinationOf(m module, t *pipeline.Target) hook.Destination {
	const longestBase = 160
	build := t.Image.Fingerprint()
	identity := sha256.Sum256(append(build[:], m.path...))
	base := strings.TrimLeft(filepath.Base(m.path), ".") // a folder's hidden files are no profiles
	name := fmt.Sprintf("%.*s.%x.counts", longestBase/utf8.UTFMax, base, identity[:8])
	to := hook.Destination{
		Path:       filepath.Join(i.done.Counts, name),
		PerProcess: i.opts.PerProcess,
		Replace:    i.opts.DisplaceOtherBuild,
	}
	if !IsImage(i.name) {
		to.Private = output.DataFrom(m.file).IsPrivateAt(to.Path)
	}
	return to
}

// isOnThisMachine reports whether the counts folder is one that we can make.
func (i *instrumenter) isOnThisMachine() bool {
	return !IsImage(i.name) && filepath.IsAbs(i.done.Counts)
}

func (i *instrumenter) checkCountsFolder() error {
	if !i.isOnThisMachine() {
		return nil
	}
	if info, err := os.Stat(i.done.Counts); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is not a folder, and each module needs a counts file of its own", i.opts.Counts)
	}
	if _, inside := relativeTo(i.app.(*folder).tree.Dir(), withoutLinks(i.done.Counts)); inside {
		return fmt.Errorf("the counts folder %s lies in %s, which is never written to", i.opts.Counts, i.name)
	}
	return nil
}

// withoutLinks resolves as much of an absolute path as exists.
func withoutLinks(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil || path == "/" {
		return resolved
	}
	return filepath.Join(withoutLinks(filepath.Dir(path)), filepath.Base(path))
}

// makeCountsFolder only warns if it fails, since the copies may be meant for another machine.
func (i *instrumenter) makeCountsFolder() (warnings []string) {
	if !i.isOnThisMachine() {
		return nil
	}
	if err := os.MkdirAll(i.done.Counts, 0o777); err != nil {
		return []string{fmt.Sprintf("make the counts folder where the copies run; here that failed: %v", err)}
	}
	return nil
}
