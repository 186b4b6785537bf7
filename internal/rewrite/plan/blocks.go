package plan

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/base/portable"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/layout"
)

// BlockOptions says how the blocks of each function are ordered and split.
type BlockOptions struct {
	layout.BlockOptions
	ZeroCount freq.ZeroCount
}

// Negligible returns the count up to which an edge is not worth a search for its best place, under this profile.
func Negligible(p *profile.Profile) uint64 {
	const share = 2e-7 // of the instructions
	return portable.Uint64(p.Executed() * share)
}

// OrderBlocks returns plans that copy all the blocks of their graphs.
// It also returns how many functions were too large for the order that opts asks for, and got another.
func OrderBlocks(
	ctx context.Context, workers *parallel.Budget, unordered []Plan, opts BlockOptions,
) (plans []Plan, tooLarge int, err error) {
	plans = make([]Plan, len(unordered))
	var substituted atomic.Int64
	err = workers.Each(ctx, len(plans), func() func(int) error {
		return func(i int) (err error) {
			shape := layoutGraph(unordered[i].Graph, unordered[i].Counts)
			if opts.OrderFor(shape) != opts.Order {
				substituted.Add(1)
			}
			plans[i], err = orderBlocks(unordered[i], shape, opts)
			return err
		}
	})
	return plans, int(substituted.Load()), err
}

// stressByteWorth repeats only tails of under 16 bytes, when every edge weighs one.
const stressByteWorth = 1.0 / 16

func orderBlocks(plan Plan, shape *cfg.Graph, opts BlockOptions) (Plan, error) {
	counts := plan.Counts
	opts.Seed ^= plan.Graph.Function.Addr << 32 // a function's order does not depend on which others are copied
	shuffles := opts.Order == layout.BlocksShuffle
	if counts != nil && counts.Basis == profile.Guessed && !shuffles {
		opts.Order = layout.BlocksNone
	}
	order, err := layout.Blocks(shape, opts.BlockOptions)
	if err != nil {
		return Plan{}, err
	}
	plan.Hot = order
	switch {
	case counts != nil:
		plan.Hot, plan.Cold = layout.Split(shape, order)
		if opts.ZeroCount != freq.Optimistic {
			plan.Hot, plan.Cold = withDoubtfulHot(&plan)
		}
	case shuffles: // the stress mode tries both areas, and repeated tails
		half := (len(order) + 1) / 2
		plan.Hot, plan.Cold = order[:half], order[half:]
		plan.ByteWorth = stressByteWorth
	}
	plan.Hot, plan.Cold = withExclusivesTogether(&plan)
	return plan, nil
}

// layoutGraph returns the blocks of g and the edges among them. counts may be nil.
func layoutGraph(g *lift.Graph, counts *attach.Counts) *cfg.Graph {
	shape := &cfg.Graph{Blocks: make([]cfg.Block, len(g.Blocks)), Edges: make([]cfg.Edge, 0, len(g.Edges))}
	for i, b := range g.Blocks {
		shape.Blocks[i] = cfg.Block{Size: int(b.Size), Instrs: int(b.Instrs)}
		if counts != nil {
			shape.Blocks[i].Count = counts.Blocks[i]
		}
	}
	for i, e := range g.Edges {
		if e.From == lift.Outside || e.To == lift.Outside {
			continue
		}
		edge := cfg.Edge{From: int(e.From), To: int(e.To)}
		if counts != nil {
			edge.Count = counts.Edges[i]
		}
		shape.Edges = append(shape.Edges, edge)
	}
	return shape
}

// evidentCount is how often a branch must have gone another way before a way that was never seen is, with 95%
// confidence, below the share at which an edge is cold.
const evidentCount = uint64(3 / freq.DefaultThreshold)

// withDoubtfulHot moves to the end of the hot blocks those whose zero is neither exact nor backed by enough evidence.
func withDoubtfulHot(p *Plan) (hot, cold []int) {
	g, counts := p.Graph, p.Counts
	if !slices.Contains(counts.Unseen, true) {
		return p.Hot, p.Cold
	}
	doubtful := make([]bool, len(g.Blocks))
	work := slices.DeleteFunc(slices.Clone(p.Hot), func(b int) bool { return counts.Blocks[b].Value >= evidentCount })
	for ; len(work) > 0; work = work[1:] {
		for edge, end := g.Out(int32(work[0])); edge < end; edge++ {
			to := g.Edges[edge].To
			if to != lift.Outside && to != 0 && !doubtful[to] && counts.Unseen[to] && counts.Blocks[to].Value == 0 {
				doubtful[to] = true
				work = append(work, int(to))
			}
		}
	}
	hot = slices.Clip(p.Hot)
	for _, b := range p.Cold {
		if doubtful[b] {
			hot = append(hot, b)
		} else {
			cold = append(cold, b)
		}
	}
	return hot, cold
}
