// Package tree reads an application's folder, finds its ELF modules, and makes faithful copies of it in which some
// modules are replaced.
//
// Read lists the folder once. Every copy is made from that list, so what appears in the folder later is in none of
// them. The folder is never written to, and no copy shares an inode with it.
package tree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/temper-opt/temper/internal/base/realpath"
	"github.com/temper-opt/temper/internal/run/output"
)

// A Tree is a folder as Read saw it. It does not change afterwards.
type Tree struct {
	dir     string
	isImage bool
	entries []*entry // the root first, and each folder directly before what it holds
	byName  map[string]*entry
	sockets []string
	modules []*module // by first name
}

// An entry is a name in a tree, or in a copy of it.
type entry struct {
	name   string // relative; the root is "."
	rights output.Rights
	stamp  stamp
	device uint64 // what a device file stands for

	target       string  // of a link, as it is in a copy
	writtenAs    string  // of a link, as it is in the tree
	firstName    string  // of the file's hard links in the tree
	module       *module // that the file holds; or the Outside one that the link leads to
	broughtInFor string  // the file outside the tree that this one is a copy of
}

func (e *entry) kind() fs.FileMode { return e.rights.Mode().Type() }
func (e *entry) isFolder() bool    { return e.kind() == fs.ModeDir }
func (e *entry) isLink() bool      { return e.kind() == fs.ModeSymlink }
func (e *entry) isFile() bool      { return e.kind() == 0 }

type inode struct{ device, number uint64 }

// A stamp differs once a file has been written to, replaced or given other rights.
type stamp struct {
	inode
	size              int64
	modified, changed syscall.Timespec
}

func stampOf(info fs.FileInfo) stamp {
	status := info.Sys().(*syscall.Stat_t)
	return stamp{inode{status.Dev, status.Ino}, status.Size, status.Mtim, status.Ctim}
}

// Read lists a folder on this machine. The path dir may be a link.
func Read(ctx context.Context, dir string) (*Tree, error) {
	t, err := list(ctx, dir)
	if err != nil {
		return nil, err
	}
	t.makeLinksPortable()
	if err := t.findModules(ctx); err != nil {
		return nil, err
	}
	t.findOutsideModules()
	return t, nil
}

// ReadRoot lists an unpacked image. Its links mean something only inside it, so they are never followed or changed.
func ReadRoot(ctx context.Context, dir string) (*Tree, error) {
	t, err := list(ctx, dir)
	if err != nil {
		return nil, err
	}
	t.isImage = true
	if err := t.findModules(ctx); err != nil {
		return nil, err
	}
	return t, nil
}

// Dir returns the folder's absolute path, which has no link in it.
func (t *Tree) Dir() string { return t.dir }

func (t *Tree) path(name string) string { return filepath.Join(t.dir, name) }

func list(ctx context.Context, dir string) (*Tree, error) {
	resolved, err := realFolder(dir)
	if err != nil {
		return nil, readFailure(dir, err)
	}
	if resolved == "/" {
		return nil, fmt.Errorf("%s is the whole system, not one application's folder", dir)
	}
	t := &Tree{dir: resolved, byName: map[string]*entry{}}
	firstNames := map[inode]string{}
	err = walk(ctx, resolved, func(e *entry) error {
		switch {
		case e.kind() == fs.ModeSocket:
			t.sockets = append(t.sockets, e.name)
			return nil
		case e.isFolder() || e.isLink(): // the hard links of a link may lead to different places
		case firstNames[e.stamp.inode] == "":
			firstNames[e.stamp.inode] = e.name
		default:
			e.firstName = firstNames[e.stamp.inode]
		}
		t.entries = append(t.entries, e)
		t.byName[e.name] = e
		return nil
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// walk visits the entries of a folder in order, and follows no link.
func walk(ctx context.Context, dir string, visit func(*entry) error) error {
	return filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return readFailure(path, err)
		}
		if err := context.Cause(ctx); err != nil {
			return err
		}
		name, err := filepath.Rel(dir, path)
		if err != nil {
			return err
		}
		e, err := readEntry(path, name)
		if err != nil {
			return readFailure(path, err)
		}
		return visit(e)
	})
}

func readEntry(path, name string) (*entry, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	e := &entry{name: name, firstName: name, rights: output.RightsAt(path, info), stamp: stampOf(info)}
	e.device = info.Sys().(*syscall.Stat_t).Rdev
	if e.isLink() {
		e.writtenAs, err = os.Readlink(path)
		e.target = e.writtenAs
	}
	return e, err
}

// realFolder returns the absolute path of a folder, with no link in it.
func realFolder(dir string) (string, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		return "", syscall.ENOTDIR
	}
	return realpath.Of(dir)
}

func readFailure(path string, err error) error {
	return fmt.Errorf("cannot read %s: %w", printable(path), output.Cause(err))
}

// printable quotes a name that would garble a message.
func printable(name string) string {
	quoted := strconv.Quote(name)
	if quoted[1:len(quoted)-1] == name {
		return name
	}
	return quoted
}
