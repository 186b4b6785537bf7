package plan

import (
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
)

// export numbers the nodes, and makes them the plan's graph.
func (x *expander) export(p *Plan, own *placed) {
	old := p.Own.Graph
	g := &lift.Graph{
		Function: old.Function, Dispatches: old.Dispatches, PadSites: old.PadSites,
		Patch: old.Patch, PatchSkips: old.PatchSkips, Bypassed: old.Bypassed,
		Blocks: make([]lift.Block, 0, len(x.nodes)),
	}
	e := &Expansion{Contexts: x.contexts, Calls: x.changed}
	counts := &attach.Counts{Targets: profile.SumTargets(x.targets)}
	for i, n := range x.nodes {
		n.index = int32(i)
	}
	edgeFor := make([]int32, len(old.Edges))
	addEdge := func(from int32, l link) {
		l.From, l.To = from, lift.Outside
		if l.to != nil {
			l.To = l.to.index
		}
		if l.own != NoEdge {
			edgeFor[l.own] = int32(len(g.Edges))
		}
		g.Edges = append(g.Edges, l.Edge)
		counts.Edges = append(counts.Edges, whole(l.count))
	}
	for edge := range old.Blocks[0].FirstEdge {
		entry := old.Edges[edge]
		count := own.scaleOf(entry.To, own.ownScale()) * own.edgeCount(edge)
		addEdge(lift.Outside, link{Edge: entry, to: own.starts[entry.To], count: count, own: edge})
	}
	for _, n := range x.nodes {
		n.FirstEdge = int32(len(g.Edges))
		for _, l := range n.links {
			addEdge(n.index, l)
		}
		for _, call := range n.calls {
			call.Block = n.index
			g.Calls = append(g.Calls, call)
		}
		if n.closer != nil {
			n.Closer = n.closer.index
		}
		g.Blocks = append(g.Blocks, n.Block)
		e.Roles = append(e.Roles, n.Role)
		counts.Blocks = append(counts.Blocks, whole(n.count))
		counts.Unseen = append(counts.Unseen, n.unseen)
	}
	for _, start := range own.starts {
		e.firstOf = append(e.firstOf, start.index)
	}
	g.Tables = renumbered(old.Tables, edgeFor)
	p.Graph, p.Expansion = g, e
	if p.Counts != nil {
		counts.Basis = p.Counts.Basis
		p.Counts = counts
	}
}

// whole rounds a count. What ran keeps a positive one.
func whole(count float64) cfg.Count {
	if count <= 0 {
		return cfg.Known(0)
	}
	return cfg.Known(profile.Whole(count))
}

// renumbered returns tables whose edges have new indexes.
func renumbered(old []lift.Table, edgeFor []int32) []lift.Table {
	tables := slices.Clone(old)
	for i := range tables {
		t := &tables[i]
		t.Entries, t.Restores = slices.Clone(t.Entries), make(map[int32][]lift.Restore, len(t.Restores))
		for entry, edge := range t.Entries {
			t.Entries[entry] = edgeFor[edge]
		}
		for edge, restores := range old[i].Restores {
			t.Restores[edgeFor[edge]] = restores
		}
	}
	return tables
}

// ownScale returns the share of a function's counts that its own copy keeps, in the blocks that are inlined elsewhere.
// It is never zero, since other input brings other callers.
func (in *instance) ownScale() float64 {
	const least = 1e-4
	if !in.isInlined {
		return 1
	}
	kept := in.scale()
	return min(1, max(least, kept+float64((1-kept)*in.shape.exits)))
}

// scaleOf returns the share of a block's count that falls to an instance. All exits lead to the function's own copy.
func (in *instance) scaleOf(block int32, scale float64) float64 {
	if in.parent == nil && in.isInlined && !in.shape.takes[block] {
		return 1
	}
	return scale
}

// remainingCounts returns the counts of a function's own copy that has its own graph.
func (in *instance) remainingCounts() *attach.Counts {
	if !in.isInlined || in.Counts == nil {
		return in.Counts
	}
	scale, counts := in.ownScale(), *in.Counts
	counts.Blocks, counts.Edges = slices.Clone(counts.Blocks), slices.Clone(counts.Edges)
	for block := range int32(len(counts.Blocks)) {
		counts.Blocks[block] = whole(in.scaleOf(block, scale) * in.blockCount(block))
	}
	for edge, e := range in.Graph.Edges {
		source := e.From
		if source == lift.Outside {
			source = e.To
		}
		counts.Edges[edge] = whole(in.scaleOf(source, scale) * in.edgeCount(int32(edge)))
	}
	return &counts
}
