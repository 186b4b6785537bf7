package plan

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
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
			sources := chooseSources(program, g)
			attach.Describe(&f, program, g, nil)
			signer.Sign(&f, g)
			descriptions[i] = counts.Describe(nil, &f, sources, g.Bypassed, sitesOf(g)...)
			plans[i] = countingPlan(g, sources)
			return nil
		}
	})
	if err != nil {
		return nil, nil, err
	}
	total, sites := numberCounters(plans)
	if !slices.ContainsFunc(graphs, func(g *lift.Graph) bool { return counts.Derives(chooseSources(program, g)) }) {
		descriptions = append(descriptions, counts.LiveMark())
	}
	layout, err := counts.NewLayoutWithTable(name, descriptions, total, sites, program.Arch.PageSize)
	if err != nil {
		return nil, nil, err
	}
	table := TargetTable{Table: layout.Table}
	for _, g := range graphs {
		table.Limit = max(table.Limit, uint32(g.Function.Addr)+1)
	}
	isSampled := samplersReach(program, plans)
	for i := range plans {
		plans[i].TargetTable = table
		if !isSampled {
			plans[i].SampledSites = nil
		}
	}
	return plans, layout, nil
}

// Sampling says where a counting copy records the targets of a function's indirect calls and tail calls.
type Sampling struct {
	SampledSites map[uint64]SampledSite // by old address
	TargetTable  TargetTable
}

// SampledSite is a call or jump whose targets are sampled.
type SampledSite struct {
	Number    uint32 // among all the program's
	Countdown int32  // the index of a counter
}

// TargetTable is where the samples go.
type TargetTable struct {
	counts.Table
	// Limit is above the entry of every function. Targets in other modules differ in each run, and would fill it.
	Limit uint32
}

func sitesOf(g *lift.Graph) (sites []counts.Site) {
	for _, site := range g.TargetSites {
		sites = append(sites, counts.Site(site))
	}
	return sites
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

// numberCounters gives each counter and each sampled site an index of its own, and returns how many there are.
func numberCounters(plans []Plan) (total, sites int) {
	for i := range plans {
		p := &plans[i]
		for edge, index := range p.Counters {
			if index != NoCounter {
				p.Counters[edge] = int32(total)
				total++
			}
		}
		if len(p.Graph.TargetSites) > 0 {
			p.SampledSites = make(map[uint64]SampledSite, len(p.Graph.TargetSites))
		}
		for _, site := range p.Graph.TargetSites {
			p.SampledSites[site.Addr] = SampledSite{Number: uint32(sites), Countdown: int32(total)}
			sites++
			total++
		}
	}
	return total, sites
}

// chooseSources gives a counter to every edge but those that are sure to run as often as their source, or as often as
// the edges out of their target.
// Counts are never derived by subtraction, which a lost increment, an exception or a kill would turn into a false zero.
func chooseSources(program *lift.Program, g *lift.Graph) []counts.Source {
	sources := make([]counts.Source, len(g.Edges))
	entrances := countEntrances(g)
	for i, e := range g.Edges {
		sources[i] = counts.Counter
		if e.To > e.From && entrances[e.To] == 1 && onlyBranches(program, &g.Blocks[e.To]) {
			sources[i] = counts.Onward
		}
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
		if e.InExclusive && sources[i] != counts.Block { // a counter's store could make the pair fail for ever
			sources[i] = counts.Unknown
		}
		landsInOriginal := e.Kind == lift.Unresolved && !g.Function.IsThreaded()
		if landsInOriginal || e.Kind == lift.OutOfRange || e.Kind == lift.Fall && e.To == lift.Outside {
			sources[i] |= counts.Leaks
		}
	}
	return sources
}

// countEntrances returns how many edges lead to each block.
func countEntrances(g *lift.Graph) []int32 {
	entrances := make([]int32, len(g.Blocks))
	for _, e := range g.Edges {
		if e.To != lift.Outside {
			entrances[e.To]++
		}
	}
	return entrances
}

// onlyBranches reports whether a block does no more than change registers and branch. No fault can cut it short, and a
// kill inside it leaves the same traces as one before it. So it may be counted as it ends, and other blocks may not.
func onlyBranches(program *lift.Program, b *lift.Block) bool {
	if b.Ending != lift.Branches || b.MayStop {
		return false
	}
	for _, in := range program.Instructions(b) {
		if !in.Has(isa.CannotFault) {
			return false
		}
	}
	return true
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
