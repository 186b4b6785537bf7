package main

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/temper-opt/temper"
	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/bench/internal/stress"
)

// A mode is a way to rewrite a suite's files.
type mode string

const (
	trainedMode  mode = "trained"
	stressMode   mode = "stress"
	countingMode mode = "counting"
)

func modes() []mode { return []mode{trainedMode, stressMode, countingMode} }

// errRefused says that temper refused every file, as the suite expects.
var errRefused = errors.New("refused")

// A rewriteFile writes one program.
type rewriteFile func(ctx context.Context, in, out string) (temper.Rewrite, error)

// A tally sums up temper's summaries of a suite's files.
type tally struct{ functions, copied int }

// rewrite replaces the suite's files in tree.
func (b baseline) rewrite(ctx context.Context, r stress.Rewriter, m mode, tree string) (tally, error) {
	switch m {
	case stressMode:
		return b.rewriteEach(ctx, tree, r.Shuffle)
	case countingMode:
		return b.rewriteEach(ctx, tree, r.Instrument)
	}
	trainingTree, err := b.train(ctx, r)
	if err != nil {
		return tally{}, err
	}
	return b.rewriteEach(ctx, tree, func(ctx context.Context, in, out string) (temper.Rewrite, error) {
		file, err := filepath.Rel(tree, out)
		if err != nil {
			return temper.Rewrite{}, err
		}
		return r.Optimize(ctx, in, out, stress.CountsOf(filepath.Join(trainingTree, file)))
	})
}

// train runs a part of the suite on counting copies, and returns the tree that has their counts.
func (b baseline) train(ctx context.Context, r stress.Rewriter) (string, error) {
	tree, err := b.newTree(ctx, "training")
	if err != nil {
		return "", err
	}
	if _, err := b.rewriteEach(ctx, tree, r.Instrument); err != nil {
		return "", err
	}
	got, err := b.observe(ctx, tree, b.limit, b.trainingArguments()...)
	if err != nil {
		return "", err
	}
	if got.Status != stress.Success {
		return "", fmt.Errorf("the training ended with %s\n%s", got.Status, harness.LastLines(got.Stderr))
	}
	if len(passes(got)) >= len(b.passes) {
		return "", errors.New("the training runs every test, so no untrained path would be tried")
	}
	return tree, checkCounted(tree, b.files)
}

// rewriteEach leaves a file as it is if temper refuses it in the words that the suite expects.
func (b baseline) rewriteEach(ctx context.Context, tree string, rewrite rewriteFile) (sum tally, err error) {
	refused := 0
	for _, file := range b.files {
		summary, err := rewrite(ctx, filepath.Join(b.installed(), file), filepath.Join(tree, file))
		if b.expects(err) {
			refused++
		} else if err != nil {
			return sum, fmt.Errorf("%s: %w", file, err)
		}
		sum.functions += summary.Functions
		sum.copied += summary.Copied
	}
	if refused == len(b.files) {
		return sum, errRefused
	}
	return sum, nil
}

func (s suite) expects(err error) bool {
	var failure stress.Failure
	return s.refusal != "" && errors.As(err, &failure) && failure.Refuses(s.refusal)
}
