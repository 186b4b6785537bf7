package stale

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/estimate"
)

// Shares divides the executed instructions of an old profile by how they were placed in the new build.
type Shares struct {
	Exact     float64 // in blocks that have the same instructions there
	Inferred  float64 // in other blocks of functions that were recognized
	Unmatched float64
}

// Total returns the sum of the three.
func (s *Shares) Total() float64 { return s.Exact + s.Inferred + s.Unmatched }

func (s *Shares) add(other Shares) {
	s.Exact += other.Exact
	s.Inferred += other.Inferred
	s.Unmatched += other.Unmatched
}

// transferCounts returns the records of the new functions once the functions are matched. One that is unchanged takes
// the old counts. For the others the old counts are hints to inference.
func (m *matcher) transferCounts(ctx context.Context, biases branchBiases) ([]profile.Function, Shares, error) {
	var total Shares
	var matched []int32
	for oldID, newID := range m.newOf {
		if newID == unmatched {
			total.Unmatched += m.oldFuncs[oldID].Executed()
		} else {
			matched = append(matched, newID)
		}
	}
	slices.Sort(matched)
	graphs, err := m.Get(ctx, m.functions(matched))
	if err != nil {
		return nil, total, err
	}

	hints := make([]*estimate.Hint, len(m.newFuncs)) // of the functions that changed
	shares := make([]Shares, len(matched))
	targets := make([][]carriedTarget, len(m.newFuncs))
	err = m.Workers.Each(ctx, len(matched), func() func(int) error {
		return func(i int) error {
			newID := matched[i]
			blocks := m.blocksOf(m.oldOf[newID], newID)
			shares[i] = blocks.shares()
			targets[newID] = m.carryTargets(blocks, graphs[i])
			if !blocks.isUnchanged() {
				hints[newID] = blocks.hint(biases)
			}
			return nil
		}
	})
	if err != nil {
		return nil, total, err
	}

	var records []profile.Function
	var changed, unchanged []int32
	for i, newID := range matched {
		total.add(shares[i])
		if hints[newID] != nil {
			changed = append(changed, newID)
			continue
		}
		unchanged = append(unchanged, newID)
		copyCounts(m.newFuncs[newID], m.oldFuncs[m.oldOf[newID]])
		records = append(records, *m.newFuncs[newID])
	}
	newHinter := func() estimate.Hinter { return m.newHinter(hints, biases) }
	inferred, err := estimate.Complete(ctx, m.GraphCache, m.functions(changed), m.functions(unchanged), newHinter)
	records = append(records, inferred...)
	for i := range records {
		addTargets(&records[i], targets[m.newAt[records[i].Addr]])
	}
	return records, total, err
}

// newHinter returns a hinter for one goroutine. A function that has no match gets only the biases of its branches.
func (m *matcher) newHinter(hints []*estimate.Hint, biases branchBiases) estimate.Hinter {
	signer := NewSigner(m.Program)
	return func(g *lift.Graph) estimate.Hint {
		if hint := hints[m.newAt[g.Function.Addr]]; hint != nil {
			return *hint
		}
		return biases.hint(signer.signedRecord(g, nil))
	}
}

// copyCounts gives a record the counts of another that has the same graph.
func copyCounts(to, from *profile.Function) {
	for i := range to.Blocks {
		to.Blocks[i].Count = from.Blocks[i].Count
	}
	for i := range to.Edges {
		to.Edges[i].Count = from.Edges[i].Count
	}
	to.Basis = from.Basis
}

// areSimilar reports whether two blocks have more in common than their places in the graphs.
func (m *blockMatcher) areSimilar(oldID, newID int32) bool {
	const minSimilarity = 0.4
	return blockSimilarity(&m.oldGraph.features[oldID], &m.newGraph.features[newID], m.noHashes) >= minSimilarity
}

// shares counts a function as unmatched if little but its name is the same.
func (m *blockMatcher) shares() Shares {
	var exact, similar float64
	for oldID, newID := range m.newOf {
		if newID == unmatched || !m.areSimilar(int32(oldID), newID) {
			continue
		}
		oldBlock, newBlock := &m.oldGraph.features[oldID], &m.newGraph.features[newID]
		executed := float64(float64(m.oldGraph.Blocks[oldID].Count.Value) * float64(oldBlock.instrs))
		similar += executed
		if !m.noHashes && oldBlock.Exact == newBlock.Exact {
			exact += executed
		}
	}
	all := m.oldGraph.Executed()
	if similar < all/5 {
		return Shares{Exact: exact, Inferred: similar - exact, Unmatched: all - similar}
	}
	return Shares{Exact: exact, Inferred: all - exact}
}

// hint gives each matched block its old count, and each of its edges the probability that it had, as a prior.
func (m *blockMatcher) hint(biases branchBiases) *estimate.Hint {
	hint := emptyHint(m.newGraph.Function)
	for newID, oldID := range m.oldOf {
		hasPriors := false
		if oldID != unmatched {
			hint.Blocks[newID] = m.oldGraph.Blocks[oldID].Count
			hasPriors = m.transferPriors(oldID, int32(newID), hint.Edges)
		}
		if !hasPriors {
			biases.setPriors(m.newGraph, int32(newID), hint.Edges)
		}
	}
	return &hint
}

// transferPriors sets the priors of a new block's edges from the counts of its match, and reports whether it could
// tell which edge is which. What went to blocks with no match is divided among the edges that have none.
func (m *blockMatcher) transferPriors(oldID, newID int32, priors []float64) bool {
	const pseudoCount = 20
	flowTo := map[int32]float64{} // by old successor
	total := 0.0
	for _, edge := range m.oldGraph.outEdges(oldID) {
		e := &m.oldGraph.Edges[edge]
		flowTo[e.To] += float64(e.Count.Value)
		total += float64(e.Count.Value)
	}
	out := m.newGraph.outEdges(newID)
	if total == 0 || len(out) < 2 {
		return false
	}
	var unmatchedEdges []int32
	rest := total
	for _, edge := range out {
		successor := m.newGraph.Edges[edge].To
		if successor != profile.Outside {
			successor = m.oldOf[successor]
		}
		flow, ok := flowTo[successor]
		if !ok {
			unmatchedEdges = append(unmatchedEdges, edge)
			continue
		}
		priors[edge] = pseudoCount * flow / total
		rest -= flow
		delete(flowTo, successor)
	}
	if len(unmatchedEdges) == len(out) {
		return m.transferByPredicate(oldID, newID, total, priors)
	}
	for _, edge := range unmatchedEdges {
		priors[edge] = pseudoCount * max(rest, 0) / total / float64(len(unmatchedEdges))
	}
	return true
}

// transferByPredicate serves two branches whose successors have no match, if they test the same thing.
// total is the flow out of the old block.
func (m *blockMatcher) transferByPredicate(oldID, newID int32, total float64, priors []float64) bool {
	const pseudoCount = 4
	oldEdges, wasBranch := m.oldGraph.branchEdges(oldID)
	newEdges, isBranch := m.newGraph.branchEdges(newID)
	if !wasBranch || !isBranch || !m.samePredicate(oldID, newID) {
		return false
	}
	for outcome, edge := range newEdges {
		flow := float64(m.oldGraph.Edges[oldEdges[outcome]].Count.Value)
		priors[edge] = pseudoCount * flow / total
	}
	return true
}
