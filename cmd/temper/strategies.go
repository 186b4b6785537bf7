package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/layout"
)

// choice is a flag that takes one of some names, of which the first is the default.
type choice[Name ~string] struct {
	value *Name
	names []Name
}

func (c choice[Name]) String() string { return string(*c.value) }
func (c choice[Name]) Type() string   { return "NAME" }

func (c choice[Name]) Set(name string) error {
	if !slices.Contains(c.names, Name(name)) {
		return errors.New("choose from " + listOf(c.names))
	}
	*c.value = Name(name)
	return nil
}

func (c choice[Name]) choices() []string {
	names := make([]string, len(c.names))
	for i, name := range c.names {
		names[i] = string(name)
	}
	return names
}

func listOf[Name ~string](names []Name) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(names), "[]"), " ", ", ")
}

func addChoice[Name ~string](command *cobra.Command, flag string, value *Name, names []Name, usage string) {
	*value = names[0]
	command.Flags().Var(choice[Name]{value, names}, flag, usage+": "+listOf(names))
}

func addBlockFlags(command *cobra.Command, order *layout.BlockOrder, clustering *layout.Clustering, seed *uint64) {
	addChoice(command, "blocks", order, layout.BlockOrders(), "the block order")
	addChoice(command, "clustering", clustering, layout.Clusterings(),
		"how normal, branch-predictor, cache and cluster-shuffle make their chains")
	command.Flags().Uint64Var(seed, "seed", 42, "seed the random orders with `N`")
}

// inferenceFlags are the same for `optimize` and `graph infer`.
type inferenceFlags struct {
	infer.Options
	table   string
	changes map[string]int
}

func addInferenceFlags(command *cobra.Command) *inferenceFlags {
	f, flags := &inferenceFlags{}, command.Flags()
	addChoice(command, "method", &f.Method, infer.Methods(), "how counts are inferred")
	addChoice(command, "costs", &f.table, []string{"auto", "sample", "stale"}, "the costs of flow")
	flags.StringToIntVar(&f.changes, "cost", nil, "change costs of the table, as `NAME=N,...`: "+listOf(costNames()))
	flags.BoolVar(&f.NoEvenSharing, "no-even-sharing", false,
		"let one of several routes of equal cost take all the flow")
	flags.BoolVar(&f.NoRebalance, "no-rebalance", false,
		"do not split the flow through unknown regions evenly (the default with --costs stale)")
	flags.BoolVar(&f.NoJoinIslands, "no-join-islands", false, "leave flow that is cut off from the entry")
	addChoice(command, "propagation", &f.Propagation, infer.Propagations(), "how much propagate does")
	flags.IntVar(&f.MaxIterations, "max-iterations", 0,
		"stop propagate after `N` iterations, and not at its fixed point")
	command.PreRun = func(*cobra.Command, []string) { // as BOLT does
		f.NoRebalance = f.NoRebalance || f.table == "stale" && !flags.Changed("no-rebalance")
	}
	return f
}

func costNames() []string { return slices.Sorted(maps.Keys(costsByName(&infer.Costs{}))) }

func costsByName(c *infer.Costs) map[string]*int {
	return map[string]*int{
		"block-up":               &c.BlockUp,
		"block-down":             &c.BlockDown,
		"entry-up":               &c.EntryUp,
		"entry-down":             &c.EntryDown,
		"zero-block-up":          &c.ZeroBlockUp,
		"unknown-block-up":       &c.UnknownBlockUp,
		"jump-up":                &c.JumpUp,
		"jump-down":              &c.JumpDown,
		"fallthrough-up":         &c.FallThroughUp,
		"fallthrough-down":       &c.FallThroughDown,
		"unknown-jump-up":        &c.UnknownJumpUp,
		"unknown-fallthrough-up": &c.UnknownFallThroughUp,
	}
}

func (f *inferenceFlags) options() (infer.Options, error) {
	opts := f.Options
	opts.Costs = map[string]infer.Costs{"sample": infer.SampleCosts(), "stale": infer.StaleCosts()}[f.table]
	if len(f.changes) > 0 && f.table == "auto" {
		return opts, errors.New("--cost changes a table; add --costs sample or stale")
	}
	for _, name := range slices.Sorted(maps.Keys(f.changes)) {
		cost := costsByName(&opts.Costs)[name]
		if cost == nil {
			return opts, fmt.Errorf("there is no cost %q", name)
		}
		*cost = f.changes[name]
	}
	if f.table != "auto" && opts.Costs == (infer.Costs{}) {
		return opts, errors.New("at least one cost must be above zero")
	}
	return opts, infer.Counts(&cfg.Graph{Blocks: make([]cfg.Block, 1)}, opts)
}
