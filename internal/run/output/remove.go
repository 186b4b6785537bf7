package output

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// RemoveAll is os.RemoveAll for a tree that may have read-only folders. It follows no link and enters no mount point.
func RemoveAll(path string) error {
	return removeAt(unix.AT_FDCWD, path, path)
}

// removeAt goes by descriptors, so that a folder that becomes a link meanwhile leads nowhere.
func removeAt(parent int, name, path string) error {
	err := unix.Unlinkat(parent, name, 0)
	if errors.Is(err, unix.EISDIR) {
		err = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR) // a mount point gives EBUSY
	}
	if errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.EEXIST) {
		if err := emptyFolder(parent, name, path); err != nil {
			return err
		}
		err = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
	}
	if err != nil && !errors.Is(err, unix.ENOENT) {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	return nil
}

func emptyFolder(parent int, name, path string) error {
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	descriptor, err := unix.Openat(parent, name, flags, 0)
	if errors.Is(err, unix.EACCES) && unix.Fchmodat(parent, name, 0o700, 0) == nil {
		descriptor, err = unix.Openat(parent, name, flags, 0)
	}
	if err != nil {
		return &fs.PathError{Op: "remove", Path: path, Err: err}
	}
	folder := os.NewFile(uintptr(descriptor), path)
	defer folder.Close()    //nolint:errcheck // only read
	_ = folder.Chmod(0o700) // another user's folder may be writable as it is
	names, err := folder.Readdirnames(-1)
	for _, name := range names {
		err = cmp.Or(err, removeAt(descriptor, name, filepath.Join(path, name)))
	}
	return err
}

// mountPointIn returns a mount point below a folder, if there is one.
func mountPointIn(folder string) (found string) {
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		if isMountPoint(path) {
			found = path
			return fs.SkipAll
		}
		return nil
	})
	return found
}
