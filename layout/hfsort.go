package layout

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/base/wide"
)

const (
	// maxClusterBytes ends the growth of a cluster: beyond it, being in the same one no longer means being near.
	maxClusterBytes = 1 << 20
	// minCallerShare is the part of a function's calls that must come from one caller for it to follow that.
	minCallerShare = 0.1
	// maxDilution is how many times less dense a callee may make its caller's cluster.
	maxDilution = 8
)

// callLinks returns the calls that ran, summed by their two ends.
func callLinks(g *CallGraph, ends func(Call) (from, to int)) []link {
	var links []link
	for _, c := range g.Calls {
		if from, to := ends(c); c.Count > 0 && from != to {
			links = append(links, link{from, to, wide.IntOf(c.Count)})
		}
	}
	return mergeLinks(links)
}

// hfsort goes through the functions by falling density, and puts the cluster of each after that of its likeliest
// caller.
func hfsort(g *CallGraph) []int {
	c := g.chains()
	likeliest, calls := make([]link, len(g.Functions)), make([]float64, len(g.Functions))
	for _, l := range callLinks(g, func(call Call) (int, int) { return call.From, call.To }) {
		calls[l.to] += l.count.Float()
		if l.count.Compare(likeliest[l.to].count) > 0 {
			likeliest[l.to] = l
		}
	}
	densestFirst := identity(len(g.Functions))
	slices.SortStableFunc(densestFirst, func(a, b int) int {
		return cmp.Compare(c.chain[b].density(), c.chain[a].density())
	})
	for _, f := range densestFirst {
		if calls[f] == 0 || likeliest[f].count.Float() < minCallerShare*calls[f] {
			continue
		}
		caller, callee := c.chainOf[likeliest[f].from], c.chainOf[f]
		front, back := &c.chain[caller], &c.chain[callee]
		both := chain{size: front.size + back.size, count: front.count + back.count}
		if caller != callee && both.size <= maxClusterBytes && front.density() <= maxDilution*both.density() {
			c.join(caller, callee)
		}
	}
	return c.items(c.byDensity())
}
