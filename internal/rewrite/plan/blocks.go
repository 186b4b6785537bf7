// Package plan puts lifted functions through the graph packages: it repairs their counts,
// and orders their blocks and the functions themselves.
package plan

import (
	"cmp"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/layout"
)

// countedCosts suits counters, which may lose increments but never gain them, and whose zeros are true.
func countedCosts() infer.Costs {
	const up, down, never = 1, 100, 10000
	return infer.Costs{
		BlockUp: up, BlockDown: down, EntryUp: up, EntryDown: down, ZeroBlockUp: never, UnknownBlockUp: 2 * up,
		JumpUp: up, JumpDown: down, FallThroughUp: up, FallThroughDown: down, UnknownJumpUp: 2 * up, UnknownFallThroughUp: up,
	}
}

// solverRounds keeps the time for inference in proportion. A huge, tangled function whose counts all contradict each
// other needs more rounds the larger it is, but the first thirty settle 99% of the contradictions, which is enough
// to order blocks by. An ordinary function is done long before its limit.
func solverRounds(g *lift.Graph) int { return 32 + 1<<19/len(g.Blocks) }

// Infer sets all the counts, unless they are estimates already. What was seen to run keeps a positive count.
func Infer(g *lift.Graph, counts *attach.Counts, opts infer.Options) error {
	if counts.Basis != profile.Measured {
		return nil
	}
	// Block 0 stands for the outside, which has an edge to every entry and landing pad.
	flow := &cfg.Graph{Blocks: make([]cfg.Block, 1, len(g.Blocks)+1), Edges: make([]cfg.Edge, 0, len(g.Edges))}
	for i, b := range g.Blocks {
		flow.Blocks = append(flow.Blocks, cfg.Block{Count: counts.Blocks[i], Exit: b.MayStop})
	}
	entered := uint64(0)
	for i, e := range g.Edges {
		if e.To == lift.Outside {
			flow.Blocks[e.From+1].Exit = true
			continue
		}
		if e.From == lift.Outside {
			entered += counts.Edges[i].Value
		}
		flow.Edges = append(flow.Edges, cfg.Edge{From: int(e.From + 1), To: int(e.To + 1), Count: counts.Edges[i], Unlikely: e.Kind == lift.Land && counts.Edges[i].Value == 0})
	}
	flow.Blocks[0].Count = cfg.Known(entered)
	if opts.Costs == (infer.Costs{}) {
		opts.Costs, opts.NoRebalance = countedCosts(), true
	}
	opts.MaxRounds = cmp.Or(opts.MaxRounds, solverRounds(g))
	if err := infer.Counts(flow, opts); err != nil {
		return err
	}
	keep := func(measured *cfg.Count, inferred cfg.Count) {
		*measured = cfg.Known(max(inferred.Value, min(measured.Value, 1)))
	}
	for i := range g.Blocks {
		keep(&counts.Blocks[i], flow.Blocks[i+1].Count)
	}
	inferred := flow.Edges
	for i, e := range g.Edges {
		if e.To != lift.Outside {
			keep(&counts.Edges[i], inferred[0].Count)
			inferred = inferred[1:]
		}
	}
	return nil
}

// Negligible returns the count of an edge that is not worth a search for its best place, in a program with this profile.
func Negligible(p *profile.Profile) uint64 {
	const share = 2e-7 // of the instructions
	return uint64(p.Executed() * share)
}

// stressTailWorth repeats only tails of under 16 bytes, when every edge weighs one.
const stressTailWorth = 1.0 / 16

// Blocks orders and splits the blocks of a function. counts is nil if it has none.
// It also returns the order that it used.
func Blocks(g *lift.Graph, counts *attach.Counts, opts layout.BlockOptions, zeros freq.ZeroCount) (emit.Plan, layout.BlockOrder, error) {
	plan := emit.Plan{Graph: g}
	shape := &cfg.Graph{Blocks: make([]cfg.Block, len(g.Blocks)), Edges: make([]cfg.Edge, 0, len(g.Edges))}
	for i, b := range g.Blocks {
		if shape.Blocks[i] = (cfg.Block{Size: int(b.Size), Instrs: int(b.Instrs)}); counts != nil {
			shape.Blocks[i].Count = counts.Blocks[i]
		}
	}
	if counts != nil {
		plan.EdgeCounts = make([]uint64, len(g.Edges))
	}
	for i, e := range g.Edges {
		edge := cfg.Edge{From: int(e.From), To: int(e.To)}
		if counts != nil {
			edge.Count, plan.EdgeCounts[i] = counts.Edges[i], counts.Edges[i].Value
		}
		if e.From != lift.Outside && e.To != lift.Outside {
			shape.Edges = append(shape.Edges, edge)
		}
	}
	opts.Seed ^= g.Function.Addr << 32 // a function's order does not depend on which others are copied
	wanted := opts.OrderFor(shape)
	if counts != nil && counts.Basis == profile.Guessed && opts.Order != layout.BlocksShuffle {
		opts.Order = layout.BlocksNone
	}
	order, err := layout.Blocks(shape, opts)
	switch {
	case err != nil:
	case counts != nil:
		if plan.Hot, plan.Cold = layout.Split(shape, order); zeros != freq.Optimistic {
			keepDoubtfulHot(&plan, counts)
		}
	case opts.Order == layout.BlocksShuffle: // the stress mode tries both areas, and repeated tails
		cut := (len(order) + 1) / 2
		plan.Hot, plan.Cold, plan.TailWorth = order[:cut], order[cut:], stressTailWorth
	default:
		plan.Hot = order
	}
	return plan, wanted, err
}
