package main

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/temper-opt/temper/bench/internal/stress"
)

// A config is what the command line asks for.
type config struct {
	stress.Options
	suites []suite
	modes  []mode
}

func parseFlags(args []string) (c config, err error) {
	flags := flag.NewFlagSet("suites", flag.ContinueOnError)
	c.AddFlags(flags)
	suiteNames := flags.String("suites", "", "the suites to run, with commas between (default: all)")
	modeNames := flags.String("modes", "", "any of trained, stress and counting, with commas between (default: all)")
	if err := flags.Parse(args); err != nil {
		return c, err
	}
	if flags.NArg() > 0 {
		return c, fmt.Errorf("unexpected argument %q; name suites with -suites", flags.Arg(0))
	}
	if c.Counting {
		if *modeNames != "" {
			return c, errors.New("-counting stands for -modes counting; give only one of them")
		}
		*modeNames = string(countingMode)
	}
	c.suites, err = choose(*suiteNames, suites(), func(s suite) string { return s.name })
	if err != nil {
		return c, fmt.Errorf("-suites: %w", err)
	}
	c.modes, err = choose(*modeNames, modes(), func(m mode) string { return string(m) })
	if err != nil {
		return c, fmt.Errorf("-modes: %w", err)
	}
	return c, nil
}

// choose returns each of the known that a list with commas names, once. An empty list names them all.
func choose[T suite | mode](list string, known []T, nameOf func(T) string) ([]T, error) {
	if list == "" {
		return known, nil
	}
	var names []string
	for _, item := range known {
		names = append(names, nameOf(item))
	}
	wanted := strings.Split(list, ",")
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("%q is unknown; choose from %s", name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(known, func(item T) bool { return !slices.Contains(wanted, nameOf(item)) }), nil
}
