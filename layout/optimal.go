package layout

import (
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/wide"
)

// MaxOptimalBlocks is the most hot blocks that [BlocksOptimal] takes. Its time doubles with each.
const MaxOptimalBlocks = 16

// splitByEdges returns the entry and the ends of the edges that ran, and the other blocks.
func splitByEdges(g *cfg.Graph) (hot, cold []int) {
	isHot := make([]bool, len(g.Blocks))
	isHot[0] = true
	for _, e := range g.Edges {
		if e.Count.Value > 0 {
			isHot[e.From], isHot[e.To] = true, true
		}
	}
	for b := range g.Blocks {
		if isHot[b] {
			hot = append(hot, b)
		} else {
			cold = append(cold, b)
		}
	}
	return hot, cold
}

// optimal returns the order with the greatest sum of fall-through counts, by the dynamic program of Held and Karp.
// Of several, it takes the earliest block wherever they part.
func optimal(g *cfg.Graph) []int {
	hot, cold := splitByEdges(g)
	n := len(hot)
	var weight [MaxOptimalBlocks][MaxOptimalBlocks]wide.Int
	var targets [MaxOptimalBlocks][]int
	for _, l := range linksOf(g) {
		if l.count.Sign() > 0 {
			from, to := slices.Index(hot, l.from), slices.Index(hot, l.to)
			weight[from][to] = l.count
			targets[from] = append(targets[from], to)
		}
	}
	// For a set of placed blocks and the last of them, the most that the others can add. Every set has the entry.
	table := make([]wide.Int, n<<(n-1))
	best := func(placed, last int) *wide.Int { return &table[placed>>1*n+last] }
	via := func(placed, last, next int) wide.Int { return weight[last][next].Plus(*best(placed|1<<next, next)) }
	raise := func(sum *wide.Int, to wide.Int) {
		if to.Compare(*sum) > 0 {
			*sum = to
		}
	}
	for placed := 1<<n - 1; placed > 0; placed -= 2 {
		var byJump wide.Int
		for next := range n {
			if placed&(1<<next) == 0 {
				raise(&byJump, *best(placed|1<<next, next))
			}
		}
		for last := range n {
			*best(placed, last) = byJump
			for _, next := range targets[last] {
				if placed&(1<<next) == 0 {
					raise(best(placed, last), via(placed, last, next))
				}
			}
		}
	}
	order := []int{0}
	for placed, last := 1, 0; len(order) < n; {
		next := 0
		for placed&(1<<next) != 0 || via(placed, last, next) != *best(placed, last) {
			next++
		}
		order = append(order, hot[next])
		placed |= 1 << next
		last = next
	}
	return append(order, cold...)
}
