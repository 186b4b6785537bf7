// Suites runs test suites on stress-mode rewrites beside their originals, and fails unless a rewrite passes
// whatever its original passes. See ../robustness.md.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/bench/internal/stress"
)

//go:embed programs
var programs embed.FS

// A config is what the command line asks for.
type config struct {
	stress.Options
	suites []suite
}

func main() {
	c, err := parseFlags(os.Args[1:])
	harness.Main("suites", err, c.run)
}

func parseFlags(args []string) (c config, err error) {
	var known []string
	for _, s := range suites() {
		known = append(known, s.name)
	}
	flags := flag.NewFlagSet("suites", flag.ContinueOnError)
	c.AddFlags(flags)
	names := flags.String("suites", strings.Join(known, ","), "the suites to run")
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	if flags.NArg() > 0 {
		return c, fmt.Errorf("unexpected argument %q; name suites with -suites", flags.Arg(0))
	}
	for name := range strings.SplitSeq(*names, ",") {
		i := slices.Index(known, name)
		if i < 0 {
			return c, fmt.Errorf("unknown suite %q; choose from %s", name, strings.Join(known, ", "))
		}
		c.suites = append(c.suites, suites()[i])
	}
	return c, nil
}

// run prints a row for each suite as it ends, and goes on after a fault.
func (c config) run(ctx context.Context) error {
	return c.InFolder(ctx, func(r stress.Rewriter, dir string) error {
		fmt.Print("| Suite | Files rewritten | Functions copied | Original passes | Rewrite passes | Verdict |\n|---|---|---|---|---|---|\n")
		var faults []error
		for i, s := range c.suites {
			got, err := s.run(ctx, r, filepath.Join(dir, fmt.Sprint(i)))
			if ctx.Err() != nil {
				return ctx.Err()
			}
			verdict := "ok"
			if err != nil {
				verdict, faults = "FAULT", append(faults, fmt.Errorf("%s: %w", s.name, err))
			}
			fmt.Printf("| %s | %d | %d of %d | %d | %d | %s |\n", s.name, got.files, got.copied, got.functions, got.original, got.rewrite, verdict)
		}
		return errors.Join(faults...)
	})
}
