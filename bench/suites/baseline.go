package main

import (
	"context"
	"path/filepath"
	"time"
)

// These tell a hang from a long suite on a busy machine. A rewrite's limit follows from the original's time.
const (
	originalLimit   = 10 * time.Minute
	leastLimit      = time.Minute
	slowdownAllowed = 20
)

// A baseline is a suite that is installed, with what it shows before any file is rewritten.
type baseline struct {
	suite
	dir    string   // holds the suite's trees
	files  []string // to rewrite, relative to a tree
	passes []string
	limit  time.Duration // for a run of a rewrite
}

// installed is the tree that the others are copied from. Nothing runs in it, so each starts with no leftovers.
func (b baseline) installed() string { return filepath.Join(b.dir, "installed") }

// newTree returns the path of a fresh copy of the installed tree.
func (b baseline) newTree(ctx context.Context, name string) (string, error) {
	tree := filepath.Join(b.dir, name)
	return tree, copyTree(ctx, b.installed(), tree)
}

// takeBaseline installs the suite in dir, and runs it as it is.
func (s suite) takeBaseline(ctx context.Context, dir string) (b baseline, err error) {
	b = baseline{suite: s, dir: dir}
	b.files, err = s.makeTree(ctx, b.installed())
	if err != nil {
		return b, err
	}
	tree, err := b.newTree(ctx, "original")
	if err != nil {
		return b, err
	}
	start := time.Now()
	got, err := s.observe(ctx, tree, originalLimit)
	if err != nil {
		return b, err
	}
	b.limit = leastLimit + slowdownAllowed*time.Since(start)
	b.passes = passes(got)
	if err := checkOriginal(got); err != nil {
		return b, err
	}
	return b, checkLoaded(tree, b.files)
}
