package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/temper-opt/temper/bench/internal/stress"
)

// A result is what became of a suite in one mode.
type result struct {
	tally
	passed  int
	refused bool // as expected
	fault   error
}

// try rewrites the suite's files in a new tree, and compares a run there with the baseline.
func (b baseline) try(ctx context.Context, r stress.Rewriter, m mode) result {
	tree, err := b.newTree(ctx, string(m))
	if err != nil {
		return result{fault: err}
	}
	sum, err := b.rewrite(ctx, r, m, tree)
	if errors.Is(err, errRefused) {
		return result{refused: true}
	}
	if err != nil {
		return result{fault: err}
	}
	// It runs even if it should have been refused, which shows what the refusal is good for.
	got, err := b.observe(ctx, tree, b.limit)
	if err == nil {
		err = b.checkRun(got, m, tree)
	}
	if b.refusal != "" {
		err = errors.Join(fmt.Errorf("temper should have refused each file with the words %q", b.refusal), err)
	}
	return result{tally: sum, passed: len(passes(got)), fault: err}
}

func (b baseline) checkRun(got stress.Outcome, m mode, tree string) error {
	wanted := b.passes
	if m == countingMode {
		wanted = withoutDWARF(wanted)
	}
	if err := judge(wanted, got); err != nil {
		return err
	}
	if err := checkLoaded(tree, b.files); err != nil {
		return err
	}
	if m == countingMode {
		return checkCounted(tree, b.files)
	}
	return nil
}

func (r result) verdict() string {
	switch {
	case r.fault != nil:
		return "FAULT"
	case r.refused:
		return "refused"
	}
	return "ok"
}
