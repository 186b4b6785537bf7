package infer

import (
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/groups"
)

// topology is a graph with what its structure implies: where flow can go, and where it may leave.
type topology struct {
	*cfg.Graph
	in, out   groups.Groups // the edges of each block
	reachable []bool
	exit      []bool
	pending   []int // scratch for the marking walks
}

func newTopology(g *cfg.Graph) *topology {
	n := len(g.Blocks)
	s := &topology{
		Graph:     g,
		reachable: make([]bool, n),
		exit:      make([]bool, n),
		pending:   make([]int, 0, n),
	}
	s.in, s.out = edgesOf(g)
	s.markSuccessors(s.reachable, 0)
	for b, block := range g.Blocks {
		s.exit[b] = block.Exit || len(s.out.Of(b)) == 0
	}
	s.openEndlessLoops()
	return s
}

func edgesOf(g *cfg.Graph) (in, out groups.Groups) {
	return groups.By(len(g.Blocks), len(g.Edges), func(e int) int { return g.Edges[e].To }),
		groups.By(len(g.Blocks), len(g.Edges), func(e int) int { return g.Edges[e].From })
}

// openEndlessLoops makes exits of the blocks of each loop that has no way out but was entered. The program was
// stopped somewhere in it, and the flow that came in has to go somewhere.
func (s *topology) openEndlessLoops() {
	reachesExit := make([]bool, len(s.Blocks))
	for b, exit := range s.exit {
		if exit {
			s.markPredecessors(reachesExit, b)
		}
	}
	if !slices.Contains(reachesExit, false) {
		return
	}
	entered := make([]bool, len(s.Blocks))
	for b := range s.Blocks {
		if !reachesExit[b] && s.reachable[b] && (b == 0 || s.hasCount(b)) {
			s.markSuccessors(entered, b)
		}
	}
	// In reverse post-order of the reversed graph, the first block that does not escape yet lies in a strongly
	// connected component that no edge leaves. Its successors are exactly that component.
	order := s.in.PostOrder(func(b int) bool { return entered[b] }, func(e int32) int { return s.Edges[e].From })
	for _, b := range slices.Backward(order) {
		if entered[b] && !reachesExit[b] {
			s.markSuccessors(s.exit, int(b))
			s.markPredecessors(reachesExit, int(b))
		}
	}
}

// hasCount reports whether block b, or an edge that touches it, is given a positive count.
func (s *topology) hasCount(b int) bool {
	taken := func(e int32) bool { return s.Edges[e].Count.Value > 0 && s.reachable[s.Edges[e].From] }
	return s.Blocks[b].Count.Value > 0 || slices.ContainsFunc(s.in.Of(b), taken) ||
		slices.ContainsFunc(s.out.Of(b), taken)
}

// ran reports whether any reachable block or edge is given a positive count.
func (s *topology) ran() bool {
	for b, reachable := range s.reachable {
		if reachable && s.hasCount(b) {
			return true
		}
	}
	return false
}

func (s *topology) markSuccessors(marked []bool, from int) {
	s.mark(marked, from, &s.out, func(e int32) (int, bool) { return s.Edges[e].To, true })
}

func (s *topology) markPredecessors(marked []bool, from int) {
	s.mark(marked, from, &s.in, func(e int32) (int, bool) { return s.Edges[e].From, true })
}

// markConnected follows only the edges that carry flow.
func (s *topology) markConnected(f counts, marked []bool, from int) {
	s.mark(marked, from, &s.out, func(e int32) (int, bool) { return s.Edges[e].To, f.edge[e] > 0 })
}

// mark marks a block and all that it leads to, without passing through other blocks that are already marked.
func (s *topology) mark(marked []bool, from int, edges *groups.Groups, follow func(e int32) (block int, ok bool)) {
	marked[from] = true
	pending := s.pending[:0]
	pending = append(pending, from)
	for i := 0; i < len(pending); i++ {
		for _, e := range edges.Of(pending[i]) {
			if b, ok := follow(e); ok && !marked[b] {
				marked[b] = true
				pending = append(pending, b)
			}
		}
	}
}
