// Package rewrite makes the new file: an optimized program, or a counting copy. The file is yet to be verified.
package rewrite

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/debuginfo"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/internal/rewrite/hook"
	"github.com/temper-opt/temper/internal/rewrite/plan"
	"github.com/temper-opt/temper/layout"
)

// Options says how the copies are laid out.
type Options struct {
	Inference  infer.Options
	ZeroCount  freq.ZeroCount
	Blocks     layout.BlockOrder
	Clustering layout.Clustering
	Functions  layout.FunctionOrder
	ColdBlocks plan.ColdBlocks
	NoInline   bool
	Seed       uint64
}

// Output is a rewritten program.
type Output struct {
	File []byte
	// Copies describes the copied functions of an optimized program, in the order in which they were given.
	Copies []Copy
	// Counters says where a counting copy keeps its counts.
	Counters *counts.Layout
	// DebugWarnings name the debug information that the file goes without.
	DebugWarnings []string
	// LayoutWarnings say where the layout is not the one that was asked for.
	LayoutWarnings []string
}

// Copy describes the copy of one function.
type Copy struct {
	Graph *lift.Graph
	// Counts is nil if the function did not run.
	Counts *attach.Counts
	// Hot and Cold list the blocks that were copied. The others stay in the original.
	Hot, Cold []int
	// KeepsEntry says that calls through a pointer run the original.
	KeepsEntry bool
	// TakenBranches is how often the copy takes a branch, by the counts.
	TakenBranches uint64
}

// Optimized copies functions in the layout that a profile suggests.
func Optimized(
	ctx context.Context, cache *lift.GraphCache, functions []*lift.Function, counted *profile.Profile, opts Options,
) (*Output, error) {
	graphs, err := cache.Get(ctx, functions)
	if err != nil {
		return nil, err
	}
	plans, counts, warnings, err := planCopies(ctx, cache.Workers, graphs, counted.ByFunction(), plan.Negligible(counted), &opts)
	if err != nil {
		return nil, err
	}
	plan.Refine(plans, counts, opts.ColdBlocks, !opts.NoInline && !debuginfo.Has(cache.Image))
	copies, err := emit.Assemble(ctx, cache.Program, plans)
	if err != nil {
		return nil, err
	}
	ordered, err := plan.Functions(plans, counts, copies, layout.FunctionOptions{Order: opts.Functions})
	if err != nil {
		return nil, err
	}
	w := writer{Program: cache.Program}
	file, err := w.write(ctx, elfimage.NewWriter(w.Image, w.Referenced), ordered, nil)
	if err != nil {
		return nil, err
	}
	out := &Output{File: file, DebugWarnings: w.debugWarnings, LayoutWarnings: warnings}
	for i, p := range plans {
		out.Copies = append(out.Copies, Copy{p.Graph, counts[i], p.Hot, p.Cold, p.KeepsEntry, copies[i].TakenBranches})
	}
	return out, nil
}

// Counting copies functions in their own order, with counters. name is what the counts file calls the program.
func Counting(
	ctx context.Context, program *lift.Program, functions []*lift.Function, name string, to hook.Destination,
) (*Output, error) {
	graphs, err := program.Graphs(ctx, functions, lift.ForCounting)
	if err != nil {
		return nil, err
	}
	id, _ := program.Image.BuildID()
	plans, layout, err := hook.Plan(ctx, program, profile.Program{Name: name, Build: program.Image.Fingerprint(), BuildID: id}, graphs)
	if err != nil {
		return nil, err
	}
	copies, err := emit.Assemble(ctx, program, plans)
	if err != nil {
		return nil, err
	}
	w, elf := writer{Program: program}, elfimage.NewWriter(program.Image, program.Referenced)
	file, err := w.write(ctx, elf, copies, hook.Start(elf, program.Image, layout, to))
	return &Output{File: file, Counters: layout, DebugWarnings: w.debugWarnings}, err
}

// planCopies takes each graph through attach, infer and layout. A function that did not run has nil counts.
func planCopies(
	ctx context.Context, workers *parallel.Budget, graphs []*lift.Graph, records map[uint64][]*profile.Function, negligible uint64, opts *Options,
) (plans []emit.Plan, counts []*attach.Counts, warnings []string, err error) {
	plans, counts = make([]emit.Plan, len(graphs)), make([]*attach.Counts, len(graphs))
	order := layout.BlockOptions{Order: opts.Blocks, Clustering: opts.Clustering, Seed: opts.Seed, Negligible: negligible}
	var tooLarge atomic.Int64
	err = workers.Each(ctx, len(graphs), func() func(int) error {
		return func(i int) (err error) {
			g := graphs[i]
			if counts[i] = attach.SameBuild(g, records[g.Function.Addr]); counts[i] != nil {
				if err := plan.Infer(g, counts[i], opts.Inference); err != nil {
					return fmt.Errorf("the function at %#x: %w", g.Function.Addr, err)
				}
			}
			var used layout.BlockOrder
			if plans[i], used, err = plan.Blocks(g, counts[i], order, opts.ZeroCount); used != order.Order {
				tooLarge.Add(1)
			}
			return err
		}
	})
	if n := tooLarge.Load(); n > 0 {
		warnings = []string{fmt.Sprintf("ext-tsp stands in for optimal in %d of the functions, which have more than %d hot blocks", n, layout.MaxOptimalBlocks)}
	}
	return plans, counts, warnings, err
}
