// Package debugfile finds the separate debug file of a program where gdb looks for it, and makes the new one.
// It never asks the network.
package debugfile

import (
	"encoding/hex"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/temper-opt/temper/internal/base/realpath"
)

// SystemTree is the folder in which a system keeps its debug files, by build id and by the paths of their programs.
const SystemTree = "/usr/lib/debug"

// HiddenFolder may hold the debug files of the programs that lie beside it.
const HiddenFolder = ".debug"

// IsBeside reports whether a debug file lies in a program's folder, or in the hidden one there.
func IsBeside(file, program string) bool {
	folder := filepath.Dir(program)
	return filepath.Dir(file) == folder || filepath.Dir(file) == filepath.Join(folder, HiddenFolder)
}

// A Locator says where a file lies, so that the files which it names can be found.
type Locator struct {
	// Root is the folder that stands for "/", as in an unpacked image. It is empty for this system's own.
	Root string
	// Path is the file's path as seen under Root.
	Path string
	// Trees are folders of this system that are laid out like [SystemTree], and are searched before it.
	Trees []string
}

// Searching returns a locator that looks in a folder of this system first. That is laid out like [SystemTree], or holds
// unpacked debug packages. An empty name adds nothing.
func (l Locator) Searching(folder string) Locator {
	if folder != "" {
		l.Trees = slices.Concat([]string{folder, folder + SystemTree}, l.Trees)
	}
	return l
}

// Resolve returns the path, on this system and without links, of a file that the located one names. A relative name
// starts at the folder in which the located file really lies. No link leads out of the root.
func (l Locator) Resolve(name string) (string, error) {
	found, err := l.neighbour(name)
	if err != nil {
		return "", err
	}
	return found.OnHost(), nil
}

// OnHost returns the path by which this system reaches the located file.
func (l Locator) OnHost() string {
	if l.Root == "" {
		return l.Path
	}
	return filepath.Join(l.Root, l.Path)
}

// neighbour locates a file that exists, by a path without links.
func (l Locator) neighbour(name string) (_ Locator, err error) {
	if !filepath.IsAbs(name) {
		name = l.folder() + "/" + name // Join would cancel a ".." against a link
	}
	l.Path, err = l.withoutLinks(name)
	return l, err
}

// folder returns the absolute path of the folder in which the file really lies.
func (l Locator) folder() string {
	path, err := l.withoutLinks(l.Path)
	if err != nil {
		path, _ = filepath.Abs(l.Path) // fails only without a current folder, in which nothing is found
	}
	return filepath.Dir(path)
}

func (l Locator) withoutLinks(path string) (string, error) {
	if l.Root == "" {
		return realpath.Of(path)
	}
	const maxLinks = 40 // that the kernel follows in one path
	at, rest := "/", strings.Split(path, "/")
	for links := 0; len(rest) > 0; {
		next := filepath.Join(at, rest[0])
		rest = rest[1:]
		if _, err := os.Lstat(l.Root + next); err != nil {
			return "", err
		}
		target, err := os.Readlink(l.Root + next)
		if err != nil || next == "/" {
			at = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s: %w", path, syscall.ELOOP)
		}
		if filepath.IsAbs(target) {
			at = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return at, nil
}

// PathByBuildID returns where a tree keeps the debug file with a build id, which must not be empty.
func PathByBuildID(id []byte) string {
	return filepath.Join(".build-id", hex.EncodeToString(id[:1]), hex.EncodeToString(id[1:])+".debug")
}

// inTrees returns the places that a path below a tree stands for.
func (l Locator) inTrees(path string) (places []Locator) {
	for _, tree := range l.Trees {
		places = append(places, Locator{Path: tree + "/" + path, Trees: l.Trees})
	}
	return append(places, l.at(SystemTree+"/"+path))
}

// at locates another path under the same root.
func (l Locator) at(path string) Locator {
	l.Path = path
	return l
}
