package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/temper-opt/temper/internal/app/tree"
	"github.com/temper-opt/temper/internal/base/prose"
	"github.com/temper-opt/temper/internal/pipeline"
	"github.com/temper-opt/temper/internal/run/launch"
	"github.com/temper-opt/temper/internal/run/namespace"
)

// A stage is where commands run on the versions of an application, one at a time. Each version is at the same path
// when its turn comes, and is then as it was made, whatever earlier commands did to it.
type stage struct {
	scratch *launch.Scratch
	// place is where the present version's copy lies, and realPlace the same without links. The system has no copy.
	place, realPlace string
	// counts is the folder that counting copies must see, or nil.
	counts  *pipeline.CountsFolder
	canBind func() error

	present *version
	shell   launch.Shell
	// discarded names what commands wrote in copies that users may have meant to keep.
	discarded []string
}

// A version is an application with some of its modules replaced, or none.
type version struct {
	scene launch.Scene
	// copy lies at parked while another version is present. It is nil for the system.
	copy   *tree.Scratch
	parked string
	// keepsChanges says that what commands write in the real application would stay, as it does not in a container.
	keepsChanges bool
	// enter, if set, finishes putting the version in place.
	enter func() error
	// leave, if set, undoes that once the commands' processes have ended.
	leave func() error
	// modules has the paths of its modules while it is present. Commands that open none of them get the error unused.
	modules []string
	unused  error
	// replaces is empty unless the version is of the system.
	replaces []standIn
}

// A standIn is a file that is bound over an installed one.
type standIn struct{ path, installed string }

func newStage(a application, scratch *launch.Scratch) (*stage, error) {
	s := &stage{scratch: scratch, canBind: sync.OnceValue(namespace.Available)}
	var err error
	s.place, err = a.place(scratch)
	if err != nil || s.place == "" {
		return s, err
	}
	parent, err := filepath.EvalSymlinks(filepath.Dir(s.place))
	s.realPlace = filepath.Join(parent, filepath.Base(s.place))
	return s, err
}

// shown returns a path as a command would write it, if it is in the temporary surroundings of the copy.
func (s *stage) shown(path string) string {
	top, _ := filepath.EvalSymlinks(s.scratch.Top())
	if _, inside := relativeTo(top, path); !inside {
		return path
	}
	name, _ := filepath.Rel(s.realPlace, path)
	return "{}/" + name
}

// hide puts {} for the copy's path in an error that quotes a command, since that path is gone when the user reads it.
func (s *stage) hide(err error) error {
	if err == nil || s.place == "" {
		return err
	}
	if warned, ok := errors.AsType[*launch.WarnedError](err); ok { // which must stay outermost
		return launch.WithWarnings(s.hide(warned.Err), warned.Warnings)
	}
	return &reworded{err, strings.NewReplacer(s.place, "{}", s.realPlace, "{}").Replace(err.Error())}
}

type reworded struct {
	err  error
	text string
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.err }

// newFolder returns an empty private folder.
func (s *stage) newFolder() (string, error) { return os.MkdirTemp(s.scratch.Private(), "version-") }

// copyTree returns a version that has a copy of a tree, and no scene yet.
func (s *stage) copyTree(ctx context.Context, t *tree.Tree, replaced tree.Replacements) (*version, error) {
	dir, err := s.newFolder()
	if err != nil {
		return nil, err
	}
	v := &version{parked: filepath.Join(dir, "copy")}
	for _, m := range t.Modules() {
		for _, name := range m.Names {
			v.modules = append(v.modules, filepath.Join(s.place, name))
		}
	}
	v.copy, err = t.Scratch(ctx, v.parked, replaced)
	return v, err
}

// show puts a version in place, and returns the shell that runs commands on it.
func (s *stage) show(ctx context.Context, v *version) (*launch.Shell, error) {
	if err := s.clear(ctx); err != nil {
		return nil, err
	}
	if v.copy != nil {
		if err := moveFolder(v.parked, s.place); err != nil {
			return nil, err
		}
	}
	s.present = v
	s.shell = launch.Shell{Scene: v.scene}
	s.shell.Litter = s.scratch.Top()
	if v.enter != nil {
		return &s.shell, v.enter()
	}
	return &s.shell, nil
}

// clear takes the present version away, and undoes what commands did to it.
func (s *stage) clear(ctx context.Context) error {
	v := s.present
	s.present = nil
	s.shell.EndProcesses()
	if v == nil || v.copy == nil {
		return nil
	}
	if v.leave != nil {
		if err := v.leave(); err != nil {
			return err
		}
	}
	changed, err := v.copy.Restore(ctx, s.place)
	if err != nil {
		return err
	}
	if v.keepsChanges {
		s.discarded = slices.Compact(slices.Sorted(slices.Values(append(s.discarded, changed...))))
	}
	return moveFolder(s.place, v.parked)
}

// retire clears the stage, and frees the room that the present version takes.
func (s *stage) retire(ctx context.Context) error {
	v := s.present
	if err := s.clear(ctx); err != nil {
		return err
	}
	if v.copy != nil {
		launch.Remove(v.parked) // what stays is named when the whole temporary folder goes
	}
	return nil
}

// moveFolder also moves a read-only folder, whose entry ".." the kernel would not change.
func moveFolder(from, to string) error {
	info, err := os.Lstat(from)
	if err != nil {
		return err
	}
	const writable = 0o200
	if info.Mode()&writable != 0 {
		return os.Rename(from, to)
	}
	if err := os.Chmod(from, info.Mode()|writable); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return os.Chmod(to, info.Mode())
}

func (s *stage) warnings() []string {
	if len(s.discarded) == 0 {
		return nil
	}
	var quoted []string
	for _, name := range s.discarded {
		quoted = append(quoted, fmt.Sprintf("%q", name))
	}
	const format = "the commands wrote %s in a temporary copy of the folder, and that is not kept"
	return []string{fmt.Sprintf(format, prose.FirstFew(quoted, 5))}
}
