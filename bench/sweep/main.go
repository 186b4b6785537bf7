// Sweep rewrites copies of the system's programs and libraries in the stress mode, and fails unless each is
// verified or refused for a known reason. See ../robustness.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/temper-opt/temper/bench/internal/harness"
	"github.com/temper-opt/temper/bench/internal/stress"
)

// A config is what the command line asks for.
type config struct {
	stress.Options
	rule
	minEligible float64 // percent
}

func main() {
	c, err := parseFlags(os.Args[1:])
	harness.Main("sweep", err, c.run)
}

func parseFlags(args []string) (c config, err error) {
	flags := flag.NewFlagSet("sweep", flag.ContinueOnError)
	c.AddFlags(flags)
	flags.IntVar(&c.count, "files", 1000, "take this many files, besides the programs that are run")
	flags.BoolVar(&c.all, "all", false, "take every file within -max-size")
	flags.Int64Var(&c.maxMiB, "max-size", 16, "leave out files of more than this many `MiB`")
	flags.Float64Var(&c.minEligible, "min-eligible", 97, "fail if less than this `percent` of the functions is eligible")
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	if c.count < 0 || c.maxMiB < 1 {
		return c, errors.New("-files must be at least 0, and -max-size at least 1")
	}
	if c.roots = flags.Args(); len(c.roots) == 0 {
		c.roots = []string{"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec"}
	}
	return c, nil
}

func (c config) run(ctx context.Context) error {
	installed, absent := findTrials(trials())
	files, found, err := c.choose(func(path string) bool { return installed[path] != nil })
	if err != nil {
		return err
	}
	log.Printf("rewriting %d of %d files; not installed, so not run: %v", len(files), found, absent)
	return c.InFolder(ctx, func(r stress.Rewriter, dir string) error {
		results := make([]result, len(files))
		var group errgroup.Group
		group.SetLimit(runtime.GOMAXPROCS(0))
		for i, path := range files {
			group.Go(func() error {
				folder := filepath.Join(dir, strconv.Itoa(i))
				if results[i] = examine(ctx, r, path, folder, installed[path]); results[i].fault != nil {
					return ctx.Err()
				}
				return os.RemoveAll(folder)
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		t := sum(results)
		fmt.Print(t)
		return t.verdict(c.minEligible)
	})
}
