// Aarch64 optimizes AArch64 programs with Temper and BOLT, runs the results in an emulator, and counts the branches
// that they take and the cache lines that they use. It times nothing. See ../README.md.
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
	dir, out  string
	temper    string
	workloads []workload
	flags     []string // for temper optimize
	reuse     bool
}

func main() {
	c, err := parseFlags(os.Args[1:])
	harness.Main("aarch64", err, c.run)
}

func parseFlags(args []string) (c config, err error) {
	flags := flag.NewFlagSet("aarch64", flag.ContinueOnError)
	flags.StringVar(&c.dir, "dir", "", "`folder` that bench/aarch64/prepare has filled")
	flags.StringVar(&c.out, "out", "", "`folder` for profiles, rewritten programs and traces (default: out in -dir)")
	flags.StringVar(&c.temper, "temper", "", "`path` of the temper command (default: build this checkout)")
	flags.BoolVar(&c.reuse, "reuse", false, "keep an earlier run's training, and its runs of all but Temper's output")
	programs := flags.String("programs", "", "the programs to measure, with commas between them (default: all)")
	optimize := flags.String("flags", "", "more flags for temper optimize")
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	if c.dir == "" || flags.NArg() > 0 {
		return c, errors.New("give -dir, and no other arguments than flags")
	}
	c.flags = strings.Fields(*optimize)
	c.workloads, err = workloadsNamed(*programs)
	return c, err
}

func workloadsNamed(names string) (chosen []workload, err error) {
	all := workloads()
	if names == "" {
		return all, nil
	}
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(all, func(w workload) bool { return w.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no program %q", name)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}

func (c config) run(ctx context.Context) (err error) {
	if c.out == "" {
		c.out = filepath.Join(c.dir, "out")
	}
	if err := os.MkdirAll(c.out, 0o755); err != nil {
		return err
	}
	// The plugin finds a file by its name in the process's maps.
	for _, folder := range []*string{&c.dir, &c.out} {
		if *folder, err = harness.RealPath(*folder); err != nil {
			return err
		}
	}
	if c.temper, err = harness.FindTemper(ctx, c.temper, c.out); err != nil {
		return err
	}
	plugin, err := buildPlugin(ctx, c.out)
	if err != nil {
		return err
	}
	fmt.Print(tableHead)
	for _, w := range c.workloads {
		if err := (experiment{config: c, workload: w, plugin: plugin}).run(ctx); err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
	}
	return nil
}
