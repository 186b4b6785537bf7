package layout

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/groups"
)

// orderClusters joins the blocks into chains, and puts those in the order that opts names. The entry's is the first.
func orderClusters(g *cfg.Graph, opts BlockOptions) []int {
	links := linksOf(g)
	c, names := cluster(g, links, opts.Clustering)
	switch opts.Order {
	case BlocksBranchPredictor:
		names = reversePostOrder(c, names, links)
	case BlocksCache:
		slices.SortStableFunc(names[1:], func(a, b int) int { return cmp.Compare(c.chain[b].count, c.chain[a].count) })
	case BlocksClusterShuffle:
		shuffle(names[1:], opts.Seed)
	}
	return c.items(names)
}

// reversePostOrder returns the chains in reverse post-order over the links that ran, and then the others.
func reversePostOrder(c *chains, names []int, links []link) []int {
	var between []link // of the chains' first blocks
	for _, l := range links {
		if l.count.Sign() > 0 {
			from, to := &c.chain[c.chainOf[l.from]], &c.chain[c.chainOf[l.to]]
			between = append(between, link{from.first, to.first, l.count})
		}
	}
	// What the walk comes to last ends up first.
	between = mergeLinks(between)
	slices.SortFunc(between, func(a, b link) int { return cmp.Or(a.count.Compare(b.count), b.to-a.to) })
	out := groups.By(len(c.chain), len(between), func(l int) int { return between[l].from })
	finished := out.PostOrder(func(b int) bool { return b == 0 }, func(l int32) int { return between[l].to })

	order, reached := make([]int, 0, len(names)), make([]bool, len(c.chain))
	for _, first := range slices.Backward(finished) {
		order = append(order, c.chainOf[first])
		reached[c.chainOf[first]] = true
	}
	return append(order, slices.DeleteFunc(names, func(name int) bool { return reached[name] })...)
}

// Chains divides an order into its longest runs in which an edge leads from each block to the next.
// For the orders that start from a [Clustering], these are its chains.
func Chains(g *cfg.Graph, order []int) [][]int {
	next, fallsThrough := successors(g, order), make([]bool, len(g.Blocks))
	for _, e := range g.Edges {
		fallsThrough[e.From] = fallsThrough[e.From] || next[e.From] == e.To
	}
	var runs [][]int
	start := 0
	for i, b := range order {
		if !fallsThrough[b] {
			runs = append(runs, slices.Clone(order[start:i+1]))
			start = i + 1
		}
	}
	return runs
}

// successors returns the block that follows each in an order, or [cfg.None].
func successors(g *cfg.Graph, order []int) []int {
	next := slices.Repeat([]int{cfg.None}, len(g.Blocks))
	for i := 1; i < len(order); i++ {
		next[order[i-1]] = order[i]
	}
	return next
}
