package main

import (
	"path/filepath"

	"github.com/temper-opt/temper/bench/internal/stress"
)

const (
	systemLibraries = "/usr/lib/x86_64-linux-gnu"
	libraryFolder   = "system"
	loader          = "ld-linux-x86-64.so.2"
)

// onLibraries returns a suite that runs the same program, unchanged, on rewrites of the loader, libc and more.
func (s suite) onLibraries(more ...string) suite {
	s.name, s.libraries = s.name+"-on-libraries", append([]string{loader, "libc.so.6"}, more...)
	return s
}

// copyLibraries returns the copies' paths, relative to the tree.
func copyLibraries(tree string, names []string) (files []string, err error) {
	for _, name := range names {
		file := filepath.Join(libraryFolder, name)
		if err := stress.CopyProgram(filepath.Join(systemLibraries, name), filepath.Join(tree, file)); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
