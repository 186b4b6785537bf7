// Package counting makes a counting copy: it decides which edges get counters,
// and writes the start-up routine that maps the counters from their file.
package hook

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/format/counts"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/stale"
	"github.com/temper-opt/temper/internal/rewrite/emit"
)

// Plan returns plans that copy the graphs in their own order with counters, and the layout of the counters' file.
func Plan(ctx context.Context, program *lift.Program, name profile.Program, graphs []*lift.Graph) ([]emit.Plan, *counts.Layout, error) {
	plans, descriptions := make([]emit.Plan, len(graphs)), make([][]byte, len(graphs))
	err := program.Workers.Each(ctx, len(graphs), func() func(int) error {
		var f profile.Function
		signer := stale.NewSigner(program)
		return func(i int) error {
			g := graphs[i]
			sources := chooseSources(g)
			attach.Describe(&f, program, g, nil)
			signer.Sign(&f, g)
			descriptions[i] = counts.Describe(nil, &f, sources, g.Bypassed)
			plans[i] = emit.Plan{Graph: g, Hot: make([]int, len(g.Blocks)), Counters: make([]int32, len(g.Edges))}
			for block := range g.Blocks {
				plans[i].Hot[block] = block
			}
			for edge, source := range sources {
				if source&^counts.Leaks != counts.Counter {
					plans[i].Counters[edge] = emit.NoCounter
				}
			}
			return nil
		}
	})
	if err != nil {
		return nil, nil, err
	}
	total := int32(0)
	for _, plan := range plans {
		for edge, index := range plan.Counters {
			if index != emit.NoCounter {
				plan.Counters[edge], total = total, total+1
			}
		}
	}
	if !slices.ContainsFunc(graphs, func(g *lift.Graph) bool { return counts.Derives(chooseSources(g)) }) {
		descriptions = append(descriptions, counts.LiveMark())
	}
	layout, err := counts.NewLayout(name, descriptions, int(total))
	return plans, layout, err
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
		switch only := from.Ending == lift.Falls || from.Ending == lift.Jumps; {
		case e.Kind == lift.ToTable && hasSibling(g, i):
			sources[i] = counts.Unknown
		case e.Kind == lift.ToTable, e.Kind == lift.Unresolved:
			sources[i] = counts.Block
		case e.Kind == lift.Case && e.To == lift.Outside:
			sources[i] = counts.Unknown
		case only && e.Kind != lift.OutOfRange && !from.MayStop && (e.To > e.From || e.To == lift.Outside):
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
