package layout

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/base/heap"
	"github.com/temper-opt/temper/internal/base/wide"
)

// maxClusterFunctions bounds the time of turning clusters round, where functions are too small for their bytes to.
const maxClusterFunctions = 4096

// callCluster is functions in a row. It is named by the one of them that it started as.
type callCluster struct {
	functions []int
	size      int
	bonds     map[int]bond // by the other cluster
}

// bond is all the calls between two clusters, in both directions.
type bond struct {
	count    wide.Int
	heaviest link // of two functions
}

// heavier orders links by falling count, and then by their ends.
type heavier link

func (a heavier) Before(b heavier) bool {
	return cmp.Or(b.count.Compare(a.count), link(a).compareEnds(link(b))) < 0
}

// pettisHansen joins the two clusters with the most calls between them, again and again. It turns them so that the
// two functions with the most calls come as close as they can.
func pettisHansen(g *CallGraph) []int {
	c := g.chains()
	clusters := make([]callCluster, len(g.Functions))
	for f := range clusters {
		clusters[f] = callCluster{[]int{f}, c.chain[f].size, map[int]bond{}}
	}
	var queue heap.Heap[heavier]
	tie := func(a, b int, t bond) {
		clusters[a].bonds[b], clusters[b].bonds[a] = t, t
		queue.Push(heavier{min(a, b), max(a, b), t.count})
	}
	for _, l := range callLinks(g, func(call Call) (int, int) { return min(call.From, call.To), max(call.From, call.To) }) {
		tie(l.from, l.to, bond{l.count, l})
	}
	for len(queue) > 0 {
		top := queue.Pop()
		kept, gone := top.from, top.to
		a, b := &clusters[kept], &clusters[gone]
		if a.bonds[gone].count != top.count || a.size+b.size > maxClusterBytes || len(a.functions)+len(b.functions) > maxClusterFunctions {
			continue
		}
		row := joinClosest(a.functions, b.functions, a.bonds[gone].heaviest, c)
		if len(a.bonds) < len(b.bonds) {
			kept, gone, a, b = gone, kept, b, a
		}
		for other, moved := range b.bonds {
			if delete(clusters[other].bonds, gone); other != kept {
				tie(kept, other, moved.plus(a.bonds[other]))
			}
		}
		a.functions, a.size, *b = row, a.size+b.size, callCluster{}
	}
	for _, cluster := range clusters {
		for i := 1; i < len(cluster.functions); i++ {
			c.joinEnds(cluster.functions[i-1], cluster.functions[i])
		}
	}
	return c.items(c.byDensity())
}

func (b bond) plus(other bond) bond {
	if b.count = b.count.Plus(other.count); heavier(other.heaviest).Before(heavier(b.heaviest)) {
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
