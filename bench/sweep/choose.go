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
	roots   []string
	count   int
	all     bool
	maxMiB  int64
	machine elf.Machine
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
		if stat.Size <= r.maxMiB<<20 && (!seen[id] || wanted(path)) && machineOf(path) == r.machine {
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

// machineOf returns the machine of a readable executable or shared library, and elf.EM_NONE for any other file.
func machineOf(path string) elf.Machine {
	file, err := os.Open(path)
	if err != nil {
		return elf.EM_NONE
	}
	defer file.Close() //nolint:errcheck // only read
	var h elf.Header64
	isELF := binary.Read(file, binary.LittleEndian, &h) == nil && bytes.HasPrefix(h.Ident[:], []byte(elf.ELFMAG))
	isLinked := elf.Type(h.Type) == elf.ET_EXEC || elf.Type(h.Type) == elf.ET_DYN
	if !isELF || !isLinked || elf.Class(h.Ident[elf.EI_CLASS]) != elf.ELFCLASS64 {
		return elf.EM_NONE
	}
	return elf.Machine(h.Machine)
}
