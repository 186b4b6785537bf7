package main

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/temper-opt/temper/bench/internal/stress"
)

// A suite is a program that tests itself. It runs in a tree of its own, prints a line for each test that passes,
// and adds its /proc/self/maps to the file that $MAPS names.
type suite struct {
	name string
	// install fills the tree that is the current folder, which already has "programs" and an empty "bin".
	install []string
	// rewritten holds patterns of the tree's files to rewrite. The suite must load them all.
	rewritten []string
	// libraries names those of the system that are copied into the tree, and rewritten too.
	libraries []string
	// command starts with a program's path, absolute or in the tree, and runs in the tree's folder "work".
	command []string
	// training holds more arguments, with which the command runs only a part of its tests. By default it is "train".
	training []string
	// refusal, if not empty, holds the words with which temper must refuse each of the files.
	refusal string
}

func suites() []suite { return slices.Concat(applications(), runtimes(), inspectors()) }

// script returns the command that runs a shell script of the folder "programs".
func script(name string) []string { return []string{"/bin/sh", "../programs/" + name} }

// onLibraries returns a suite that runs the same program, unchanged, on rewrites of libc and more.
func (s suite) onLibraries(more ...string) suite {
	s.name += "-on-libraries"
	s.rewritten = nil
	s.refusal = ""
	s.libraries = append([]string{"libc.so.6"}, more...)
	return s
}

func (s suite) trainingArguments() []string {
	if s.training == nil {
		return []string{"train"}
	}
	return s.training
}

// observe runs the suite's command in a tree.
func (s suite) observe(ctx context.Context, tree string, limit time.Duration, more ...string) (stress.Outcome, error) {
	program := s.command[0]
	if !filepath.IsAbs(program) {
		program = filepath.Join(tree, program)
	}
	env := []string{"MAPS=" + filepath.Join(tree, mapsFile), "PATH=" + filepath.Join(tree, "bin") + ":/usr/bin:/bin"}
	if len(s.libraries) > 0 {
		env = append(env, "LD_LIBRARY_PATH="+filepath.Join(tree, libraryFolder))
	}
	return stress.Command{
		Path:  program,
		Args:  slices.Concat([]string{program}, s.command[1:], more),
		Env:   env,
		Dir:   filepath.Join(tree, workFolder),
		Limit: limit,
	}.Observe(ctx)
}
