// Advice sets the verdicts of temper check beside measured gains, and prints a Markdown table.
//
//	advice -dir DIR [-programs A,B] [-rounds N] [-temper PATH]
//
// It optimizes each program with the command that temper check gives, or with --system if that gives none, and times
// the output on another input. See ../README.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/bench/internal/harness"
)

// A config is what the command line asks for.
type config struct {
	dir      string // absolute
	programs []program
	rounds   int
	temper   string // empty to build it
}

func main() {
	c, err := parseFlags(os.Args[1:])
	harness.Main("advice", err, func(ctx context.Context) error { return run(ctx, c) })
}

func parseFlags(args []string) (c config, err error) {
	var known []string
	for _, p := range programs() {
		known = append(known, p.name)
	}
	flags := flag.NewFlagSet("advice", flag.ContinueOnError)
	flags.StringVar(&c.dir, "dir", "", "`folder` of the programs and inputs, prepared if need be")
	names := flags.String("programs", strings.Join(known, ","), "the programs to measure")
	flags.IntVar(&c.rounds, "rounds", 10, "rounds to time, at least 6; with 0, only check and try the commands")
	flags.StringVar(&c.temper, "temper", "", "`path` of the temper command (default: build this checkout)")
	switch err := flags.Parse(args); {
	case err != nil:
		return c, err
	case flags.NArg() > 0:
		return c, fmt.Errorf("unexpected argument %q; name programs with -programs", flags.Arg(0))
	case c.dir == "":
		return c, errors.New("give -dir")
	case c.rounds != 0 && c.rounds < 6:
		return c, errors.New("-rounds must be 0, or at least 6")
	}
	for name := range strings.SplitSeq(*names, ",") {
		i := slices.Index(known, name)
		if i < 0 {
			return c, fmt.Errorf("unknown program %q; choose from %s", name, strings.Join(known, ", "))
		}
		c.programs = append(c.programs, programs()[i])
	}
	c.dir, err = filepath.Abs(c.dir)
	return c, err
}

// run prints each row as it is done, and goes on after one that fails.
func run(ctx context.Context, c config) (err error) {
	if err := prepare(ctx, c); err != nil {
		return err
	}
	c.temper, err = harness.FindTemper(ctx, c.temper, c.workDir())
	if err != nil {
		return err
	}
	fmt.Println("| Program | Held out | Improvable | Verdict | Optimized as | CPU time |\n|---|---|---|---|---|---|")
	var failures []error
	for _, p := range c.programs {
		r, err := measure(ctx, c, p)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", p.name, err))
			r.result = "failed"
		}
		fmt.Println(r)
	}
	return errors.Join(failures...)
}

func (c config) workDir() string { return filepath.Join(c.dir, "advice") }

func prepare(ctx context.Context, c config) error {
	listed, err := harness.Execute(ctx, "", "go", "list", "-f", "{{.Dir}}", harness.Module+"/bench")
	if err != nil {
		return err
	}
	bench := strings.TrimSpace(string(listed))
	for _, p := range c.programs {
		if _, err := os.Stat(filepath.Join(c.dir, p.needs)); err == nil || p.needs == "" {
			continue
		}
		if _, err := harness.Execute(ctx, "", bench+"/workloads/prepare", c.dir, p.needs); err != nil {
			return err
		}
	}
	_, err = harness.Execute(ctx, "", bench+"/advice/prepare", c.dir)
	return err
}
