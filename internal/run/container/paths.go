package container

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const mostLinks = 40 // as in the kernel

// Resolve returns where a path leads for a process whose root is root, or the path itself if it leads nowhere.
func Resolve(root, path string) string {
	if resolved, err := resolve(root, path); err == nil {
		return resolved
	}
	return path
}

// resolve returns where a path leads for a process whose root is root. The result has no links, and need not exist.
func resolve(root, path string) (string, error) {
	resolved, rest, links := "/", path, 0
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name) // which takes /.. for /
		target, err := os.Readlink(filepath.Join(root, next))
		if err != nil {
			resolved = next
			continue
		}
		links++
		if links > mostLinks {
			return "", unix.ELOOP
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = target + "/" + rest
	}
	return resolved, nil
}

// makeMountPoint returns the resolved path of a folder or a file, which it makes if need be.
// It is for use inside the new root.
func makeMountPoint(path string, isFolder bool) (string, error) {
	resolved, err := resolve("/", path)
	switch {
	case err != nil:
		return "", err
	case resolved == "/":
		return "", errors.New("it leads to the root")
	case isFolder:
		return resolved, os.MkdirAll(resolved, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(resolved), 0o755); err != nil {
		return "", err
	}
	if err := unix.Mknod(resolved, unix.S_IFREG|0o644, 0); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	return resolved, nil
}
