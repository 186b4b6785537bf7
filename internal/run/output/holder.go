package output

import (
	"io/fs"
	"os"
	"slices"

	"github.com/pkg/xattr"
)

// A holder is something that can be given rights.
type holder interface {
	Chown(owner, group int) error
	Chmod(fs.FileMode) error
	Stat() (fs.FileInfo, error)
	attribute(name string) ([]byte, error)
	setAttribute(name string, value []byte) error
	removeAttribute(name string) error
}

type openFile struct{ *os.File }

func (f openFile) attribute(name string) ([]byte, error) { return xattr.FGet(f.File, name) }
func (f openFile) setAttribute(name string, value []byte) error {
	return xattr.FSet(f.File, name, value)
}
func (f openFile) removeAttribute(name string) error { return xattr.FRemove(f.File, name) }

func (f openFile) attributes() map[string][]byte {
	names, _ := xattr.FList(f.File) // a file system may have none
	return readAttributes(names, f.attribute)
}

// An entryPath names what may be a link, a FIFO or a device, none of which can safely be opened. It is not followed.
type entryPath string

func (p entryPath) Chown(owner, group int) error          { return os.Lchown(string(p), owner, group) }
func (p entryPath) Stat() (fs.FileInfo, error)            { return os.Lstat(string(p)) }
func (p entryPath) attribute(name string) ([]byte, error) { return xattr.LGet(string(p), name) }
func (p entryPath) setAttribute(name string, value []byte) error {
	return xattr.LSet(string(p), name, value)
}
func (p entryPath) removeAttribute(name string) error { return xattr.LRemove(string(p), name) }

func (p entryPath) Chmod(mode fs.FileMode) error {
	if mode.Type() == fs.ModeSymlink { // a link has no mode of its own
		return nil
	}
	return os.Chmod(string(p), mode)
}

func (p entryPath) attributes() map[string][]byte {
	names, _ := xattr.LList(string(p))
	return readAttributes(names, p.attribute)
}

func followedAttributes(path string) map[string][]byte {
	names, _ := xattr.List(path)
	return readAttributes(names, func(name string) ([]byte, error) { return xattr.Get(path, name) })
}

func readAttributes(names []string, get func(name string) ([]byte, error)) map[string][]byte {
	attributes := map[string][]byte{}
	for _, name := range names {
		value, _ := get(name)
		attributes[name] = slices.Clone(value) // which lies in a much larger buffer
	}
	return attributes
}
