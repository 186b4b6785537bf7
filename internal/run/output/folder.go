package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// A Folder is one output. Its content waits in a temporary folder beside it until the set is committed.
type Folder struct {
	placement
	loss func(existing string) (string, error)
}

// AddFolder checks that path can become a folder. The inputs are folders that it may neither be, hold, nor lie in.
//
// If something is at path, it must be a folder for which loss returns "", both now and at the commit. Otherwise loss
// names what would be lost. A folder that is added but never filled is left as it is.
func (s *Set) AddFolder(path string, inputs []string, loss func(existing string) (string, error)) (*Folder, error) {
	if path == "" {
		return nil, errors.New("no output folder is named")
	}
	for _, in := range inputs {
		if err := checkApart(path, in); err != nil {
			return nil, err
		}
	}
	if err := s.checkOutsideFolders(path); err != nil {
		return nil, err
	}
	if err := s.checkHoldsNothing(path); err != nil {
		return nil, err
	}
	f := &Folder{placement: placement{path: path}, loss: loss}
	if err := f.examine(path); err != nil {
		return nil, err
	}
	s.folders = append(s.folders, f)
	return f, nil
}

// examine finds where path leads, and checks that what is there may be replaced.
func (f *Folder) examine(path string) error {
	to, err := findFolderDestination(path)
	if err != nil {
		return Failure(f.path, err)
	}
	f.to = to
	if to.existing == nil {
		return nil
	}
	lost, err := f.loss(to.path)
	if err != nil {
		return fmt.Errorf("cannot tell what replacing %s would lose: %w", f.path, err)
	}
	if lost != "" {
		return fmt.Errorf("replacing %s would lose %q in it; name a new or empty folder", f.path, lost)
	}
	if mounted := mountPointIn(to.path); mounted != "" {
		return fmt.Errorf("cannot replace %s, since something is mounted at %s; name another folder", f.path, mounted)
	}
	return nil
}

func findFolderDestination(path string) (destination, error) {
	if trimmed := strings.TrimRight(path, "/"); trimmed != "" {
		path = trimmed
	}
	// The kernel goes first, as in findDestination.
	existing, err := os.Stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return destination{}, err
	}
	to, err := followLinks(path)
	if err != nil {
		return destination{}, err
	}
	to.existing = existing
	switch {
	case to.stream || existing != nil && !existing.IsDir():
		return destination{}, errors.New("it is not a folder; name a new or empty folder")
	case isMountPoint(to.path):
		return destination{}, errors.New("it is a mount point, which cannot be replaced whole; name a folder inside it")
	case Within(".", to.path):
		// The user's shell would be left in a folder that has no name.
		return destination{}, errors.New("it is or holds the working folder, and would be replaced; name a new folder")
	}
	return to, to.checkWritable()
}

// Fill lets write make the content, in a new empty folder. An error of write is returned as it is.
//
// Unless write changes it, the folder has the permissions of the one that it replaces, or else those of any new folder.
func (f *Folder) Fill(write func(dir string) error) error {
	f.discard()
	mode := fs.FileMode(0o777)
	if f.to.existing != nil {
		mode = f.to.existing.Mode().Perm() | 0o700
	}
	dir := filepath.Join(filepath.Dir(f.to.path), f.pendingName())
	if err := os.Mkdir(dir, mode); err != nil {
		return Failure(f.path, err)
	}
	f.pending = dir
	err := write(dir)
	if err != nil {
		f.discard()
	}
	return err
}

// Pending returns the path at which the content can be read before it is committed.
func (f *Folder) Pending() string { return f.pending }

// prepare does all that may fail or wait before the destination changes.
func (f *Folder) prepare() error {
	if err := syncFolder(f.pending); err != nil {
		return Failure(f.path, err)
	}
	// Last, so that as little time as possible passes between this look and the exchange.
	if err := f.examine(f.to.path); err != nil {
		return err
	}
	return Failure(f.path, f.keepClosed())
}

// keepClosed keeps out of the new folder those whom the mode of the one that it replaces kept out.
func (f *Folder) keepClosed() error {
	if f.to.existing == nil {
		return nil
	}
	made, err := os.Stat(f.pending)
	if err != nil {
		return err
	}
	const groupAndOthers = 0o077
	denied := groupAndOthers &^ f.to.existing.Mode().Perm()
	if made.Mode()&denied == 0 {
		return nil
	}
	return os.Chmod(f.pending, made.Mode()&^denied)
}

// syncFolder makes a folder's content durable. Syncing the file system waits for other programs' data too, so it is
// kept for a folder whose entries are too many to sync one by one, or cannot all be opened.
func syncFolder(folder string) error {
	const maxEntries = 200
	var paths []string
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() || entry.Type().IsRegular() {
			paths = append(paths, path)
		}
		if len(paths) > maxEntries {
			return fs.SkipAll
		}
		return nil
	})
	if err == nil && len(paths) <= maxEntries {
		err = syncEach(paths, (*os.File).Sync)
		// Some file systems cannot sync a folder.
		if !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.EINVAL) {
			return err
		}
	}
	return syncEach([]string{folder}, func(file *os.File) error { return unix.Syncfs(int(file.Fd())) })
}

func syncEach(paths []string, sync func(*os.File) error) error {
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		err = sync(file)
		_ = file.Close() // only read
		if err != nil {
			return err
		}
	}
	return nil
}

// removeReplaced removes the folder that had the name before the commit.
func (f *Folder) removeReplaced() (warnings []string) {
	old := f.pending
	f.pending = ""
	if err := RemoveAll(old); err != nil {
		return []string{fmt.Sprintf("part of the earlier %s is left in %s: %v", f.path, old, Cause(err))}
	}
	return nil
}

func (f *Folder) discard() {
	if f.pending != "" {
		_ = RemoveAll(f.pending) // nothing more can be done
	}
	f.pending = ""
}
