// Sweep rewrites copies of the system's files, or of packages' files, in the stress mode, and fails unless each is
// verified or refused for a known reason. See ../robustness.md.
package main

import (
	"context"
	"debug/elf"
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
	packages              string  // the folder of -packages or -arm64, or empty
	minEligible, minTaken float64 // percent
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
	flags.Float64Var(&c.minEligible, "min-eligible", 97,
		"fail if less than this `percent` of the functions is eligible")
	flags.Float64Var(&c.minTaken, "min-taken", 0, "fail below this `percent` of the files in C, C++, Rust and Go")
	flags.StringVar(&c.packages, "packages", "", "take all the files of a `folder` that packages/fetch has filled")
	arm64 := flags.String("arm64", "", "take all the files of a `folder` of Debian's arm64 packages")
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	if c.count < 0 || c.maxMiB < 1 {
		return c, errors.New("-files must be at least 0, and -max-size at least 1")
	}
	c.roots, c.machine = flags.Args(), elf.EM_X86_64
	switch {
	case c.packages != "" && *arm64 != "", c.packages+*arm64 != "" && len(c.roots) > 0:
		return c, errors.New("give only one of -packages, -arm64 and other folders")
	case *arm64 != "":
		c.packages, c.machine = *arm64, elf.EM_AARCH64
		fallthrough
	case c.packages != "":
		const anySize = 1 << 20
		c.packages, err = harness.RealPath(c.packages)
		c.rule = rule{roots: []string{c.packages}, all: true, maxMiB: anySize, machine: c.machine}
	case len(c.roots) == 0:
		c.roots = []string{"/usr/bin", "/usr/sbin", "/usr/lib", "/usr/libexec"}
	}
	return c, err
}

func (c config) run(ctx context.Context) error {
	sweep := c.sweepSystem
	if c.packages != "" {
		sweep = c.sweepPackages
	}
	return c.InFolder(ctx, func(r stress.Rewriter, dir string) error {
		results, err := sweep(ctx, r, dir)
		if err != nil {
			return err
		}
		t := sum(results)
		fmt.Print(t)
		return t.verdict(c.minEligible, c.minTaken)
	})
}

func (c config) sweepSystem(ctx context.Context, r stress.Rewriter, dir string) ([]result, error) {
	installed, absent := findTrials(trials())
	files, found, err := c.choose(func(path string) bool { return installed[path] != nil })
	if err != nil {
		return nil, err
	}
	log.Printf("rewriting %d of %d files; not installed, so not run: %v", len(files), found, absent)
	return examineEach(ctx, files, dir, func(path, folder string) result {
		return examine(ctx, r, path, folder, installed[path])
	})
}

func (c config) sweepPackages(ctx context.Context, r stress.Rewriter, dir string) ([]result, error) {
	m, err := newMirror(c.packages, filepath.Join(dir, "mirror"))
	if err != nil {
		return nil, err
	}
	listed := packageTrials()
	if c.machine == elf.EM_AARCH64 {
		if listed, err = debianTrials(c.packages); err != nil {
			return nil, err
		}
	}
	trials, err := m.findTrials(listed)
	if err != nil {
		return nil, err
	}
	files, _, err := c.choose(func(path string) bool { return trials[path] != nil })
	if err != nil {
		return nil, err
	}
	log.Printf("rewriting %d files", len(files))
	results, err := examineEach(ctx, files, dir, func(path, folder string) result {
		res := examine(ctx, r, path, folder, nil)
		if res.fault == nil && res.refusal == "" {
			res.fault = stress.CopyProgram(rewriteIn(folder, path), m.twin(path))
		}
		return res
	})
	if err != nil {
		return nil, err
	}
	for i, path := range files { // a counting copy keeps its counts where it was written
		if err := os.MkdirAll(filepath.Dir(rewriteIn(folderOf(dir, i), path)), 0o755); err != nil {
			return nil, err
		}
	}
	for i := range results {
		m.try(ctx, &results[i], trials[results[i].path], dir)
	}
	return results, ctx.Err()
}

func folderOf(dir string, file int) string { return filepath.Join(dir, strconv.Itoa(file)) }

// examineEach gives each file a folder of its own in dir, which stays only after a fault.
func examineEach(
	ctx context.Context, files []string, dir string, work func(path, folder string) result,
) ([]result, error) {
	results := make([]result, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, path := range files {
		group.Go(func() error {
			folder := folderOf(dir, i)
			results[i] = work(path, folder)
			if results[i].fault != nil {
				return ctx.Err()
			}
			return os.RemoveAll(folder)
		})
	}
	return results, group.Wait()
}
