package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/output"
)

// A Scratch is a working copy of a tree, for commands to run in. Remove it with output.RemoveAll.
type Scratch struct {
	tree         *Tree
	replacements Replacements
	planned      []*entry
	made         map[string]made // by name; an entry that could not be made is missing
}

// made is how an entry of the copy was left.
type made struct {
	stamp  stamp
	rights output.Rights
}

// Scratch makes a working copy at dest, which does not exist yet.
//
// Every Outside module is brought in, so that a process's mappings show whether it was loaded through the folder.
// All modules are written in the same way, so that they can be timed against each other.
// The files in r must last as long as Restore is called.
func (t *Tree) Scratch(ctx context.Context, dest string, r Replacements) (*Scratch, error) {
	if err := t.checkReplacements(r); err != nil {
		return nil, err
	}
	dest = filepath.Clean(dest)
	if err := os.Mkdir(dest, 0o700); err != nil {
		return nil, output.Failure(dest, err)
	}
	everyModule := func(*module) bool { return true }
	s := &Scratch{tree: t, replacements: maps.Clone(r), planned: t.plan(everyModule), made: map[string]made{}}
	err := output.MakePrivate(dest)
	if err == nil {
		err = s.write(ctx, dest, s.planned)
	}
	if err != nil {
		_ = output.RemoveAll(dest) // the first error says more
		return nil, err
	}
	return s, nil
}

// write makes some entries, of which the root is the first, and notes how they are left.
func (s *Scratch) write(ctx context.Context, dir string, entries []*entry) error {
	w := s.tree.newWriter(dir, s.replacements, copyInChunks)
	if err := w.write(ctx, entries); err != nil {
		return err
	}
	var newest int64
	for _, e := range entries {
		written, err := readEntry(w.path(e.name), e.name)
		if errors.Is(err, fs.ErrNotExist) {
			delete(s.made, e.name)
			continue
		}
		if err != nil {
			return readFailure(w.path(e.name), err)
		}
		s.made[e.name] = made{written.stamp, written.rights}
		if e.name != "." {
			newest = max(newest, written.stamp.changed.Nano())
		}
	}
	return awaitTick(ctx, dir, entries[0], newest)
}

// awaitTick returns once the file system's clock has passed a time, so that any later change gives another stamp.
// It reads that clock by touching the root, whose own stamp is never relied on.
func awaitTick(ctx context.Context, dir string, root *entry, after int64) error {
	const coarsestTick = 2 * time.Second // FAT's
	for start := time.Now(); time.Since(start) < coarsestTick && ctx.Err() == nil; time.Sleep(time.Millisecond) {
		_ = setTime(dir, root.stamp.modified) // if this fails, waiting out the longest tick is as good
		info, err := os.Lstat(dir)
		if err != nil {
			return readFailure(dir, err)
		}
		if changed := stampOf(info).changed; changed.Nano() > after {
			return nil
		}
	}
	return context.Cause(ctx)
}

// Restore undoes whatever commands did to the copy, which is now at dir. No command may still be running.
//
// It returns the sorted relative names that had been created, changed or removed. A folder that was created or removed
// stands for all that it held. A folder that stayed is named only if its rights changed.
func (s *Scratch) Restore(ctx context.Context, dir string) (changed []string, err error) {
	r := restoration{Scratch: s, dir: filepath.Clean(dir), intact: map[string]bool{}, opened: map[string]bool{}}
	err = r.clear(ctx)
	if err == nil {
		err = s.write(ctx, r.dir, r.toWrite())
	}
	if err != nil {
		return nil, fmt.Errorf("cannot restore the working copy of %s: %w", s.tree.dir, err)
	}
	slices.Sort(r.changed)
	return slices.Compact(r.changed), nil
}

// A restoration is one call of Restore.
type restoration struct {
	*Scratch
	dir      string
	intact   map[string]bool // files that are as they were made, and folders that are still folders
	opened   map[string]bool // folders that have been made private, and need their metadata again
	toRemove []string
	changed  []string
}

