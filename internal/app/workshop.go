package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/launch"
)

// A workshop works on one module at a time.
type workshop struct {
	app       application
	scratch   *launch.Scratch
	workers   *parallel.Budget
	selection pipeline.Selection
	progress  pipeline.Progress
	debug     debugCarrier
	// matched has the items of the selection that some module has a function for.
	matched []string
	// searched says that any module got as far as being searched for them.
	searched bool
}

// workOn opens a module and calls work. If either finds that Temper cannot take the module, that is returned as a
// refusal, which reads as the rest of a sentence that starts with the module's path. Any other error ends the job.
func (w *workshop) workOn(
	ctx context.Context, m module, work func(*pipeline.Target, pipeline.Progress) error,
) (refusal, err error) {
	defer debug.FreeOSMemory() // or the next module's memory would come on top of this one's garbage
	progress := w.progress.Of(filepath.Base(m.path))
	opened, err := pipeline.Open(ctx, w.workers, m.file, progress)
	if denied, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot be read: %w", denied.Err), nil
	}
	if err != nil {
		return asRefusal(ctx, m, err)
	}
	defer opened.Close()
	opened.Path = m.path
	opened.Label = m.path
	opened.Locator = w.app.locator(m)
	opened.Debug = w.debug.opts
	target, err := w.choose(opened)
	if err == nil {
		err = work(target, progress)
	}
	return asRefusal(ctx, m, err)
}

func (w *workshop) choose(m *pipeline.Module) (*pipeline.Target, error) {
	selection := w.selection.Within(m)
	w.searched = true
	w.matched = slices.Concat(w.matched, selection.Only, selection.Skip)
	if len(selection.Only) == 0 && len(w.selection.Only) > 0 {
		return nil, &pipeline.NothingToCopyError{Path: m.Path, Why: pipeline.NoneNamed}
	}
	return pipeline.Choose(m, selection)
}

// checkSelection fails for an item that no module had a function for.
func (w *workshop) checkSelection() error {
	for _, item := range slices.Concat(w.selection.Only, w.selection.Skip) {
		if w.searched && !slices.Contains(w.matched, item) {
			return fmt.Errorf("none of the modules to rewrite has a function %q", item)
		}
	}
	return nil
}

// keep puts what was made of a module in a private file, and returns its path.
func (w *workshop) keep(content []byte) (string, error) {
	f, err := os.CreateTemp(w.scratch.Private(), "made-")
	if err != nil {
		return "", err
	}
	_, err = f.Write(content)
	if err := errors.Join(err, f.Close()); err != nil {
		return "", fmt.Errorf("%w; set TMPDIR to a folder with more room", err)
	}
	return f.Name(), nil
}
