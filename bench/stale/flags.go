package main

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// A config is what the command line asks for.
type config struct {
	dir                string // absolute
	pairs              []pair
	temper             string // empty to build it
	runs               int
	withBOLT           bool
	recount, countOnly bool
}

func parseFlags(args []string) (c config, err error) {
	var known []string
	for _, p := range pairs() {
		known = append(known, p.name)
	}
	flags := flag.NewFlagSet("stale", flag.ContinueOnError)
	flags.StringVar(&c.dir, "dir", "", "`folder` of the pairs, prepared if need be")
	names := flags.String("pairs", strings.Join(known, ","), "the pairs to measure")
	flags.StringVar(&c.temper, "temper", "", "`path` of the temper command (default: build this checkout)")
	flags.IntVar(&c.runs, "runs", 3, "rounds in which optimize is timed with each profile")
	flags.BoolVar(&c.withBOLT, "bolt", true, "measure BOLT on the native pairs, reusing its outputs of an earlier run")
	flags.BoolVar(&c.recount, "recount", false, "take Temper's counts again, as after a change to their format")
	flags.BoolVar(&c.countOnly, "count-only", false, "stop once the counts are there")
	switch err := flags.Parse(args); {
	case err != nil:
		return c, err
	case flags.NArg() > 0:
		return c, fmt.Errorf("unexpected argument %q; name pairs with -pairs", flags.Arg(0))
	case c.dir == "":
		return c, errors.New("give -dir")
	case c.runs < 1:
		return c, errors.New("-runs must be at least 1")
	}
	for name := range strings.SplitSeq(*names, ",") {
		i := slices.Index(known, name)
		if i < 0 {
			return c, fmt.Errorf("unknown pair %q; choose from %s", name, strings.Join(known, ", "))
		}
		c.pairs = append(c.pairs, pairs()[i])
	}
	c.dir, err = filepath.Abs(c.dir)
	return c, err
}
