package layout

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/wide"
)

// Clustering names a greedy way to join blocks into chains, tail to head. The empty name means
// [ClusteringPettisHansen].
//
// Parallel edges count as one. Self-loops and edges into the entry neither join nor count as rivals.
// Of equal edges, the one with the earlier source goes first, and then the one with the earlier target.
type Clustering string

// The clusterings.
const (
	// ClusteringPettisHansen takes the edges by falling count, zero included.
	ClusteringPettisHansen Clustering = "pettis-hansen"
	// ClusteringMinBranch weighs an edge by its count less those of its rivals: the edges with the same source or
	// the same target that can still become fall-throughs.
	ClusteringMinBranch Clustering = "min-branch"
)

// Clusterings lists the clusterings, the default first.
func Clusterings() []Clustering { return []Clustering{ClusteringPettisHansen, ClusteringMinBranch} }

// link stands for the edges between two blocks, which fall through if one follows the other.
type link struct {
	from, to int
	count    wide.Int
}

func (l link) compareEnds(other link) int { return cmp.Or(l.from-other.from, l.to-other.to) }

// linksOf returns the links in the order of their ends.
func linksOf(g *cfg.Graph) []link {
	links := make([]link, 0, len(g.Edges))
	for _, e := range g.Edges {
		if e.From != e.To && e.To != 0 {
			links = append(links, link{e.From, e.To, wide.IntOf(e.Count.Value)})
		}
	}
	return mergeLinks(links)
}

func mergeLinks(links []link) []link {
	slices.SortFunc(links, link.compareEnds)
	merged := links[:0]
	for _, l := range links {
		if n := len(merged) - 1; n >= 0 && merged[n].compareEnds(l) == 0 {
			merged[n].count = merged[n].count.Plus(l.count)
		} else {
			merged = append(merged, l)
		}
	}
	return merged
}

// cluster returns the chains in the original order of their first blocks. Their counts are per instruction.
func cluster(g *cfg.Graph, links []link, how Clustering) (c *chains, names []int) {
	size, frequency := make([]int, len(g.Blocks)), make([]float64, len(g.Blocks))
	for i, b := range g.Blocks {
		size[i] = b.Size
		frequency[i] = float64(b.Count.Value) / float64(max(b.Instrs, 1))
	}
	c = newChains(size, frequency)
	if how == ClusteringMinBranch {
		newMinBranch(c, links).joinAll()
	} else {
		hottestFirst := slices.Clone(links)
		slices.SortStableFunc(hottestFirst, func(a, b link) int { return b.count.Compare(a.count) })
		for _, l := range hottestFirst {
			c.joinEnds(l.from, l.to)
		}
	}
	for b, name := range c.chainOf {
		if c.chain[name].first == b {
			names = append(names, name)
		}
	}
	return c, names
}
