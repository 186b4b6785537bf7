// Package freq estimates how likely branches are, how often blocks run, and which blocks are cold.
//
// Its functions keep no state and do not change their input.
package freq

import (
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/base/wide"
)

// The bounds of a frequency. The product of two is still a normal float64.
const (
	Min = 0x1p-500
	Max = 0x1p500
)

// Frequencies returns how often each block runs for each time that the function is entered, under [Probabilities].
// So an entry that heads a loop has more than 1.
//
// A loop's header runs 1 / (1 - p) times for each time that the loop is entered, where p is the probability of coming
// back to it. A loop with no way out is taken to go round [Max] times. Irreducible loops are solved exactly too.
// A frequency is from [Min] to [Max], or zero for an unreachable block.
func Frequencies(g *cfg.Graph) ([]float64, error) {
	if err := g.Validate(); err != nil {
		return nil, err
	}
	edgeProb, exitProb := estimate(g)
	live := &cfg.Graph{Blocks: g.Blocks} // without the edges that are never taken, every cycle is a real one
	for i, e := range g.Edges {
		if edgeProb[i] > 0 {
			e.Prob = cfg.Probability{Value: edgeProb[i], Known: true}
			live.Edges = append(live.Edges, e)
		}
	}
	s := newSystem(live, exitProb)
	for _, component := range components(live) {
		if err := s.solve(component); err != nil {
			return nil, err
		}
	}
	frequencies := make([]float64, len(g.Blocks))
	for _, b := range g.ReversePostOrder() {
		frequencies[b] = s.nodes[b].frequency.Clamp(Min, Max)
	}
	return frequencies, nil
}

// components returns each outermost loop, its header first, and each other block alone. Edges lead only to later ones.
func components(g *cfg.Graph) (list [][]int32) {
	forest, order := g.Loops(), g.ReversePostOrder()
	leader := make([]int, len(forest.Loops))
	for l, loop := range forest.Loops {
		leader[l] = loop.Header
		if loop.Parent != cfg.None {
			leader[l] = leader[loop.Parent]
		}
	}
	members := groups.By(len(g.Blocks), len(order), func(i int) int {
		if l := forest.Innermost[order[i]]; l != cfg.None {
			return leader[l]
		}
		return order[i]
	})
	for _, b := range order {
		component := slices.Clone(members.Of(b))
		for i, position := range component {
			component[i] = int32(order[position])
		}
		if len(component) > 0 {
			list = append(list, component)
		}
	}
	return list
}

func edgesOut(g *cfg.Graph) groups.Groups {
	return groups.By(len(g.Blocks), len(g.Edges), func(e int) int { return g.Edges[e].From })
}

func newSystem(g *cfg.Graph, exitProb []float64) *system {
	s := &system{Graph: g, nodes: make([]node, len(g.Blocks)), out: edgesOut(g)}
	for b, p := range exitProb {
		s.nodes[b].exitProb = wide.FloatOf(p)
	}
	s.nodes[0].inflow = wide.FloatOf(1)
	return s
}
