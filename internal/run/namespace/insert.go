package namespace

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// An inserter makes places to mount on in folders that are not ours to write to. It covers such a folder with one in
// memory, which shows the same entries.
type inserter struct {
	covered []string
	ours    map[string]bool // the covers, and the folders that were made in them
}

// makeFile makes an empty file at a path where there is none.
func (in *inserter) makeFile(path string) error {
	if err := in.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return os.WriteFile(path, nil, 0o600)
}

// makeFolder sees to it that there is a folder of ours at a path.
func (in *inserter) makeFolder(path string) error {
	if in.ours[path] {
		return nil
	}
	in.ours[path] = true
	info, err := os.Stat(path)
	if err == nil {
		return in.cover(path, info.Mode().Perm())
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := in.makeFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return errors.Join(os.Mkdir(path, 0o700), os.Chmod(path, 0o755))
}

func (in *inserter) cover(folder string, mode fs.FileMode) error {
	old, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer old.Close() //nolint:errcheck // only read
	entries, err := old.ReadDir(-1)
	if err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", folder, "tmpfs", 0, fmt.Sprintf("mode=%o", mode)); err != nil {
		return &fs.PathError{Op: "mount", Path: folder, Err: err}
	}
	in.covered = append(in.covered, folder)
	for _, e := range entries {
		if err := showAgain(int(old.Fd()), e, filepath.Join(folder, e.Name())); err != nil {
			return &fs.PathError{Op: "bind", Path: filepath.Join(folder, e.Name()), Err: err}
		}
	}
	return nil
}

// showAgain shows at a path an entry of a covered folder, which is still open.
func showAgain(folder int, e fs.DirEntry, path string) (err error) {
	switch e.Type() {
	case fs.ModeSymlink:
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(folder, e.Name(), target)
		if err != nil {
			return err
		}
		return os.Symlink(string(target[:n]), path)
	case fs.ModeDir:
		err = os.Mkdir(path, 0o700)
	default:
		err = os.WriteFile(path, nil, 0o600)
	}
	if err != nil {
		return err
	}
	tree, err := unix.OpenTree(folder, e.Name(), unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return err
	}
	defer unix.Close(tree) //nolint:errcheck // it stays attached
	return unix.MoveMount(tree, "", unix.AT_FDCWD, path, unix.MOVE_MOUNT_F_EMPTY_PATH)
}

// seal makes the covers read-only, since what is written to them would be lost without a word.
func (in *inserter) seal() error {
	for _, folder := range in.covered {
		if err := unix.Mount("", folder, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY, ""); err != nil {
			return &fs.PathError{Op: "mount", Path: folder, Err: err}
		}
	}
	return nil
}
