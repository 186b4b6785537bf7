package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/bench/internal/stress"
)

// runLimit tells a hang from a long suite on a busy machine.
const runLimit = 10 * time.Minute

// A suite is a program that tests itself. It runs in a tree of its own, prints a line for each test that passes,
// and adds its /proc/self/maps to the file that $MAPS names.
type suite struct {
	name string
	// install fills the tree that is the current folder, which already has "programs" and an empty "bin".
	install []string
	// rewritten holds patterns of the files to rewrite. The suite must load them all.
	rewritten []string
	// command starts with a program in the tree, and runs in the tree's folder "work".
	command []string
	// libraries, if there are any, are the system's that are rewritten instead, along with its loader.
	libraries []string
}

// figures describes one suite's run.
type figures struct {
	files, functions, copied int
	original, rewrite        int // tests passed
}

// run builds two trees in dir that differ only in the rewritten files, and runs the suite in both at once.
func (s suite) run(ctx context.Context, r stress.Rewriter, dir string) (f figures, err error) {
	original, shuffled := filepath.Join(dir, "original"), filepath.Join(dir, "shuffled")
	files, err := s.makeTree(ctx, original)
	if err != nil {
		return f, err
	}
	if _, err := harness.Execute(ctx, "", "cp", "-a", original, shuffled); err != nil {
		return f, err
	}
	for _, file := range files {
		summary, err := r.Rewrite(ctx, filepath.Join(original, file), filepath.Join(shuffled, file))
		if err != nil {
			return f, fmt.Errorf("%s: %w", file, err)
		}
		f.files, f.functions, f.copied = f.files+1, f.functions+summary.Functions, f.copied+summary.Copied
	}

	var want, got stress.Outcome
	var group errgroup.Group
	group.Go(func() (err error) { want, err = s.commandIn(original).Observe(ctx); return err })
	group.Go(func() (err error) { got, err = s.commandIn(shuffled).Observe(ctx); return err })
	if err := group.Wait(); err != nil {
		return f, err
	}
	f.original, f.rewrite = len(passes(want)), len(passes(got))
	if err := judge(want, got); err != nil {
		return f, err
	}
	return f, errors.Join(checkLoaded(original, files), checkLoaded(shuffled, files))
}

func (s suite) commandIn(tree string) stress.Command {
	args := append([]string{filepath.Join(tree, s.command[0])}, s.command[1:]...)
	env := []string{"MAPS=" + filepath.Join(tree, mapsFile), "PATH=" + filepath.Join(tree, "bin") + ":/usr/bin:/bin"}
	if len(s.libraries) > 0 {
		args = append([]string{filepath.Join(tree, libraryFolder, loader)}, args...)
		env = append(env, "LD_LIBRARY_PATH="+filepath.Join(tree, libraryFolder))
	}
	return stress.Command{Path: args[0], Args: args, Env: env, Dir: filepath.Join(tree, "work"), Limit: runLimit}
}

// makeTree installs the suite, and returns the files to rewrite, relative to the tree.
func (s suite) makeTree(ctx context.Context, tree string) (files []string, err error) {
	if err := errors.Join(os.CopyFS(tree, programs), os.Mkdir(filepath.Join(tree, "bin"), 0o755), os.Mkdir(filepath.Join(tree, "work"), 0o755)); err != nil {
		return nil, err
	}
	for _, line := range s.install {
		if _, err := harness.Execute(ctx, tree, "sh", "-c", line); err != nil {
			return nil, fmt.Errorf("%w\nbench/robustness.md lists the packages to install", err)
		}
	}
	if len(s.libraries) > 0 {
		return copyLibraries(tree, s.libraries)
	}
	for _, pattern := range s.rewritten {
		matches, err := fs.Glob(os.DirFS(tree), pattern)
		if err != nil || len(matches) == 0 {
			return nil, errors.Join(fmt.Errorf("no file matches %s", pattern), err)
		}
		files = append(files, matches...)
	}
	// A link could lead the rewrite out of the tree.
	for _, file := range files {
		if info, err := os.Lstat(filepath.Join(tree, file)); err != nil || !info.Mode().IsRegular() {
			return nil, errors.Join(fmt.Errorf("%s is no regular file", file), err)
		}
	}
	return files, nil
}