func (r *restoration) path(name string) string { return filepath.Join(r.dir, name) }

// clear removes all that is not as it was made, and opens the folders in which something must be made again.
func (r *restoration) clear(ctx context.Context) error {
	for _, e := range r.planned {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		// Only a path through folders that have been looked at is sure to have no link in it.
		_, wasMade := r.made[e.name]
		if !wasMade || e.name != "." && !r.intact[filepath.Dir(e.name)] {
			continue
		}
		if err := r.examine(ctx, e); err != nil {
			return err
		}
	}
	// Only now, since removing one name of a file changes the stamp of its others.
	r.changed = append(r.changed, r.toRemove...)
	r.addBrokenHardLinks()
	for _, name := range r.toRemove {
		if err := r.remove(name); err != nil {
			return err
		}
	}
	return nil
}

func (r *restoration) examine(ctx context.Context, e *entry) error {
	was := r.made[e.name]
	info, err := os.Lstat(r.path(e.name))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	switch {
	case err == nil && stampOf(info) == was.stamp && e.name != "." && !r.changedByMapping(ctx, e, info):
		r.intact[e.name] = true
		return nil
	case err == nil && info.IsDir() && e.isFolder():
		r.intact[e.name] = true
		if !output.RightsAt(r.path(e.name), info).Equal(was.rights) {
			r.changed = append(r.changed, e.name)
		}
		return r.findStrangers(e.name)
	}
	r.toRemove = append(r.toRemove, e.name)
	return nil
}

// changedByMapping finds the one change that leaves a stamp as it was: tmpfs does not note a write to a mapped page
// that was read first. It does note the mapping as an access, so only the files that were used are compared.
func (r *restoration) changedByMapping(ctx context.Context, e *entry, info fs.FileInfo) bool {
	status := info.Sys().(*syscall.Stat_t)
	if !e.isFile() || e.module != nil || status.Atim == status.Mtim {
		return false
	}
	var mount unix.Statfs_t
	if unix.Statfs(r.path(e.name), &mount) != nil || mount.Type != unix.TMPFS_MAGIC {
		return false
	}
	same, _ := sameContent(ctx, r.tree.path(e.name), r.path(e.name))
	return !same
}

// findStrangers notes what commands have added to a folder.
func (r *restoration) findStrangers(folder string) error {
	if err := r.open(folder); err != nil {
		return err
	}
	held, err := os.ReadDir(r.path(folder))
	if err != nil {
		return err
	}
	for _, entry := range held {
		name := filepath.Join(folder, entry.Name())
		if _, wasMade := r.made[name]; !wasMade {
			r.toRemove = append(r.toRemove, name)
		}
	}
	return nil
}

// addBrokenHardLinks gives up the other names of each file that has lost one, so that all are made again as one file.
func (r *restoration) addBrokenHardLinks() {
	broken := map[string]bool{}
	for _, e := range r.planned {
		if _, wasMade := r.made[e.name]; wasMade && !r.intact[e.name] {
			broken[e.firstName] = true
		}
	}
	for _, e := range r.planned {
		if r.intact[e.name] && broken[e.firstName] {
			r.intact[e.name] = false
			r.toRemove = append(r.toRemove, e.name)
		}
	}
}

func (r *restoration) remove(name string) error {
	if name != "." {
		if err := r.open(filepath.Dir(name)); err != nil {
			return err
		}
	}
	return output.RemoveAll(r.path(name))
}

func (r *restoration) open(folder string) error {
	if r.opened[folder] {
		return nil
	}
	r.opened[folder] = true
	return output.MakePrivate(r.path(folder))
}

func (r *restoration) toWrite() []*entry {
	return slices.DeleteFunc(slices.Clone(r.planned), func(e *entry) bool {
		_, wasMade := r.made[e.name]
		return !wasMade || r.intact[e.name] && !r.opened[e.name]
	})
}
