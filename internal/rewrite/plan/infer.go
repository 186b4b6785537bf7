package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/base/parallel"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
)

// InferCounts returns the repaired counts of each graph. Those of a function that did not run are nil.
func InferCounts(
	ctx context.Context, workers *parallel.Budget, graphs []*lift.Graph, counted *profile.Profile, opts infer.Options,
) ([]*attach.Counts, error) {
	records := counted.ByFunction()
	counts := make([]*attach.Counts, len(graphs))
	err := workers.Each(ctx, len(graphs), func() func(int) error {
		return func(i int) (err error) {
			g := graphs[i]
			measured := attach.SameBuild(g, records[g.Function.Addr])
			if measured == nil {
				return nil
			}
			if counts[i], err = Infer(g, measured, opts); err != nil {
				return fmt.Errorf("the function at %#x: %w", g.Function.Addr, err)
			}
			return nil
		}
	})
	return counts, err
}

// Infer returns counts that are complete and form a flow. Estimates are that already, and are returned as they are.
// What was seen to run keeps a positive count.
func Infer(g *lift.Graph, measured *attach.Counts, opts infer.Options) (*attach.Counts, error) {
	if measured.Basis != profile.Measured {
		return measured, nil
	}
	if opts.Costs == (infer.Costs{}) {
		opts.Costs = counterCosts()
		opts.NoRebalance = true
	}
	opts.MaxRounds = cmp.Or(opts.MaxRounds, solverRounds(g))
	flow := flowGraph(g, measured)
	if err := infer.Counts(flow, opts); err != nil {
		return nil, err
	}

	repaired := *measured
	repaired.Blocks = make([]cfg.Count, len(g.Blocks))
	for i, count := range measured.Blocks {
		repaired.Blocks[i] = keepPositive(count, flow.Blocks[i+1].Count)
	}
	repaired.Edges = slices.Clone(measured.Edges)
	inferred := flow.Edges
	for i, e := range g.Edges {
		if e.To != lift.Outside {
			repaired.Edges[i] = keepPositive(measured.Edges[i], inferred[0].Count)
			inferred = inferred[1:]
		}
	}
	return &repaired, nil
}

func keepPositive(measured, inferred cfg.Count) cfg.Count {
	return cfg.Known(max(inferred.Value, min(measured.Value, 1)))
}

// flowGraph returns g as the solver takes it. Its block 0 stands for the outside, and has an edge to every entry and
// landing pad. The edges that leave the function are dropped, and their sources become exits.
func flowGraph(g *lift.Graph, counts *attach.Counts) *cfg.Graph {
	flow := &cfg.Graph{Blocks: make([]cfg.Block, 1, len(g.Blocks)+1), Edges: make([]cfg.Edge, 0, len(g.Edges))}
	for i, b := range g.Blocks {
		flow.Blocks = append(flow.Blocks, cfg.Block{Count: counts.Blocks[i], Exit: b.MayStop})
	}
	entered := uint64(0)
	for i, e := range g.Edges {
		from, to, count := int(e.From+1), int(e.To+1), counts.Edges[i]
		if e.To == lift.Outside {
			flow.Blocks[from].Exit = true
			continue
		}
		if e.From == lift.Outside {
			entered += count.Value
		}
		neverThrown := e.Kind == lift.Land && count.Value == 0
		flow.Edges = append(flow.Edges, cfg.Edge{From: from, To: to, Count: count, Unlikely: neverThrown})
	}
	flow.Blocks[0].Count = cfg.Known(entered)
	return flow
}

// counterCosts suits counters, which may lose increments but never gain them, and whose zeros are true.
func counterCosts() infer.Costs {
	const up, down, never = 1, 100, 10000
	return infer.Costs{
		BlockUp: up, BlockDown: down,
		EntryUp: up, EntryDown: down,
		JumpUp: up, JumpDown: down,
		FallThroughUp: up, FallThroughDown: down,
		ZeroBlockUp:    never,
		UnknownBlockUp: 2 * up, UnknownJumpUp: 2 * up, UnknownFallThroughUp: up,
	}
}

// solverRounds keeps the time for inference in proportion. A huge, tangled function whose counts all contradict each
// other needs more rounds the larger it is, but the first thirty settle 99% of the contradictions, which is enough
// to order blocks by. An ordinary function is done long before its limit.
func solverRounds(g *lift.Graph) int { return 32 + 1<<19/len(g.Blocks) }
