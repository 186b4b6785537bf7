// Package rewrite makes the new file: an optimized program, or a counting copy. The file is yet to be verified.
//
// Package plan makes the choices, emit turns each function's into code, and link joins that with the old program.
package rewrite

import (
	"context"
	"debug/elf"

	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/link"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/internal/rewrite/target"
	"github.com/temper-opt/temper/layout"
)

// Options says how the copies are laid out.
type Options struct {
	Inference   infer.Options
	ZeroCount   freq.ZeroCount
	Blocks      layout.BlockOrder
	Clustering  layout.Clustering
	Functions   layout.FunctionOrder
	Select      plan.SelectOptions
	NoInline    bool
	NoPromote   bool
	PadBranches bool
	Seed        uint64
	// Stamp records the whole original file in the output, which can then tell when an upgrade has made it stale.
	Stamp bool
	Debug link.Debug
}

// Optimized copies functions in the layout that a profile suggests.
func Optimized(
	ctx context.Context, cache *lift.GraphCache, functions []*lift.Function, counted *profile.Profile, opts Options,
) (*Output, error) {
	program := cache.Program
	target, err := targetFor(program.Arch)
	if err != nil {
		return nil, err
	}
	graphs, err := cache.Get(ctx, functions)
	if err != nil {
		return nil, err
	}
	counts, err := plan.InferCounts(ctx, program.Workers, graphs, counted, opts.Inference)
	if err != nil {
		return nil, err
	}
	selected, err := plan.Select(ctx, program, graphs, counts, opts.Select)
	if err != nil {
		return nil, err
	}
	expanded, err := plan.ExpandCalls(ctx, program, selected.Graphs, selected.Counts, opts.forCalls())
	if err != nil {
		return nil, err
	}
	ordered, tooLarge, err := plan.OrderBlocks(ctx, program.Workers, expanded, opts.forBlocks(counted))
	if err != nil {
		return nil, err
	}
	plans := plan.Refine(program.Arch, ordered, selected.Cold, opts.PadBranches)
	copies, err := assemble(ctx, program, target, plans)
	if err != nil {
		return nil, err
	}
	out := &Output{Copies: describeCopies(plans, copies), LayoutWarnings: layoutWarnings(tooLarge)}
	out.LeftOut, out.SpentBytes = selected.LeftOut, selected.Bytes
	out.Calls = plan.CountChangedCalls(plans)
	copies, err = orderFunctions(plans, copies, opts.Functions)
	if err != nil {
		return nil, err
	}
	input := link.Input{Program: program, Target: target, Copies: copies, Stamp: opts.Stamp, Debug: opts.Debug}
	out.File, out.Debug, err = link.File(ctx, input)
	if err != nil {
		return nil, err
	}
	return out, nil
}

// Counting copies functions in their own order, with counters. name is what the counts file calls the program.
func Counting(
	ctx context.Context, program *lift.Program, functions []*lift.Function, name string, to hook.Destination,
	debug link.Debug,
) (*Output, error) {
	img := program.Image
	target, err := targetFor(program.Arch)
	if err != nil {
		return nil, err
	}
	graphs, err := program.Graphs(ctx, functions, lift.ForCounting)
	if err != nil {
		return nil, err
	}
	plans, counters, err := plan.Counting(ctx, program, identify(img, name), graphs)
	if err != nil {
		return nil, err
	}
	plans, banks := plan.AddTwins(program, plans, counters)
	copies, err := assemble(ctx, program, target, plans)
	if err != nil {
		return nil, err
	}
	spec := &hook.Spec{
		Layout: counters, To: to, Banks: banks, InGo: program.Go != nil, InLibrary: img.IsLibrary(), Next: img.Start(),
		AfterLoader: img.IsLibrary() || img.Segment(elf.PT_INTERP) != nil,
	}
	input := link.Input{Program: program, Target: target, Copies: copies, Counting: spec, Debug: debug}
	file, carried, err := link.File(ctx, input)
	if err != nil {
		return nil, err
	}
	return &Output{File: file, Counters: counters, Debug: carried}, nil
}

// forCalls forces what it can in the stress mode.
func (o *Options) forCalls() plan.CallOptions {
	forced := o.Blocks == layout.BlocksShuffle
	return plan.CallOptions{NoInline: o.NoInline, NoPromote: o.NoPromote, Forced: forced, Seed: o.Seed}
}

func (o *Options) forBlocks(counted *profile.Profile) plan.BlockOptions {
	order := layout.BlockOptions{
		Order: o.Blocks, Clustering: o.Clustering, Seed: o.Seed, Negligible: plan.Negligible(counted),
	}
	return plan.BlockOptions{BlockOptions: order, ZeroCount: o.ZeroCount}
}

func identify(img *elfimage.Image, name string) profile.Program {
	id, _ := img.BuildID()
	return profile.Program{Name: name, Build: img.Fingerprint(), BuildID: id}
}

// assemble returns a copy for each plan. Where conditions are short, it first tries whether they reach all the copies.
func assemble(ctx context.Context, program *lift.Program, t target.Target, plans []plan.Plan) ([]*emit.Copy, error) {
	if near := program.Arch.ConditionalReach - 1; program.Arch.HasShortConditions() && plan.CopiedBytes(plans) < near {
		copies, err := assembleWithin(ctx, program, t, plans, int32(near))
		if err != nil || link.Extent(copies) < near {
			return copies, err
		}
	}
	return assembleWithin(ctx, program, t, plans, emit.AnyExtent)
}

// assembleWithin is for copies that span at most extent bytes. A schedule lives only until its copy is made.
func assembleWithin(
	ctx context.Context, program *lift.Program, t target.Target, plans []plan.Plan, extent int32,
) ([]*emit.Copy, error) {
	copies := make([]*emit.Copy, len(plans))
	err := program.Workers.Each(ctx, len(plans), func() func(int) error {
		scheduler := plan.NewScheduler(program)
		assembler := emit.NewAssembler(program, t, extent)
		return func(i int) error {
			copies[i] = assembler.Assemble(scheduler.Next(&plans[i]))
			return nil
		}
	})
	return copies, err
}

// orderFunctions returns the copies in the order in which they are placed.
func orderFunctions(plans []plan.Plan, copies []*emit.Copy, method layout.FunctionOrder) ([]*emit.Copy, error) {
	hotSizes := make([]int, len(copies))
	for i, c := range copies {
		hotSizes[i] = len(c.Fragments[plan.HotArea].Code)
	}
	order, err := plan.OrderFunctions(plans, hotSizes, method)
	if err != nil {
		return nil, err
	}
	ordered := make([]*emit.Copy, len(order))
	for place, i := range order {
		ordered[place] = copies[i]
	}
	return ordered, nil
}
