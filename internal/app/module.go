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
	"strings"

	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/profile/match/gather"
	"github.com/temper-opt/temper/internal/run/launch"
)

// A workshop works on one module at a time.
type workshop struct {
	scratch   *launch.Scratch
	workers   *parallel.Budget
	selection pipeline.Selection
	progress  pipeline.Progress
	// matched has the items of the selection that some module has a function for.
	matched []string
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
	target, err := w.choose(opened)
	if err == nil {
		err = work(target, progress)
	}
	return asRefusal(ctx, m, err)
}

func (w *workshop) choose(m *pipeline.Module) (*pipeline.Target, error) {
	selection := w.selection.Within(m)
	w.matched = slices.Concat(w.matched, selection.Only, selection.Skip)
	if len(selection.Only) == 0 && len(w.selection.Only) > 0 {
		return nil, &pipeline.NothingToCopyError{Path: m.Path, Why: pipeline.NoneNamed}
	}
	return pipeline.Choose(m, selection)
}

// checkSelection fails for an item that no module had a function for.
func (w *workshop) checkSelection() error {
	for _, item := range slices.Concat(w.selection.Only, w.selection.Skip) {
		if !slices.Contains(w.matched, item) {
			return fmt.Errorf("none of the modules to rewrite has a function %q", item)
		}
	}
	return nil
}

// asRefusal tells the errors that concern one module from those that end the job.
func asRefusal(ctx context.Context, m module, err error) (refusal, fatal error) {
	if err == nil || ctx.Err() != nil {
		return nil, err
	}
	if e, ok := errors.AsType[*elfimage.FormatError](err); ok {
		return e.Err, nil
	}
	if e, ok := errors.AsType[*pipeline.RefusedError](err); ok {
		return e.Err, nil
	}
	if e, ok := errors.AsType[*pipeline.RewriteError](err); ok {
		return fmt.Errorf("cannot be rewritten: %w", e.Err), nil
	}
	if e, ok := errors.AsType[*pipeline.VerificationError](err); ok {
		return fmt.Errorf("failed verification when it was rewritten, which is a fault in Temper: %w", e.Err), nil
	}
	if e, ok := errors.AsType[*pipeline.NothingToCopyError](err); ok && e.Why == pipeline.NoneEligible {
		return errors.New(strings.TrimPrefix(e.Error(), m.path+" ")), nil
	}
	if e, ok := errors.AsType[*gather.MismatchError](err); ok {
		const format = "matches only %d%% of what the profile %s has for it"
		return fmt.Errorf(format, e.MatchedPercent(), e.Profile), nil
	}
	if is[*pipeline.NothingToCopyError](err) || is[*pipeline.EmptyProfileError](err) || is[*gather.IdleError](err) {
		return errIdle, nil
	}
	return nil, err
}

var errIdle = errors.New("ran no function that may be copied")

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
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

// NothingToReplaceError says that a job was left with no module.
type NothingToReplaceError struct {
	Application string
	// Refused has those that it considered, the hottest first.
	Refused []Refusal
}

// A Refusal says why a module stays as it is.
type Refusal struct {
	Path string
	// Reason reads as the rest of a sentence that starts with the path.
	Reason error
}

func (e *NothingToReplaceError) Error() string {
	if len(e.Refused) == 0 {
		return "no program or library of " + e.Application + " was seen to run"
	}
	var reasons []string
	for _, r := range e.Refused[:min(len(e.Refused), 3)] {
		reasons = append(reasons, fmt.Sprintf("%s %v", r.Path, r.Reason))
	}
	return "no module of " + e.Application + " can be rewritten: " + strings.Join(reasons, "; ")
}

// Unwrap returns the reasons.
func (e *NothingToReplaceError) Unwrap() (reasons []error) {
	for _, r := range e.Refused {
		reasons = append(reasons, r.Reason)
	}
	return reasons
}

// ShownName is what messages call an application.
func ShownName(name string) string {
	if kindOf(name) == theSystem {
		return "the system"
	}
	return name
}
