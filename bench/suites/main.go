// Suites runs test suites before and after Temper rewrites their programs, and fails unless a rewrite passes
// whatever its original passes. See ../robustness.md.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/bench/internal/stress"
)

func main() {
	c, err := parseFlags(os.Args[1:])
	harness.Main("suites", err, c.run)
}

// run goes on after a fault, and returns them all.
func (c config) run(ctx context.Context) error {
	return c.InFolder(ctx, func(r stress.Rewriter, dir string) error {
		fmt.Println("| Suite | Mode | Files | Functions copied | Original passes | Rewrite passes | Verdict |")
		fmt.Println("|---|---|---|---|---|---|---|")
		var faults []error
		for _, s := range c.suites {
			faults = append(faults, c.runSuite(ctx, r, s, filepath.Join(dir, s.name)))
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
		return errors.Join(faults...)
	})
}

// runSuite prints a row for each mode as it ends. It removes dir unless there is a fault, as the trees are large.
func (c config) runSuite(ctx context.Context, r stress.Rewriter, s suite, dir string) error {
	b, err := s.takeBaseline(ctx, dir)
	if err != nil {
		fmt.Printf("| %s | | | | | | NO BASELINE |\n", s.name)
		return fmt.Errorf("%s: %w", s.name, err)
	}
	var faults []error
	for _, m := range c.modes {
		got := b.try(ctx, r, m)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		fmt.Printf("| %s | %s | %d | %d of %d | %d | %d | %s |\n",
			s.name, m, len(b.files), got.copied, got.functions, len(b.passes), got.passed, got.verdict())
		if got.fault != nil {
			faults = append(faults, fmt.Errorf("%s, %s: %w", s.name, m, got.fault))
		}
	}
	if len(faults) > 0 {
		return errors.Join(faults...)
	}
	return os.RemoveAll(dir)
}
