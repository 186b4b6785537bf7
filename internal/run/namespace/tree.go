package namespace

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// A Tree is a file, or a folder with its submounts, that is held ready to be mounted. Later mounts do not change it.
type Tree struct {
	IsFolder bool
	source   string
	fd       int
}

// OpenTree must follow [Isolate], or the tree would pass on mounts to its source.
func OpenTree(source string) (*Tree, error) {
	info, err := os.Stat(source)
	if err != nil {
		return nil, fmt.Errorf("cannot bind %s: %w", source, errors.Unwrap(err))
	}
	fd, err := unix.OpenTree(unix.AT_FDCWD, source, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE)
	if err != nil {
		return nil, fmt.Errorf("cannot bind %s: %w", source, err)
	}
	return &Tree{IsFolder: info.IsDir(), source: source, fd: fd}, nil
}

// Attach mounts the tree at target, or where target leads if it is a link.
func (t *Tree) Attach(target string) error {
	info, err := os.Stat(target)
	switch {
	case err != nil:
		err = errors.Unwrap(err)
	case info.IsDir() != t.IsFolder:
		err = errors.New("only one of them is a folder")
	default:
		err = unix.MoveMount(t.fd, "", unix.AT_FDCWD, target, unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_SYMLINKS)
	}
	if err != nil {
		return fmt.Errorf("cannot bind %s over %s: %w", t.source, target, err)
	}
	return nil
}

// Close lets go of the tree. If it is attached, it stays so.
func (t *Tree) Close() { _ = unix.Close(t.fd) }

// MountedWith reports whether path is on a mount with an option such as [unix.ST_NOEXEC].
func MountedWith(path string, option int64) bool {
	var fs unix.Statfs_t
	return unix.Statfs(path, &fs) == nil && fs.Flags&option != 0
}
