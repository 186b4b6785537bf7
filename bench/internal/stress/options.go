// Package stress rewrites copies of programs, and watches them run. See ../../robustness.md.
package stress

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"

	"github.com/temper-opt/temper/bench/internal/harness"
)

// Options holds the flags that the sweep and the suites share.
type Options struct {
	Temper   string // empty to build it
	Seed     uint64
	Cold     string
	Keep     bool
	Counting bool
}

// AddFlags declares the flags that fill o.
func (o *Options) AddFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.Temper, "temper", "", "`path` of the temper command (default: build this checkout)")
	flags.Uint64Var(&o.Seed, "seed", 1, "seed of the random block orders")
	flags.StringVar(&o.Cold, "cold-blocks", "copy", "with leave, half of each function stays in the original")
	flags.BoolVar(&o.Counting, "counting", false, "write counting copies instead of shuffled ones")
	flags.BoolVar(&o.Keep, "keep", false, "keep the temporary folder if there is a fault")
}

// InFolder calls work with a rewriter and a new temporary folder, which it removes afterwards.
func (o Options) InFolder(ctx context.Context, work func(r Rewriter, dir string) error) (err error) {
	dir, err := os.MkdirTemp("", "temper-stress-")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil && o.Keep {
			err = fmt.Errorf("%w\nthe files are in %s", err, dir)
		} else {
			err = cmp.Or(err, os.RemoveAll(dir))
		}
	}()
	// A process's maps name files by their real paths.
	resolved, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	if resolved, err = filepath.Abs(resolved); err != nil {
		return err
	}
	temper, err := harness.FindTemper(ctx, o.Temper, resolved)
	if err != nil {
		return err
	}
	return work(Rewriter{Temper: temper, Seed: o.Seed, Cold: o.Cold, Counting: o.Counting}, resolved)
}
