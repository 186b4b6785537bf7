package stale

import (
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/base/heap"
)

// A nameGroup holds the unmatched functions whose names are equal once they are normalized.
type nameGroup struct{ oldIDs, newIDs []int32 }

// matchByName matches the functions whose names are the same but for what changes from build to build.
// Among several of one name, such as the closures of a Go function, their content decides.
func (m *matcher) matchByName(ctx context.Context) error {
	groups, newIDs := m.groupByName(m.names.stable)
	if err := m.signNew(ctx, newIDs, m.Get); err != nil {
		return err
	}
	for _, group := range groups {
		if len(group.oldIDs) == 1 && len(group.newIDs) == 1 {
			m.add(group.oldIDs[0], group.newIDs[0])
		} else {
			m.matchGroup(group, 0)
		}
	}
	if m.bothNamed && m.isWorthSearching() {
		return m.matchOverloads(ctx)
	}
	return nil
}

// matchOverloads matches C++ functions whose parameters or template arguments have changed, if their code is similar.
func (m *matcher) matchOverloads(ctx context.Context) error {
	const minScore = 0.3
	groups, newIDs := m.groupByName(m.names.baseName)
	if err := m.signNew(ctx, newIDs, m.uncachedGraphs); err != nil {
		return err
	}
	for _, group := range groups {
		m.matchGroup(group, minScore)
	}
	return nil
}

// isWorthSearching reports whether the unmatched functions hold enough of the profile to go on.
func (m *matcher) isWorthSearching() bool {
	var left, all float64
	for oldID, f := range m.oldFuncs {
		executed := f.Executed()
		all += executed
		if m.needsMatch(int32(oldID)) {
			left += executed
		}
	}
	return left > all/2000
}

// groupByName returns a group for each normalized name of an unmatched old function, and the new functions in them.
func (m *matcher) groupByName(normalize func(string) string) (groups []nameGroup, newIDs []int32) {
	indexes := map[string]int{}
	for oldID, f := range m.oldFuncs {
		if !m.needsMatch(int32(oldID)) || f.Name == "" {
			continue
		}
		name := normalize(f.Name)
		index, known := indexes[name]
		if !known {
			index = len(groups)
			indexes[name] = index
			groups = append(groups, nameGroup{})
		}
		groups[index].oldIDs = append(groups[index].oldIDs, int32(oldID))
	}
	for newID := range int32(len(m.Functions)) {
		if !m.isAvailable(newID) {
			continue
		}
		symbol := m.Symbol(m.Functions[newID].Addr)
		if symbol == "" {
			continue
		}
		if index, ok := indexes[normalize(symbol)]; ok {
			groups[index].newIDs = append(groups[index].newIDs, newID)
			newIDs = append(newIDs, newID)
		}
	}
	return groups, newIDs
}

// matchGroup matches the functions of a group by their content.
func (m *matcher) matchGroup(group nameGroup, minScore float64) {
	const (
		maxPairs      = 1 << 12 // beyond which only equal names are tried
		sameNameBonus = 0.1
	)
	isLarge := len(group.oldIDs)*len(group.newIDs) > maxPairs
	var queue heap.Heap[candidate]
	newTokens := make([][]uint32, len(group.newIDs))
	for _, oldID := range group.oldIDs {
		oldTokens := m.tokens(m.oldFuncs[oldID])
		for i, newID := range group.newIDs {
			sameName := m.oldFuncs[oldID].Name == m.newFuncs[newID].Name
			if isLarge && !sameName {
				continue
			}
			if newTokens[i] == nil {
				newTokens[i] = m.tokens(m.newFuncs[newID])
			}
			score := setSimilarity(oldTokens, newTokens[i])
			if sameName {
				score += sameNameBonus
			}
			if score >= minScore {
				queue.Push(candidate{score: score, oldID: oldID, newID: newID})
			}
		}
	}
	m.acceptGreedily(queue)
}

// acceptGreedily matches the functions of candidates, the best first, and returns the old ones that it matched.
func (m *matcher) acceptGreedily(queue heap.Heap[candidate]) (oldIDs []int32) {
	for len(queue) > 0 {
		best := queue.Pop()
		if m.canAdd(best) {
			m.add(best.oldID, best.newID)
			oldIDs = append(oldIDs, best.oldID)
		}
	}
	slices.Sort(oldIDs)
	return oldIDs
}
