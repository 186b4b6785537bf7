package main

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// debugFiles holds ELF files that have no code.
const debugFiles = "/usr/lib/debug"

// A rule chooses files by their paths, headers and sizes alone, so that no outcome can sway it.
type rule struct {
	roots  []string
	count  int
	all    bool
	maxMiB int64
}

// choose returns the first files in the order of their paths' hashes, and those that are wanted anyway.
// found is how many there were to choose from.
func (r rule) choose(wanted func(path string) bool) (files []string, found int, err error) {
	candidates, err := r.candidates(wanted)
	if err != nil {
		return nil, 0, err
	}
	slices.SortFunc(candidates, func(a, b string) int {
		x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
		return bytes.Compare(x[:], y[:])
	})
	for i, path := range candidates {
		if r.all || i < r.count || wanted(path) {
			files = append(files, path)
		}
	}
	return files, len(candidates), nil
}

// candidates lists a file that has several hard links once, unless a later one is wanted.
func (r rule) candidates(wanted func(path string) bool) (paths []string, err error) {
	type identity struct{ device, inode uint64 }
	seen := map[identity]bool{}
	visit := func(path string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrPermission) || path == debugFiles {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		var stat syscall.Stat_t
		if err := syscall.Lstat(path, &stat); err != nil {
			return &fs.PathError{Op: "lstat", Path: path, Err: err}
		}
		id := identity{stat.Dev, stat.Ino}
		if stat.Size <= r.maxMiB<<20 && (!seen[id] || wanted(path)) && isLinkedProgram(path) {
			seen[id] = true
			paths = append(paths, path)
		}
		return nil
	}
	for _, root := range r.roots {
		if err := filepath.WalkDir(root, visit); err != nil {
			return nil, err
		}
	}
	return paths, nil
}

// isLinkedProgram reports whether path is a readable x86-64 executable or shared library.
func isLinkedProgram(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	var h elf.Header64
	return binary.Read(file, binary.LittleEndian, &h) == nil &&
		bytes.HasPrefix(h.Ident[:], []byte(elf.ELFMAG)) && elf.Class(h.Ident[elf.EI_CLASS]) == elf.ELFCLASS64 &&
		elf.Machine(h.Machine) == elf.EM_X86_64 && (elf.Type(h.Type) == elf.ET_EXEC || elf.Type(h.Type) == elf.ET_DYN)
}
