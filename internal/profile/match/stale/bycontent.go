package stale

import (
	"cmp"
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/base/heap"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// contentSearch holds the tokens of the functions that names did not match.
type contentSearch struct {
	*matcher
	oldTokens, newTokens [][]uint32
	candidates           [][]candidate // for each old function, the best first
}

// matchByContent matches renamed and nameless functions. Those that clearly resemble one alone come first. Each pair
// then votes for the callees at its matched calls, and look-alikes go by their order in the file.
func (m *matcher) matchByContent(ctx context.Context) error {
	if !m.isWorthSearching() {
		return nil
	}
	s := &contentSearch{
		matcher:    m,
		oldTokens:  make([][]uint32, len(m.oldFuncs)),
		newTokens:  make([][]uint32, len(m.newFuncs)),
		candidates: make([][]candidate, len(m.oldFuncs)),
	}
	if err := s.findTokens(ctx); err != nil {
		return err
	}
	if err := s.findCandidates(ctx); err != nil {
		return err
	}
	s.matchUnambiguous()
	var matched []int32
	for oldID, newID := range m.newOf {
		if newID != unmatched {
			matched = append(matched, int32(oldID))
		}
	}
	if err := s.matchCallees(ctx, matched); err != nil {
		return err
	}
	matched = s.matchByOrder()
	return s.matchCallees(ctx, matched)
}

func (s *contentSearch) findTokens(ctx context.Context) error {
	var available []int32
	for newID := range int32(len(s.Functions)) {
		if s.isAvailable(newID) {
			available = append(available, newID)
		}
	}
	if err := s.signNew(ctx, available, s.uncachedGraphs); err != nil {
		return err
	}
	return s.Workers.Each(ctx, len(s.oldFuncs)+len(available), func() func(int) error {
		return func(i int) error {
			if i >= len(s.oldFuncs) {
				newID := available[i-len(s.oldFuncs)]
				s.newTokens[newID] = s.tokens(s.newFuncs[newID])
			} else if s.needsMatch(int32(i)) {
				s.oldTokens[i] = s.tokens(s.oldFuncs[i])
			}
			return nil
		}
	})
}

func (s *contentSearch) findCandidates(ctx context.Context) error {
	index := newTokenIndex(s.newTokens)
	bestFirst := func(a, b candidate) int { return cmp.Compare(b.score, a.score) }
	return s.Workers.Each(ctx, len(s.oldFuncs), func() func(int) error {
		search := index.newSearcher()
		return func(oldID int) error {
			for _, newID := range search(s.oldTokens[oldID]) {
				s.candidates[oldID] = append(s.candidates[oldID], s.scored(int32(oldID), newID))
			}
			slices.SortStableFunc(s.candidates[oldID], bestFirst)
			return nil
		}
	})
}

// scored returns a candidate whose score is the similarity of the two functions.
func (s *contentSearch) scored(oldID, newID int32) candidate {
	return candidate{score: setSimilarity(s.oldTokens[oldID], s.newTokens[newID]), oldID: oldID, newID: newID}
}

// matchUnambiguous matches each function whose best candidate is good, and well ahead of the next.
func (s *contentSearch) matchUnambiguous() {
	const minScore, minLead = 0.4, 0.1
	var queue heap.Heap[candidate]
	for _, ranked := range s.candidates {
		if len(ranked) == 0 || ranked[0].score < minScore {
			continue
		}
		if len(ranked) == 1 || ranked[1].score < ranked[0].score-minLead {
			queue.Push(ranked[0])
		}
	}
	s.acceptGreedily(queue)
}

type functionPair struct{ oldID, newID int32 }

// matchCallees matches the functions that the matched blocks of some old functions call, and then their callees.
func (s *contentSearch) matchCallees(ctx context.Context, callers []int32) error {
	const minScore = 0.25
	for len(callers) > 0 {
		found := make([][]functionPair, len(callers))
		err := s.Workers.Each(ctx, len(callers), func() func(int) error {
			return func(i int) error {
				found[i] = s.correspondingCallees(callers[i])
				return nil
			}
		})
		if err != nil {
			return err
		}
		votes := map[functionPair]float64{}
		for _, pair := range slices.Concat(found...) {
			votes[pair]++
		}
		var queue heap.Heap[candidate]
		for pair, n := range votes {
			c := s.scored(pair.oldID, pair.newID)
			c.score += 0.5 * n / (n + 2)
			if c.score >= minScore {
				queue.Push(c)
			}
		}
		callers = s.acceptGreedily(queue)
	}
	return nil
}

// correspondingCallees returns the unmatched functions that an old function and its match call from the same places.
func (s *contentSearch) correspondingCallees(oldID int32) (pairs []functionPair) {
	newID := s.newOf[oldID]
	needsMatch := func(target uint64) bool {
		callee, ok := s.oldAt[target]
		return ok && s.needsMatch(callee)
	}
	// Matching the blocks is slow, and few callers need it.
	var blocks *blockMatcher
	var newTargetsByBlock map[int32][]uint64
	for block, oldTargets := range callTargets(s.oldFuncs[oldID], s.oldAt) {
		if !slices.ContainsFunc(oldTargets, needsMatch) {
			continue
		}
		if blocks == nil {
			blocks = s.blocksOf(oldID, newID)
			newTargetsByBlock = callTargets(s.newFuncs[newID], s.newAt)
		}
		newTargets := newTargetsByBlock[blocks.newOf[block]]
		if len(newTargets) != len(oldTargets) {
			continue
		}
		for i, oldTarget := range oldTargets {
			newCallee, ok := s.newAt[newTargets[i]]
			if ok && s.oldOf[newCallee] == unmatched && needsMatch(oldTarget) {
				pairs = append(pairs, functionPair{oldID: s.oldAt[oldTarget], newID: newCallee})
			}
		}
	}
	return pairs
}

// callTargets returns the targets of each block's calls and tail calls. functionAt has the functions of f's build.
func callTargets(f *profile.Function, functionAt map[uint64]int32) map[int32][]uint64 {
	byBlock := map[int32][]uint64{}
	for _, call := range f.Calls {
		byBlock[call.Block] = append(byBlock[call.Block], call.Target)
	}
	for _, e := range f.Edges {
		if e.From == profile.Outside || e.To != profile.Outside {
			continue
		}
		if _, isTailCall := functionAt[e.Target]; isTailCall {
			byBlock[e.From] = append(byBlock[e.From], e.Target)
		}
	}
	return byBlock
}

// matchByOrder tries for each unmatched function its candidates, and the functions near the place where the match
// before it would put it. Linkers keep the order of functions, so nearness breaks ties.
// It returns the old functions that it matched.
func (s *contentSearch) matchByOrder() []int32 {
	const window, minScore = 16, 0.25
	var queue heap.Heap[candidate]
	lastOldAddr, lastNewID := uint64(0), int32(0) // of the last match
	expectedAddrs := make([]uint64, len(s.oldFuncs))
	for oldID, f := range s.oldFuncs {
		if s.newOf[oldID] != unmatched {
			lastOldAddr, lastNewID = f.Addr, s.newOf[oldID]
		}
		if !s.needsMatch(int32(oldID)) {
			continue
		}
		expectedAddrs[oldID] = s.Functions[lastNewID].Addr + f.Addr - lastOldAddr
		expected := s.firstFunctionFrom(expectedAddrs[oldID])
		candidates := s.candidates[oldID]
		for newID := max(expected-window, 0); newID < min(expected+window, len(s.newFuncs)); newID++ {
			if s.newTokens[newID] != nil && s.oldOf[newID] == unmatched {
				candidates = append(candidates, s.scored(int32(oldID), int32(newID)))
			}
		}
		for _, c := range candidates {
			distance := float64(max(int(c.newID)-expected, expected-int(c.newID)))
			c.score += 0.15 * window / (window + distance)
			if c.score >= minScore {
				queue.Push(c)
			}
		}
	}
	matched := s.acceptGreedily(queue)
	for _, oldID := range matched {
		const minSureScore = 0.4
		newID := s.newOf[oldID]
		isInPlace := s.Functions[newID].Addr == expectedAddrs[oldID]
		s.doubtful[oldID] = !isInPlace || s.scored(oldID, newID).score < minSureScore
	}
	return matched
}

// firstFunctionFrom returns the index of the first new function that starts at addr or later.
func (s *contentSearch) firstFunctionFrom(addr uint64) int {
	byAddr := func(f lift.Function, addr uint64) int { return cmp.Compare(f.Addr, addr) }
	index, _ := slices.BinarySearchFunc(s.Functions, addr, byAddr)
	return index
}
