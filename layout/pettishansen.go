package layout

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/base/heap"
	"github.com/temper-opt/temper/internal/base/wide"
)

// maxClusterFunctions bounds the time of reversing clusters, where functions are so small that maxClusterBytes does
// not.
const maxClusterFunctions = 4096

// callCluster is functions in a row. It is named by the one of them that it started as.
type callCluster struct {
	functions []int
	size      int
	edges     map[int]clusterEdge // by the other cluster
}

// clusterEdge is all the calls between two clusters, in both directions.
type clusterEdge struct {
	count    wide.Int
	heaviest link // of two functions
}

// queuedLink orders links by falling count, and then by their ends.
type queuedLink link

func (a queuedLink) Before(b queuedLink) bool {
	return cmp.Or(b.count.Compare(a.count), link(a).compareEnds(link(b))) < 0
}

// pettisHansen joins the two clusters with the most calls between them, again and again. It orients them so that the
// two functions with the most calls come as close as they can.
func pettisHansen(g *CallGraph) []int {
	c := g.chains()
	clusters := make([]callCluster, len(g.Functions))
	for f := range clusters {
		clusters[f] = callCluster{[]int{f}, c.chain[f].size, map[int]clusterEdge{}}
	}
	var queue heap.Heap[queuedLink]
	connect := func(a, b int, t clusterEdge) {
		clusters[a].edges[b], clusters[b].edges[a] = t, t
		queue.Push(queuedLink{min(a, b), max(a, b), t.count})
	}
	undirected := func(call Call) (int, int) { return min(call.From, call.To), max(call.From, call.To) }
	for _, l := range callLinks(g, undirected) {
		connect(l.from, l.to, clusterEdge{l.count, l})
	}
	for len(queue) > 0 {
		top := queue.Pop()
		kept, absorbed := top.from, top.to
		a, b := &clusters[kept], &clusters[absorbed]
		isOutdated := a.edges[absorbed].count != top.count
		if isOutdated || a.size+b.size > maxClusterBytes || len(a.functions)+len(b.functions) > maxClusterFunctions {
			continue
		}
		row := joinClosest(a.functions, b.functions, a.edges[absorbed].heaviest, c)
		if len(a.edges) < len(b.edges) {
			kept, absorbed = absorbed, kept
			a, b = b, a
		}
		for other, moved := range b.edges {
			delete(clusters[other].edges, absorbed)
			if other != kept {
				connect(kept, other, moved.plus(a.edges[other]))
			}
		}
		a.functions = row
		a.size += b.size
		*b = callCluster{}
	}
	for _, cluster := range clusters {
		for i := 1; i < len(cluster.functions); i++ {
			c.joinEnds(cluster.functions[i-1], cluster.functions[i])
		}
	}
	return c.items(c.byDensity())
}

func (b clusterEdge) plus(other clusterEdge) clusterEdge {
	b.count = b.count.Plus(other.count)
	if queuedLink(other.heaviest).Before(queuedLink(b.heaviest)) {
		b.heaviest = other.heaviest
	}
	return b
}

// joinClosest returns two rows as one, with the fewest bytes between the ends of a link, of which each has one.
func joinClosest(first, second []int, l link, sizes *chains) []int {
	// margin is how many more bytes a row has after its end of the link than before it.
	margin := func(row []int) (bytes int) {
		sign := -1
		for _, f := range row {
			if f == l.from || f == l.to {
				sign = 1
			} else {
				bytes += sign * sizes.chain[f].size
			}
		}
		return bytes
	}
	if slices.Min(second) < slices.Min(first) {
		first, second = second, first
	}
	if margin(first) > 0 {
		slices.Reverse(first)
	}
	if margin(second) < 0 {
		slices.Reverse(second)
	}
	return append(first, second...)
}
