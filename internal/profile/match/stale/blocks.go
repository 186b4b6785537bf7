package stale

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/heap"
	"github.com/temper-opt/temper/internal/profile"
)

// blockMatcher matches the blocks of an old function with those of a new one.
type blockMatcher struct {
	matching
	oldGraph, newGraph *featureGraph
	noHashes           bool
	queue              heap.Heap[candidate]
}

// matchBlocks first matches the anchors, which are the blocks that are unmistakable. It grows the matching from those
// along the edges, and settles the look-alikes that remain by their positions.
func matchBlocks(oldGraph, newGraph *featureGraph, noHashes bool) *blockMatcher {
	m := &blockMatcher{
		matching: newMatching(len(oldGraph.Blocks), len(newGraph.Blocks)),
		oldGraph: oldGraph,
		newGraph: newGraph,
		noHashes: noHashes,
	}
	if m.isUnchanged() {
		for b := range int32(len(oldGraph.Blocks)) {
			m.add(b, b)
		}
		return m
	}
	m.add(0, 0) // the entries
	table := newKeyTable(len(oldGraph.Blocks))
	for _, key := range anchorKeys(noHashes) {
		m.matchAnchors(key, table)
	}
	for oldID, newID := range m.newOf {
		if newID != unmatched {
			m.queueNeighbours(int32(oldID), newID)
		}
	}
	m.grow()
	if !noHashes {
		m.matchByPosition(func(b *features) uint64 { return keyIf(b.Line, hashOf(b.Line, uint32(b.outDegree))) })
		m.matchByPosition(func(b *features) uint64 { return keyIf(b.distinctive(3), looseKey(b)) })
	}
	return m
}

// isUnchanged reports whether the functions differ at most in their addresses, so that the old counts fit as they are.
func (m *blockMatcher) isUnchanged() bool {
	a, b := m.oldGraph, m.newGraph
	sameHashes := func(x, y profile.Hashes) bool { return x.Exact == y.Exact && x.Opcodes == y.Opcodes }
	sameEnds := func(x, y profile.Edge) bool { return x.From == y.From && x.To == y.To }
	return !m.noHashes &&
		len(a.Calls) == len(b.Calls) &&
		slices.EqualFunc(a.Signature.Blocks, b.Signature.Blocks, sameHashes) &&
		slices.EqualFunc(a.Edges, b.Edges, sameEnds)
}

// grow accepts the queued candidates, the best first. Each one that is accepted queues its neighbours.
func (m *blockMatcher) grow() {
	for len(m.queue) > 0 {
		best := m.queue.Pop()
		if m.canAdd(best) {
			m.add(best.oldID, best.newID)
			m.queueNeighbours(best.oldID, best.newID)
		}
	}
}

// An edgeEnd picks one of the two blocks of an edge.
type edgeEnd func(*profile.Edge) int32

func edgeSource(e *profile.Edge) int32 { return e.From }
func edgeTarget(e *profile.Edge) int32 { return e.To }

// queueNeighbours queues the pairs of unmatched successors, and of unmatched predecessors, of two matched blocks.
func (m *blockMatcher) queueNeighbours(oldID, newID int32) {
	m.queueEnds(m.oldGraph.outEdges(oldID), m.newGraph.outEdges(newID), edgeTarget)
	m.queueEnds(m.oldGraph.inEdges(oldID), m.newGraph.inEdges(newID), edgeSource)
}

// queueEnds queues the likely pairs among the blocks at one end of two lists of edges.
func (m *blockMatcher) queueEnds(oldEdges, newEdges []int32, end edgeEnd) {
	const (
		window            = 4 // how far apart two cases of a switch may be
		samePositionBonus = 0.05
		minScore          = 0.5
	)
	for i, oldEdge := range oldEdges {
		oldID := end(&m.oldGraph.Edges[oldEdge])
		if oldID == profile.Outside || m.newOf[oldID] != unmatched {
			continue
		}
		middle := i * len(newEdges) / len(oldEdges)
		for j := max(middle-window, 0); j < min(middle+window+1, len(newEdges)); j++ {
			newID := end(&m.newGraph.Edges[newEdges[j]])
			if newID == profile.Outside || m.oldOf[newID] != unmatched {
				continue
			}
			score := blockSimilarity(&m.oldGraph.features[oldID], &m.newGraph.features[newID], m.noHashes)
			score += m.neighbourScore(oldID, newID)
			score += m.conditionScore(oldEdge, newEdges[j])
			if i == j {
				score += samePositionBonus
			}
			if score >= minScore {
				m.queue.Push(candidate{score: score, oldID: oldID, newID: newID})
			}
		}
	}
}

