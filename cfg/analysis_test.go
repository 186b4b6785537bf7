package cfg_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
)

func eachRandomGraph(t *testing.T, check func(g *cfg.Graph) (fault string)) {
	t.Helper()
	for seed := range graphtest.Trials(3000) {
		g := graphtest.Random(rand.New(rand.NewPCG(seed, 1)), 12, 24, func() uint64 { return 1 })
		if fault := check(g); fault != "" {
			text, _ := g.MarshalJSON()
			t.Fatalf("seed %d: %s in %s", seed, fault, text)
		}
	}
}

// within returns the blocks that from leads to by edges between those that are kept.
func within(g *cfg.Graph, from int, kept func(b int) bool) []bool {
	part := graphtest.Clone(g)
	part.Edges = slices.DeleteFunc(part.Edges, func(e cfg.Edge) bool { return !kept(e.From) || !kept(e.To) })
	return graphtest.Reach(part, from, false)
}

func TestReversePostOrderGoesBackOnlyToCloseACycle(t *testing.T) {
	eachRandomGraph(t, func(g *cfg.Graph) string {
		order, reached, loops := g.ReversePostOrder(), graphtest.Reach(g, 0, false), g.Loops()
		for b := range g.Blocks {
			if slices.Contains(order, b) != reached[b] || order[0] != 0 {
				return "the order is not of the reachable blocks"
			}
		}
		for _, e := range g.Edges {
			l := loops.Innermost[e.To]
			closes := l != cfg.None && loops.Loops[l].Header == e.To && loops.Contains(l, e.From)
			if reached[e.From] && closes != (slices.Index(order, e.To) <= slices.Index(order, e.From)) {
				return "an edge goes the wrong way"
			}
		}
		return ""
	})
}

// treeFault compares a tree with the relation that it stands for.
func treeFault(tree *cfg.Tree, n int, holds func(a, b int) bool) string {
	for b := range n {
		for a := range n {
			onPath := false
			for up := b; up != cfg.None; up = tree.Parent[up] {
				onPath = onPath || up == a
			}
			if want := holds(a, b); tree.Dominates(a, b) != want || a != b && onPath != want {
				return "the tree is wrong"
			}
		}
	}
	return ""
}

func TestDominatorsEqualBruteForce(t *testing.T) {
	eachRandomGraph(t, func(g *cfg.Graph) string {
		reached := graphtest.Reach(g, 0, false)
		return treeFault(g.Dominators(), len(g.Blocks), func(a, b int) bool {
			return reached[b] && (a == b || a == 0 || !within(g, 0, func(c int) bool { return c != a })[b])
		})
	})
}

func TestPostDominatorsEqualBruteForce(t *testing.T) {
	eachRandomGraph(t, func(g *cfg.Graph) string {
		reached, loops, ends := graphtest.Reach(g, 0, false), g.Loops(), make([]bool, len(g.Blocks))
		for b := range g.Blocks {
			ends[b] = graphtest.IsExit(g, b)
		}
		for _, e := range g.Edges {
			if l := loops.Innermost[e.To]; l != cfg.None && loops.Loops[l].Header == e.To && loops.Loops[l].Depth == 1 {
				ends[e.From] = ends[e.From] || graphtest.InEndlessLoop(g, e.From)
			}
		}
		return treeFault(g.PostDominators(), len(g.Blocks), func(a, b int) bool {
			for end, avoidsA := range within(g, b, func(c int) bool { return c != a }) {
				if a != b && avoidsA && ends[end] {
					return false
				}
			}
			return reached[b]
		})
	})
}

func TestLoopsAreTheCyclesLeftWithoutOuterHeaders(t *testing.T) {
	eachRandomGraph(t, func(g *cfg.Graph) string {
		f, reached := g.Loops(), graphtest.Reach(g, 0, false)
		body := func(l int) func(int) bool {
			return func(b int) bool {
				return l == cfg.None && reached[b] || l != cfg.None && f.Contains(l, b) && b != f.Loops[l].Header
			}
		}
		for l, loop := range f.Loops {
			around, sideEntry := body(loop.Parent), false
			for b := range g.Blocks {
				onCycle := around(b) && within(g, loop.Header, around)[b] && within(g, b, around)[loop.Header]
				if f.Contains(l, b) != onCycle {
					return "a loop is no strongly connected component"
				}
			}
			for _, e := range g.Edges {
				sideEntry = sideEntry || reached[e.From] && !f.Contains(l, e.From) && body(l)(e.To)
			}
			wrongDepth := loop.Parent != cfg.None && loop.Depth != f.Loops[loop.Parent].Depth+1
			if sideEntry != loop.Irreducible || loop.Parent >= l || wrongDepth {
				return "a loop is described wrongly"
			}
		}
		for _, e := range g.Edges {
			if inner := body(f.Innermost[e.From]); inner(e.From) && inner(e.To) && within(g, e.To, inner)[e.From] {
				return "a cycle is no loop"
			}
		}
		return ""
	})
}

func BenchmarkAnalyses(b *testing.B) {
	graphtest.AtScale(b, func(b *testing.B, g *cfg.Graph) {
		for b.Loop() {
			g.Dominators()
			g.PostDominators() // which finds the loops too
		}
	})
}
