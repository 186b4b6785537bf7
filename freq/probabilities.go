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
	edgeProb, _ := estimate(g)
	return edgeProb, nil
}

// outcome is one way to go on from a block: an edge, or leaving the function.
type outcome struct {
	prob  cfg.Probability
	count cfg.Count
	prior float64 // the weight that the heuristics give it
	share float64 // the result
}

// estimate returns the probability of each edge, and for each block that of leaving the function.
func estimate(g *cfg.Graph) (edgeProb, exitProb []float64) {
	out := edgesOut(g)
	inDegree, forest := make([]int, len(g.Blocks)), g.Loops()
	inDegree[0] = 1
	for _, e := range g.Edges {
		inDegree[e.To]++
	}
	edgeProb, exitProb = make([]float64, len(g.Edges)), make([]float64, len(g.Blocks))
	var outcomes []outcome
	for b, block := range g.Blocks {
		outcomes = outcomes[:0]
		loop := forest.Innermost[b]
		for _, index := range out.Of(b) {
			e := &g.Edges[index]
			o := outcome{prob: e.Prob, count: e.Count, prior: 1}
			if !o.count.Known && inDegree[e.To] == 1 {
				o.count = g.Blocks[e.To].Count
			}
			switch {
			case e.Unlikely || g.Blocks[e.To].Unlikely:
				o.prior = unlikelyWeight
			case loop != cfg.None && !forest.Contains(loop, e.To):
				o.prior = loopExitWeight
			case len(out.Of(e.To)) == 0 && inDegree[e.To] == 1:
				o.prior = earlyReturnWeight
			}
			outcomes = append(outcomes, o)
		}
		if block.Exit || len(outcomes) == 0 {
			exit := outcome{prior: earlyReturnWeight}
			if loop != cfg.None {
				exit.prior = loopExitWeight
			}
			outcomes = append(outcomes, exit)
		}
		setShares(outcomes, block.Count)
		for i, o := range outcomes {
			if i < len(out.Of(b)) {
				edgeProb[out.Of(b)[i]] = o.share
			} else {
				exitProb[b] = o.share
			}
		}
	}
	return edgeProb, exitProb
}

// setShares sets the shares, which add up to 1, of the outcomes of a block with the given count.
func setShares(outcomes []outcome, count cfg.Count) {
	weighByCounts(outcomes, count)
	var given, others float64
	for _, o := range outcomes {
		if o.prob.Known {
			given += o.prob.Value
		} else {
			others += o.share
		}
	}
	total := 0.0
	for i := range outcomes {
		switch o := &outcomes[i]; {
		case o.prob.Known:
			o.share = o.prob.Value
		case others > 0:
			o.share *= max(1-given, 0) / others
		}
		total += outcomes[i].share
	}
	for i := range outcomes {
		if total > 0 {
			outcomes[i].share /= total
		} else {
			outcomes[i].share = 1 / float64(len(outcomes))
		}
	}
}

// weighByCounts gives a weight to each outcome that has no probability of its own. Some are then positive.
func weighByCounts(outcomes []outcome, count cfg.Count) {
	var counted, countedPrior, uncountedPrior float64
	rest := count.Value
	for _, o := range outcomes {
		rest -= min(rest, o.count.Value)
		switch {
		case o.prob.Known:
		case o.count.Known:
			counted += float64(o.count.Value)
			countedPrior += o.prior
		default:
			uncountedPrior += o.prior
		}
	}
	for i := range outcomes {
		switch o := &outcomes[i]; {
		case o.prob.Known:
		case counted == 0 && (uncountedPrior == 0 || count.Known && rest == 0):
			o.share = o.prior
		case o.count.Known:
			o.share = float64(o.count.Value)
		case counted == 0:
			o.share = o.prior
		case count.Known:
			o.share = float64(rest) * o.prior / uncountedPrior
		default: // in the same proportion to its prior as the counted outcomes are to theirs
			o.share = counted * o.prior / countedPrior
		}
	}
}