func (m *blockMatcher) samePredicate(oldID, newID int32) bool {
	return m.oldGraph.features[oldID].predicate() == m.newGraph.features[newID].predicate()
}

// conditionScore is positive for two edges that are taken on the same condition, and negative for opposite ones.
func (m *blockMatcher) conditionScore(oldEdge, newEdge int32) float64 {
	const weight = 0.15
	oldID, newID := m.oldGraph.Edges[oldEdge].From, m.newGraph.Edges[newEdge].From
	oldEdges, wasBranch := m.oldGraph.branchEdges(oldID)
	if !wasBranch || !m.samePredicate(oldID, newID) {
		return 0
	}
	newEdges, _ := m.newGraph.branchEdges(newID)
	if (oldEdges[0] == oldEdge) == (newEdges[0] == newEdge) {
		return weight
	}
	return -weight
}

// neighbourScore grows with the matched neighbours that two blocks have in common.
func (m *blockMatcher) neighbourScore(oldID, newID int32) float64 {
	successors := m.matchedEnds(m.oldGraph.outEdges(oldID), m.newGraph.outEdges(newID), edgeTarget)
	predecessors := m.matchedEnds(m.oldGraph.inEdges(oldID), m.newGraph.inEdges(newID), edgeSource)
	return 0.25 * float64(min(max(successors+predecessors, 1), 3))
}

// matchedEnds counts the old edges whose block at one end is matched with that of some new edge.
func (m *blockMatcher) matchedEnds(oldEdges, newEdges []int32, end edgeEnd) (count int) {
	const maxEdges = 8 // the work is quadratic
	oldEdges = oldEdges[:min(len(oldEdges), maxEdges)]
	newEdges = newEdges[:min(len(newEdges), maxEdges)]
	for _, oldEdge := range oldEdges {
		oldID := end(&m.oldGraph.Edges[oldEdge])
		if oldID == profile.Outside || m.newOf[oldID] == unmatched {
			continue
		}
		reachesMatch := func(newEdge int32) bool { return end(&m.newGraph.Edges[newEdge]) == m.newOf[oldID] }
		if slices.ContainsFunc(newEdges, reachesMatch) {
			count++
		}
	}
	return count
}

// matchByPosition gives each unmatched old block an unmatched new one with the same key. It takes the one that is
// nearest to where the match before it would put it.
func (m *blockMatcher) matchByPosition(keyOf blockKey) {
	newByKey := map[uint64][]int32{}
	for newID, match := range m.oldOf {
		if match != unmatched {
			continue
		}
		if key := keyOf(&m.newGraph.features[newID]); key != 0 {
			newByKey[key] = append(newByKey[key], int32(newID))
		}
	}
	expected := int32(0)
	for oldID := range int32(len(m.newOf)) {
		expected++
		if m.newOf[oldID] == unmatched {
			key := keyOf(&m.oldGraph.features[oldID])
			if newID := m.nearestUnmatched(newByKey[key], expected); newID != unmatched {
				m.add(oldID, newID)
				m.queueNeighbours(oldID, newID)
				m.grow()
			}
		}
		if m.newOf[oldID] != unmatched {
			expected = m.newOf[oldID]
		}
	}
}

// nearestUnmatched returns that of some sorted new blocks which has no match and is nearest to an index.
func (m *blockMatcher) nearestUnmatched(newIDs []int32, index int32) int32 {
	const window = 8
	distance := func(id int32) int32 { return max(id-index, index-id) }
	middle, _ := slices.BinarySearch(newIDs, index)
	best := int32(unmatched)
	for _, id := range newIDs[max(middle-window, 0):min(middle+window, len(newIDs))] {
		if m.oldOf[id] == unmatched && (best == unmatched || distance(id) < distance(best)) {
			best = id
		}
	}
	return best
}
