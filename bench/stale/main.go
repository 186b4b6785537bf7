// Stale measures how much of a fresh profile's gain is kept with the profile of an earlier build, and prints
// a Markdown table. The gain is the fall in taken branches under the new build's exact counts on another input.
//
//	stale -dir DIR [-pairs A,B] [-temper PATH]
//
// The script prepare builds each pair in DIR on first use. Besides the packages in ../README.md, the pair opt
// needs llvm-19-dev and clang-19, and compile fetches Go 1.25 unless OLD_GOROOT names it.
// Each pair's folder keeps the counts, the commands, and in out the optimized programs.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/temper-opt/temper/bench/internal/harness"
)

func main() {
	c, err := parseFlags(os.Args[1:])
	harness.Main("stale", err, func(ctx context.Context) error { return run(ctx, c) })
}

// run prints the rows that could be measured, even if others failed.
func run(ctx context.Context, c config) (err error) {
	if c.temper, err = harness.FindTemper(ctx, c.temper, c.dir); err != nil {
		return err
	}
	var rows []row
	var failures []error
	for _, p := range c.pairs {
		measured, err := measurePair(ctx, c, p)
		rows = append(rows, measured...)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", p.name, err))
		}
		if ctx.Err() != nil {
			break
		}
	}
	if len(rows) > 0 {
		fmt.Print(report(rows))
	}
	return errors.Join(failures...)
}
