package launch

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/temper-opt/temper/internal/base/prose"
	"github.com/temper-opt/temper/internal/run/namespace"
	"github.com/temper-opt/temper/internal/run/output"
)

// An inventory has the type of each entry in a stand-in's folder.
type inventory map[string]fs.FileMode

// takeInventory leaves out what is inside a folder that is not in known, unless that is nil.
func takeInventory(top string, known inventory) inventory {
	found := inventory{}
	_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // a folder that cannot be read has been listed itself
		}
		found[path] = entry.Type()
		if entry.IsDir() && known != nil && !known[path].IsDir() {
			return fs.SkipDir
		}
		return nil
	})
	return found
}

// leftovers names what commands have created in the mirror, or put in the place of one of its links.
func (s *StandIn) leftovers() (warnings []string) {
	var paths []string
	for path, kind := range takeInventory(s.folder.mirrors, s.staged) {
		if before, known := s.staged[path]; !known || before != kind {
			paths = append(paths, fmt.Sprintf("%q", strings.TrimPrefix(path, s.folder.root)))
		}
	}
	if len(paths) == 0 {
		return nil
	}
	slices.Sort(paths)
	const format = "the commands created %s beside the program's temporary stand-in, and that is deleted with it; " +
		"to keep such files, have them written by a path that does not start from {}"
	return []string{fmt.Sprintf(format, prose.FirstFew(paths, 10))}
}

// removeTree is [output.RemoveAll] for a tree in which the users of an image may have left files.
func removeTree(top string) error {
	if output.RemoveAll(top) == nil {
		return nil
	}
	if ids, err := namespace.FindSubordinates(); err == nil {
		_ = ids.Reclaim(top, time.Time{}) // RemoveAll names what stays
	}
	return output.RemoveAll(top)
}

// Remove removes a temporary folder. A failure is only a warning, since it does not touch the work that was done there.
func Remove(folder string) (warnings []string) {
	if err := removeTree(folder); err != nil {
		return []string{fmt.Sprintf("the temporary folder %s stays behind: %v", folder, err)}
	}
	return nil
}

// WithWarnings adds warnings to the error of a run that then has no result to carry them. It returns nil for nil.
func WithWarnings(err error, warnings []string) error {
	if err == nil || len(warnings) == 0 {
		return err
	}
	return &WarnedError{err, warnings}
}

// WarnedError is an error with the warnings of the same run.
type WarnedError struct {
	Err      error
	Warnings []string
}

func (e *WarnedError) Error() string {
	return fmt.Sprintf("%v (also, %s)", e.Err, strings.Join(e.Warnings, "; "))
}

func (e *WarnedError) Unwrap() error { return e.Err }
