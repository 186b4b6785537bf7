package main

import (
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/layout"
)

// maxSmall is the most hot blocks of a function whose orders are all tried. It is above what ext-tsp solves exactly.
const maxSmall = 10

// gaps returns how many functions are small, and the shares of their best total score that each library misses.
func gaps(ours, llvm []result) (small int, ourGap, llvmGap float64) {
	var best, ourScore, llvmScore float64
	for i, r := range ours {
		if hot := hotPart(r.graph); len(hot.Blocks) > 2 && len(hot.Blocks) <= maxSmall {
			order := make([]int, len(hot.Blocks))
			for b := range order {
				order[b] = b
			}
			small++
			best += bestScore(hot, order, 1)
			ourScore += layout.Score(r.graph, r.order)
			llvmScore += layout.Score(r.graph, llvm[i].order)
		}
	}
	return small, max(1-ourScore/best, 0), max(1-llvmScore/best, 0)
}

// hotPart returns the entry and the ends of the edges that ran. An edge that did not becomes a self-loop with no
// count, since it still makes its siblings conditional.
func hotPart(g *cfg.Graph) *cfg.Graph {
	blocks := []int{0}
	for _, e := range g.Edges {
		if e.Count.Value > 0 {
			blocks = append(blocks, e.From, e.To)
		}
	}
	slices.Sort(blocks)
	blocks = slices.Compact(blocks)
	hot := &cfg.Graph{}
	for _, b := range blocks {
		hot.Blocks = append(hot.Blocks, g.Blocks[b])
	}
	for _, e := range g.Edges {
		if from, isHot := slices.BinarySearch(blocks, e.From); isHot {
			to, _ := slices.BinarySearch(blocks, e.To)
			if e.Count.Value == 0 {
				to = from
			}
			hot.Edges = append(hot.Edges, cfg.Edge{From: from, To: to, Count: e.Count})
		}
	}
	return hot
}

func bestScore(g *cfg.Graph, order []int, fixed int) (best float64) {
	if fixed >= len(order)-1 {
		return layout.Score(g, order)
	}
	for i := fixed; i < len(order); i++ {
		order[fixed], order[i] = order[i], order[fixed]
		best = max(best, bestScore(g, order, fixed+1))
		order[fixed], order[i] = order[i], order[fixed]
	}
	return best
}
