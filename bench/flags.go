package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/run/compare"
)

// A config is what the command line asks for.
type config struct {
	dir, out             string // absolute
	workloads            []workload
	withTemper, withBOLT bool
	temperPath           string // empty to build it
	earlierPath          string // another temper command, or empty
	extras               []extra
	rounds, costRuns     int
	quick                bool
}

// An extra is one more variant: a file that exists, or what optimize writes with more flags.
type extra struct {
	label string
	flags []string
	path  string // {} stands for the workload's name
}

func parseFlags(args []string) (config, error) {
	var c config
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.StringVar(&c.dir, "dir", "",
		"`folder` of the programs and inputs, prepared if need be (default: in the user's cache)")
	flags.StringVar(&c.out, "out", "", "`folder` for profiles and rewritten programs (default: out in -dir)")
	programs := flags.String("programs", strings.Join(workloadNames(), ","), "the programs to measure")
	tools := flags.String("tools", "temper,bolt", "the optimizers to measure")
	flags.StringVar(&c.temperPath, "temper", "", "`path` of the temper command (default: build this checkout)")
	flags.StringVar(&c.earlierPath, "earlier", "", "`path` of another temper command, to train and optimize with too")
	flags.IntVar(&c.rounds, "rounds", 30, "rounds of timing")
	flags.IntVar(&c.costRuns, "cost-runs", 3, "runs of instrument and optimize, whose median cost is reported")
	flags.BoolVar(&c.quick, "quick", false, "skip the tools' costs, and reuse BOLT's outputs of an earlier run")
	flags.Func("variant",
		"also time `label=value`: flags for temper optimize, or a file in which {} is the program's name; repeats",
		c.addExtra)
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	if flags.NArg() > 0 {
		return c, fmt.Errorf("unexpected argument %q; name programs with -programs", flags.Arg(0))
	}
	for _, err := range []error{c.selectWorkloads(*programs), c.selectTools(*tools), c.resolveFolders()} {
		if err != nil {
			return c, err
		}
	}
	return c, c.validate()
}

func (c *config) addExtra(spec string) error {
	label, value, _ := strings.Cut(spec, "=")
	if label == "" || value == "" || strings.Contains(label, "/") {
		return errors.New("want label=flags or label=path, with no slash in the label")
	}
	taken := func(e extra) bool { return e.label == label }
	isBuiltIn := slices.Contains([]string{controlLabel, temperLabel, earlierLabel}, label)
	if isBuiltIn || isBOLT(label) || slices.ContainsFunc(c.extras, taken) {
		return fmt.Errorf("the label %s is taken", label)
	}
	if strings.HasPrefix(value, "-") {
		c.extras = append(c.extras, extra{label: label, flags: strings.Fields(value)})
	} else {
		c.extras = append(c.extras, extra{label: label, path: value})
	}
	return nil
}

func (c *config) selectWorkloads(names string) error {
	for name := range strings.SplitSeq(names, ",") {
		i := slices.Index(workloadNames(), name)
		if i < 0 {
			return fmt.Errorf("unknown program %q; choose from %s", name, strings.Join(workloadNames(), ", "))
		}
		c.workloads = append(c.workloads, workloads()[i])
	}
	return nil
}

func (c *config) selectTools(names string) error {
	for name := range strings.SplitSeq(names, ",") {
		switch name {
		case "temper":
			c.withTemper = true
		case "bolt":
			c.withBOLT = true
		default:
			return fmt.Errorf("unknown tool %q; choose from temper, bolt", name)
		}
	}
	return nil
}

func (c *config) resolveFolders() (err error) {
	if c.dir == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("give -dir: %w", err)
		}
		c.dir = filepath.Join(cache, "temper-bench")
	}
	if c.out == "" {
		c.out = filepath.Join(c.dir, "out")
	}
	if c.dir, err = filepath.Abs(c.dir); err != nil {
		return err
	}
	c.out, err = filepath.Abs(c.out)
	return err
}

func (c *config) validate() error {
	switch {
	case c.rounds < compare.MinRounds:
		return fmt.Errorf("-rounds must be at least %d for a confidence interval", compare.MinRounds)
	case c.costRuns < 1:
		return errors.New("-cost-runs must be at least 1")
	case !c.withTemper && slices.ContainsFunc(c.extras, func(e extra) bool { return e.flags != nil }):
		return errors.New("a -variant with flags needs temper among -tools")
	}
	return nil
}
