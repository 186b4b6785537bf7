package plan

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/stale"
)

// Counting returns plans that copy the graphs in their own order with counters, and the layout of the counters' file.
func Counting(
	ctx context.Context, program *lift.Program, name profile.Program, graphs []*lift.Graph,
) ([]Plan, *counts.Layout, error) {
	plans := make([]Plan, len(graphs))
	descriptions := make([][]byte, len(graphs))
	err := program.Workers.Each(ctx, len(graphs), func() func(int) error {
		var f profile.Function
		signer := stale.NewSigner(program)
		return func(i int) error {
			g := graphs[i]
			sources := chooseSources(g)
			attach.Describe(&f, program, g, nil)
			signer.Sign(&f, g)
			descriptions[i] = counts.Describe(nil, &f, sources, g.Bypassed)
			plans[i] = countingPlan(g, sources)
			return nil
		}
	})
	if err != nil {
		return nil, nil, err
	}
	total := numberCounters(plans)
	if !slices.ContainsFunc(graphs, func(g *lift.Graph) bool { return counts.Derives(chooseSources(g)) }) {
		descriptions = append(descriptions, counts.LiveMark())
	}
	layout, err := counts.NewLayout(name, descriptions, total)
	return plans, layout, err
}

// countingPlan returns a plan whose counters all have the index zero.
func countingPlan(g *lift.Graph, sources []counts.Source) Plan {
	p := Plan{Graph: g, Hot: make([]int, len(g.Blocks)), Counters: make([]int32, len(g.Edges))}
	for block := range g.Blocks {
		p.Hot[block] = block
	}
	for edge, source := range sources {
		if source&^counts.Leaks != counts.Counter {
			p.Counters[edge] = NoCounter
		}
	}
	return p
}

// numberCounters gives each counter an index of its own, and returns how many there are.
func numberCounters(plans []Plan) (total int) {
	for _, p := range plans {
		for edge, index := range p.Counters {
			if index != NoCounter {
				p.Counters[edge] = int32(total)
				total++
			}
		}
	}
	return total
}

// chooseSources gives a counter to every edge but those that are sure to run as often as their block.
// Counts are never derived by subtraction, which a lost increment, an exception or a kill would turn into a false zero.
func chooseSources(g *lift.Graph) []counts.Source {
	sources := make([]counts.Source, len(g.Edges))
	for i, e := range g.Edges {
		sources[i] = counts.Counter
		if e.From == lift.Outside {
			continue
		}
		from := &g.Blocks[e.From]
		isOnlyWay := (from.Ending == lift.Falls || from.Ending == lift.Jumps) && !from.MayStop
		switch {
		case e.Kind == lift.ToTable && hasSibling(g, i):
			sources[i] = counts.Unknown
		case e.Kind == lift.ToTable, e.Kind == lift.Unresolved:
			sources[i] = counts.Block
		case e.Kind == lift.Case && e.To == lift.Outside:
			sources[i] = counts.Unknown
		case isOnlyWay && e.Kind != lift.OutOfRange && (e.To > e.From || e.To == lift.Outside):
			sources[i] = counts.Block
		}
		if e.Kind == lift.Unresolved || e.Kind == lift.OutOfRange || e.Kind == lift.Fall && e.To == lift.Outside {
			sources[i] |= counts.Leaks
		}
	}
	return sources
}

// hasSibling reports whether the jump of an edge to a table may also take its target from another table.
func hasSibling(g *lift.Graph, edge int) bool {
	first, end := g.Out(g.Edges[edge].From)
	for other := int(first); other < int(end); other++ {
		if other != edge && g.Edges[other].Kind == lift.ToTable {
			return true
		}
	}
	return false
}
