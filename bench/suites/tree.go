package main

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/bench/internal/stress"
)

//go:embed programs
var programs embed.FS

const systemLibraries = "/usr/lib/x86_64-linux-gnu"

// These lie in a suite's tree.
const (
	libraryFolder = "system"
	workFolder    = "work"
	mapsFile      = "maps"
)

// makeTree installs the suite, and returns the files to rewrite, relative to the tree.
func (s suite) makeTree(ctx context.Context, tree string) ([]string, error) {
	if err := os.CopyFS(tree, programs); err != nil {
		return nil, err
	}
	for _, folder := range []string{"bin", workFolder} {
		if err := os.Mkdir(filepath.Join(tree, folder), 0o755); err != nil {
			return nil, err
		}
	}
	for _, line := range s.install {
		if _, err := harness.Execute(ctx, tree, "sh", "-ec", line); err != nil {
			return nil, fmt.Errorf("%w\nbench/robustness.md lists the packages to install", err)
		}
	}
	files, err := findFiles(tree, s.rewritten)
	if err != nil {
		return nil, err
	}
	for _, name := range s.libraries {
		file := filepath.Join(libraryFolder, name)
		if err := stress.CopyProgram(filepath.Join(systemLibraries, name), filepath.Join(tree, file)); err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// findFiles returns the matches of the patterns, each of which must have one.
func findFiles(tree string, patterns []string) (files []string, err error) {
	for _, pattern := range patterns {
		matches, err := fs.Glob(os.DirFS(tree), pattern)
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 {
			return nil, fmt.Errorf("no file matches %s", pattern)
		}
		files = append(files, matches...)
	}
	// A link could lead the rewrite out of the tree.
	for _, file := range files {
		info, err := os.Lstat(filepath.Join(tree, file))
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is no regular file", file)
		}
	}
	return files, nil
}

func copyTree(ctx context.Context, from, to string) error {
	_, err := harness.Execute(ctx, "", "cp", "-a", from, to)
	return err
}
