package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// A SharedFolder is one that a run adds files to. Unlike a [Folder], it keeps all that it holds.
type SharedFolder struct {
	set  *Set
	path string
}

// AddSharedFolder checks that path is a folder which can be written to, or can become one.
func (s *Set) AddSharedFolder(path string) (*SharedFolder, error) {
	if err := s.checkOutsideFolders(path); err != nil {
		return nil, err
	}
	existing := path
	info, err := os.Stat(existing)
	if errors.Is(err, fs.ErrNotExist) {
		existing = filepath.Dir(resolveExisting(path))
		info, err = os.Stat(existing)
	}
	if err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder; name a new or existing folder", existing)
	}
	if err == nil {
		err = unix.Access(existing, unix.W_OK|unix.X_OK)
	}
	return &SharedFolder{s, path}, Failure(path, err)
}

// Destination returns the folder's absolute path, with no link in it.
func (f *SharedFolder) Destination() string { return resolveExisting(f.path) }

// Add is [Set.Add] for a path below the folder. The folders on the way are made, and go again if the run fails.
func (f *SharedFolder) Add(name string, access Access) (*File, error) {
	path := filepath.Join(f.path, name)
	if err := f.set.makeFolder(resolveExisting(filepath.Dir(path))); err != nil {
		return nil, Failure(path, err)
	}
	return f.set.Add(path, access)
}

func (s *Set) makeFolder(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := s.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	err := os.Mkdir(path, 0o777)
	if errors.Is(err, fs.ErrExist) { // another run has just made it
		return nil
	}
	if err == nil {
		s.madeFolders = append(s.madeFolders, path)
	}
	return err
}
