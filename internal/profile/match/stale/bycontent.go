package stale

import (
	"cmp"
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/base/heap"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// The scores from which a pair of functions is accepted. Context adds to the resemblance in the last two.
const (
	clearScore, clearLead  = 0.4, 0.1
	calledScore, nearScore = 0.25, 0.25
)

// search holds the tokens of the functions that names did not pair.
type search struct {
	*matcher
	oldTokens, newTokens [][]uint32
	candidates           [][]proposal // for each old function, the best first
}

// byContent pairs renamed and nameless functions. Those that clearly resemble one alone come first. Each pair then
// vouches for the callees at its matched calls, and look-alikes go by their order in the file.
func (m *matcher) byContent(ctx context.Context) error {
	if !m.muchIsLeft() {
		return nil
	}
	s := &search{m, make([][]uint32, len(m.olds)), make([][]uint32, len(m.news)), make([][]proposal, len(m.olds))}
	if err := s.findCandidates(ctx); err != nil {
		return err
	}
	var plain heap.Heap[proposal]
	for _, c := range s.candidates {
		if len(c) > 0 && c[0].score >= clearScore && (len(c) == 1 || c[1].score < c[0].score-clearLead) {
			plain.Push(c[0])
		}
	}
	m.accept(plain)
	var paired []int32
	for old, now := range m.newOf {
		if now != unmatched {
			paired = append(paired, int32(old))
		}
	}
	if err := s.byCalls(ctx, paired); err != nil {
		return err
	}
	return s.byCalls(ctx, s.byOrder())
}

func (s *search) findCandidates(ctx context.Context) error {
	var free []int32
	for i := range s.Functions {
		if s.Functions[i].Skip == lift.Eligible && s.oldOf[i] == unmatched {
			free = append(free, int32(i))
		}
	}
	if err := s.describe(ctx, free, false); err != nil {
		return err
	}
	err := s.Workers.Each(ctx, len(s.olds)+len(free), func() func(int) error {
		return func(i int) error {
			if i >= len(s.olds) {
				now := free[i-len(s.olds)]
				s.newTokens[now] = s.tokens(s.news[now])
			} else if s.isFree(int32(i)) {
				s.oldTokens[i] = s.tokens(s.olds[i])
			}
			return nil
		}
	})
	if err != nil {
		return err
	}
	index := newTokenIndex(s.newTokens)
	return s.Workers.Each(ctx, len(s.olds), func() func(int) error {
		likeliest := index.newSearcher()
		return func(old int) error {
			for _, now := range likeliest(s.oldTokens[old]) {
				s.candidates[old] = append(s.candidates[old], s.propose(int32(old), now))
			}
			slices.SortStableFunc(s.candidates[old], func(a, b proposal) int { return cmp.Compare(b.score, a.score) })
			return nil
		}
	})
}

func (s *search) propose(old, now int32) proposal {
	return proposal{resemblance(s.oldTokens[old], s.newTokens[now]), old, now}
}

// byCalls pairs the functions that paired blocks call, and then their callees in turn.
func (s *search) byCalls(ctx context.Context, paired []int32) error {
	for len(paired) > 0 {
		found := make([][][2]int32, len(paired))
		err := s.Workers.Each(ctx, len(paired), func() func(int) error {
			return func(i int) error {
				found[i] = s.callees(paired[i])
				return nil
			}
		})
		if err != nil {
			return err
		}
		votes := map[[2]int32]float64{}
		for _, pair := range slices.Concat(found...) {
			votes[pair]++
		}
		var queue heap.Heap[proposal]
		for pair, n := range votes {
			p := s.propose(pair[0], pair[1])
			if p.score += 0.5 * n / (n + 2); p.score >= calledScore {
				queue.Push(p)
			}
		}
		paired = s.accept(queue)
	}
	return nil
}

// callees returns the free functions that stand in the same places in a pair of functions.
func (s *search) callees(old int32) (pairs [][2]int32) {
	a, b := s.olds[old], s.news[s.newOf[old]]
	targets := func(f *profile.Function) map[int32][]uint64 {
		byBlock := map[int32][]uint64{}
		for _, call := range f.Calls {
			byBlock[call.Block] = append(byBlock[call.Block], call.Target)
		}
		for _, e := range f.Edges {
			if _, known := s.oldAt[e.Target]; e.To == profile.Outside && e.From != profile.Outside && (known || f == b) {
				if _, known := s.newAt[e.Target]; known || f == a {
					byBlock[e.From] = append(byBlock[e.From], e.Target)
				}
			}
		}
		return byBlock
	}
	isFree := func(target uint64) bool { callee, ok := s.oldAt[target]; return ok && s.isFree(callee) }
	var blocks *pairing
	var newTargets map[int32][]uint64
	for block, olds := range targets(a) {
		if !slices.ContainsFunc(olds, isFree) {
			continue
		}
		if blocks == nil {
			blocks, newTargets = s.pair(old, s.newOf[old]), targets(b)
		}
		news := newTargets[blocks.newOf[block]]
		for i, target := range olds {
			if len(news) != len(olds) || !isFree(target) {
				continue
			}
			if callee, ok := s.newAt[news[i]]; ok && s.oldOf[callee] == unmatched {
				pairs = append(pairs, [2]int32{s.oldAt[target], callee})
			}
		}
	}
	return pairs
}

// byOrder proposes for each free function its candidates, and the functions that follow the match of the one before it.
// Linkers keep the order of functions, so nearness breaks ties.
func (s *search) byOrder() []int32 {
	const window = 16
	var queue heap.Heap[proposal]
	lastOld, lastNew := uint64(0), int32(0)
	for old, now := range s.newOf {
		if now != unmatched {
			lastOld, lastNew = s.olds[old].Addr, now
		}
		if !s.isFree(int32(old)) {
			continue
		}
		expected := s.Functions[lastNew].Addr + s.olds[old].Addr - lastOld
		middle, _ := slices.BinarySearchFunc(s.Functions, expected, func(f lift.Function, addr uint64) int { return cmp.Compare(f.Addr, addr) })
		proposals := s.candidates[old]
		for now := max(middle-window, 0); now < min(middle+window, len(s.news)); now++ {
			if s.newTokens[now] != nil && s.oldOf[now] == unmatched {
				proposals = append(proposals, s.propose(int32(old), int32(now)))
			}
		}
		for _, p := range proposals {
			distance := float64(max(int(p.now)-middle, middle-int(p.now)))
			if p.score += 0.15 * window / (window + distance); p.score >= nearScore {
				queue.Push(p)
			}
		}
	}
	return s.accept(queue)
}
