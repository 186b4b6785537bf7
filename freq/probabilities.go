package freq

import (
	"github.com/temper-opt/temper/cfg"
)

// The static heuristics, as the weight of an edge against an ordinary sibling's 1.
const (
	loopExitWeight    = 1.0 / 7 // so a loop goes round 8 times
	earlyReturnWeight = 0.4
	unlikelyWeight    = 0x1p-20
)

// Probabilities returns for each edge how likely its source is to go on by it. Those of a block add up to 1, or to
// less if it is marked Exit. The evidence counts in this order:
//
//  1. The edges' own probabilities. What they leave is shared among the other edges.
//  2. Counts. An edge with none has its target's if it is the only way there, or else shares the rest of its source's.
//  3. Heuristics. Leaving a loop has a seventh of the weight of staying in it, going to a return that nothing else
//     leads to has 0.4 of another edge's, and what is unlikely has 2^-20.
func Probabilities(g *cfg.Graph) ([]float64, error) {
	if err := g.Validate(); err != nil {
		return nil, err
	}
	taken, _ := estimate(g)
	return taken, nil
}

// way is one of the ways on from a block.
type way struct {
	prob  cfg.Probability
	count cfg.Count
	guess float64
	share float64 // the result
}

// estimate returns the probability of each edge, and for each block that of leaving the function.
func estimate(g *cfg.Graph) (taken, leaves []float64) {
	out := edgesOut(g)
	waysIn, forest := make([]int, len(g.Blocks)), g.Loops()
	waysIn[0] = 1
	for _, e := range g.Edges {
		waysIn[e.To]++
	}
	taken, leaves = make([]float64, len(g.Edges)), make([]float64, len(g.Blocks))
	var ways []way
	for b, block := range g.Blocks {
		ways = ways[:0]
		loop := forest.Innermost[b]
		for _, index := range out.Of(b) {
			e := &g.Edges[index]
			w := way{prob: e.Prob, count: e.Count, guess: 1}
			if !w.count.Known && waysIn[e.To] == 1 {
				w.count = g.Blocks[e.To].Count
			}
			switch {
			case e.Unlikely || g.Blocks[e.To].Unlikely:
				w.guess = unlikelyWeight
			case loop != cfg.None && !forest.Contains(loop, e.To):
				w.guess = loopExitWeight
			case len(out.Of(e.To)) == 0 && waysIn[e.To] == 1:
				w.guess = earlyReturnWeight
			}
			ways = append(ways, w)
		}
		if block.Exit || len(ways) == 0 {
			if ways = append(ways, way{guess: earlyReturnWeight}); loop != cfg.None {
				ways[len(ways)-1].guess = loopExitWeight
			}
		}
		divide(ways, block.Count)
		for i, w := range ways {
			if i < len(out.Of(b)) {
				taken[out.Of(b)[i]] = w.share
			} else {
				leaves[b] = w.share
			}
		}
	}
	return taken, leaves
}

// divide sets the shares of the ways on from a block with the given count.
func divide(ways []way, count cfg.Count) {
	weighByCounts(ways, count)
	var given, others float64
	for _, w := range ways {
		if w.prob.Known {
			given += w.prob.Value
		} else {
			others += w.share
		}
	}
	total := 0.0
	for i := range ways {
		switch w := &ways[i]; {
		case w.prob.Known:
			w.share = w.prob.Value
		case others > 0:
			w.share *= max(1-given, 0) / others
		}
		total += ways[i].share
	}
	for i := range ways {
		if total > 0 {
			ways[i].share /= total
		} else {
			ways[i].share = 1 / float64(len(ways))
		}
	}
}

// weighByCounts gives a weight to each way that has no probability of its own. Some are then positive.
func weighByCounts(ways []way, count cfg.Count) {
	var counted, countedGuess, uncountedGuess float64
	rest := count.Value
	for _, w := range ways {
		switch rest -= min(rest, w.count.Value); {
		case w.prob.Known:
		case w.count.Known:
			counted, countedGuess = counted+float64(w.count.Value), countedGuess+w.guess
		default:
			uncountedGuess += w.guess
		}
	}
	for i := range ways {
		switch w := &ways[i]; {
		case w.prob.Known:
		case counted == 0 && (uncountedGuess == 0 || count.Known && rest == 0):
			w.share = w.guess
		case w.count.Known:
			w.share = float64(w.count.Value)
		case counted == 0:
			w.share = w.guess
		case count.Known:
			w.share = float64(rest) * w.guess / uncountedGuess
		default: // in the same proportion to its guess as the counted ways are to theirs
			w.share = counted * w.guess / countedGuess
		}
	}
}
