// Package attach puts the counts of a profile on a function's graph.
package attach

import (
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// Counts holds the counts of a graph's blocks and edges, by index.
type Counts struct {
	Blocks, Edges []cfg.Count
	// Unseen marks the blocks for which the profile has no count, not even an exact zero. Inference leaves it as it is.
	Unseen []bool
	// Targets is in the form of [profile.SumTargets].
	Targets []profile.Target
	Basis   profile.Basis
}

// NewCounts returns unknown counts for a graph.
func NewCounts(g *lift.Graph) *Counts {
	return &Counts{Blocks: make([]cfg.Count, len(g.Blocks)), Edges: make([]cfg.Count, len(g.Edges))}
}

// SameBuild sums the records of a function from the build that g was lifted from.
// It returns nil if there are none.
func SameBuild(g *lift.Graph, records []*profile.Function) *Counts {
	var total *Counts
	for _, record := range records {
		c := NewCounts(g)
		c.Targets = record.Targets
		if hasSameGraph(g, record) {
			c.Basis = record.Basis
			c.takeByIndex(record)
		} else {
			c.Basis = profile.Measured
			c.takeByAddress(g, record)
		}
		if total == nil {
			total = c
			continue
		}
		total.Basis = min(total.Basis, c.Basis)
		total.Targets = profile.SumTargets(total.Targets, c.Targets)
		for i := range c.Blocks {
			total.Blocks[i] = profile.Sum(total.Blocks[i], c.Blocks[i])
		}
		for i := range c.Edges {
			total.Edges[i] = profile.Sum(total.Edges[i], c.Edges[i])
		}
	}
	if total != nil {
		total.Unseen = make([]bool, len(g.Blocks))
		for i, count := range total.Blocks {
			total.Unseen[i] = !count.Known
		}
	}
	return total
}

// hasSameGraph reports whether a record has exactly the blocks and edges of g.
func hasSameGraph(g *lift.Graph, record *profile.Function) bool {
	sameStart := func(a profile.Block, b lift.Block) bool { return a.Addr == b.Addr }
	sameEnds := func(a profile.Edge, b lift.Edge) bool { return a.From == b.From && a.To == b.To }
	return slices.EqualFunc(record.Blocks, g.Blocks, sameStart) && slices.EqualFunc(record.Edges, g.Edges, sameEnds)
}

// takeByIndex serves a record of the very same graph.
func (c *Counts) takeByIndex(record *profile.Function) {
	for i, b := range record.Blocks {
		c.Blocks[i] = b.Count
	}
	for i, e := range record.Edges {
		c.Edges[i] = e.Count
	}
}

// takeByAddress serves a record whose graph was drawn differently, as by another release.
// What has no match is unknown.
func (c *Counts) takeByAddress(g *lift.Graph, record *profile.Function) {
	type ends struct{ from, to uint64 } // the end of the source and the start of the target; zero for outside
	blocks, edges := map[uint64]cfg.Count{}, map[ends]cfg.Count{}
	for _, b := range record.Blocks {
		blocks[b.Addr] = b.Count
	}
	for _, e := range record.Edges {
		var key ends
		if e.From != profile.Outside {
			key.from = record.Blocks[e.From].Addr + uint64(record.Blocks[e.From].Size)
		}
		if e.To != profile.Outside {
			key.to = record.Blocks[e.To].Addr
		}
		if earlier, parallel := edges[key]; parallel {
			e.Count = profile.Sum(earlier, e.Count)
		}
		edges[key] = e.Count
	}
	for i, b := range g.Blocks {
		c.Blocks[i] = blocks[b.Addr]
	}
	for i, e := range g.Edges {
		var key ends
		if e.From != lift.Outside {
			key.from = g.Blocks[e.From].Addr + uint64(g.Blocks[e.From].Len)
		}
		if e.To != lift.Outside {
			key.to = g.Blocks[e.To].Addr
		}
		c.Edges[i] = edges[key]
		delete(edges, key) // of parallel edges, the first takes all
	}
}
