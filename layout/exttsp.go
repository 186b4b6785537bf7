package layout

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/cfg"
)

// extTSP orders the hot blocks in three steps: greedy chains give a first order, moving runs of blocks improves
// it, and for a small function a search of all orders finishes it.
//
// The cold blocks follow. Taking a block out from between two others never lowers the score, so nothing is lost.
func extTSP(g *cfg.Graph, negligible float64) []int {
	h, cold := newHotGraph(g)
	h.negligible = negligible * unconditionalFallThrough
	order := identity(len(h.block))
	if len(order) > 2 && len(h.jumps) > 0 {
		order = h.bestOrder(order)
	}
	for i, b := range order {
		order[i] = h.block[b]
	}
	return append(order, cold...)
}

func (h *hotGraph) bestOrder(original []int) []int {
	order := h.greedyOrder()
	searched := h.jumps[0].fallThrough > h.negligible
	if searched && len(order) > maxExactBlocks {
		h.improve(order)
	}
	if h.score(order) <= h.score(original)+h.tolerance {
		order = original
	}
	if searched && len(order) <= maxExactBlocks {
		return h.exactOrder(order)
	}
	return order
}

// hotGraph is the part of a graph that ran, with its blocks numbered afresh in their original order.
type hotGraph struct {
	block      []int // the index in the whole graph
	size       []int
	count      []float64
	jumps      []jump   // by falling score; parallel edges are one jump, and self-loops score the same anywhere
	incident   [][]jump // the jumps from and to each block, by falling score
	tolerance  float64  // a gain no greater than this may be a rounding error
	negligible float64  // a jump that is worth no more as a fall-through is not searched for
}

func newHotGraph(g *cfg.Graph) (h *hotGraph, cold []int) {
	isHot := make([]bool, len(g.Blocks))
	isHot[0] = true
	h = &hotGraph{}
	fanOut := fanOuts(g)
	for _, e := range g.Edges {
		if e.Count.Value > 0 {
			isHot[e.From], isHot[e.To] = true, true
			if e.From != e.To {
				h.jumps = append(h.jumps, newJump(e, fanOut[e.From]))
			}
		}
	}
	index := make([]int, len(g.Blocks))
	cold = make([]int, 0, len(g.Blocks))
	for i, b := range g.Blocks {
		if !isHot[i] && b.Count.Value == 0 {
			cold = append(cold, i)
			continue
		}
		index[i] = len(h.block)
		h.block = append(h.block, i)
		h.size = append(h.size, b.Size)
		h.count = append(h.count, float64(b.Count.Value))
	}
	for i := range h.jumps {
		j := &h.jumps[i]
		j.from, j.to = index[j.from], index[j.to]
		h.tolerance += float64(j.near / (1 << 36))
	}
	h.sortJumps()
	h.indexJumps()
	return h, cold
}

func (h *hotGraph) sortJumps() {
	slices.SortStableFunc(h.jumps, func(a, b jump) int { return cmp.Or(a.from-b.from, a.to-b.to) })
	merged := h.jumps[:0]
	for _, j := range h.jumps {
		if n := len(merged) - 1; n >= 0 && merged[n].from == j.from && merged[n].to == j.to {
			merged[n].fallThrough += j.fallThrough
			merged[n].near += j.near
		} else {
			merged = append(merged, j)
		}
	}
	h.jumps = merged
	slices.SortFunc(h.jumps, func(a, b jump) int {
		if a.fallThrough != b.fallThrough {
			return cmp.Compare(b.fallThrough, a.fallThrough)
		}
		return cmp.Or(a.from-b.from, a.to-b.to)
	})
}

func (h *hotGraph) indexJumps() {
	degree := make([]int, len(h.block))
	for _, j := range h.jumps {
		degree[j.from]++
		degree[j.to]++
	}
	space := make([]jump, 2*len(h.jumps))
	h.incident = make([][]jump, len(h.block))
	for b, n := range degree {
		h.incident[b], space = space[:0:n], space[n:]
	}
	for _, j := range h.jumps {
		h.incident[j.from] = append(h.incident[j.from], j)
		h.incident[j.to] = append(h.incident[j.to], j)
	}
}

func (h *hotGraph) score(order []int) float64 {
	start := make([]int, len(order))
	at := 0
	for _, b := range order {
		start[b] = at
		at += h.size[b]
	}
	total := 0.0
	for i := range h.jumps {
		j := &h.jumps[i]
		total += j.score(start[j.to] - start[j.from] - h.size[j.from])
	}
	return total
}

// greedyOrder makes fall-throughs of the hottest jumps that still can be, and then puts the resulting chains next
// to one another along the hottest jumps that remain.
func (h *hotGraph) greedyOrder() []int {
	c := newChains(h.size, h.count)
	for _, j := range h.jumps {
		if j.to != 0 {
			c.joinEnds(j.from, j.to)
		}
	}
	for _, j := range h.jumps {
		x, y := c.chainOf[j.from], c.chainOf[j.to]
		if x == y {
			continue
		}
		if c.chain[y].lowest < c.chain[x].lowest {
			x, y = y, x
		}
		if c.chain[x].first != 0 && h.joinGain(c, y, x) > h.joinGain(c, x, y)+h.tolerance {
			x, y = y, x
		}
		c.join(x, y)
	}
	names := c.byDensity()
	entry := slices.Index(names, c.chainOf[0])
	rotate(names[:entry+1], entry)
	return c.items(names)
}

// joinGain returns the score of the jumps between chains x and y if y follows x.
func (h *hotGraph) joinGain(c *chains, x, y int) float64 {
	shorter := &c.chain[x]
	if c.chain[y].length < shorter.length {
		shorter = &c.chain[y]
	}
	gain := 0.0
	for b := shorter.first; b != endOfChain; b = c.next[b] {
		for _, j := range h.incident[b] {
			gap := c.start(j.to) - c.start(j.from) - h.size[j.from]
			switch from, to := c.chainOf[j.from], c.chainOf[j.to]; {
			case from == x && to == y:
				gain += j.score(gap + c.chain[x].size)
			case from == y && to == x:
				gain += j.score(gap - c.chain[x].size)
			}
		}
	}
	return gain
}
