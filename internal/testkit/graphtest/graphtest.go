// Package graphtest makes graphs for the tests and benchmarks of the graph packages, and answers questions about them
// the slow way.
package graphtest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/temper-opt/temper/cfg"
)

// Parse builds a graph from block counts such as "10 ? 0! 5x" and edges such as "0>1 0>2=7 1>3!". A question mark
// is an unknown count, an exclamation mark means unlikely, and x marks an exit.
func Parse(t *testing.T, blocks, edges string) *cfg.Graph {
	t.Helper()
	count := func(text string) cfg.Count {
		if text == "" || text == "?" {
			return cfg.Count{}
		}
		n, err := strconv.ParseUint(text, 0, 64)
		if err != nil {
			t.Fatal(err)
		}
		return cfg.Known(n)
	}
	g := &cfg.Graph{}
	for _, text := range strings.Fields(blocks) {
		var b cfg.Block
		text, b.Unlikely = strings.CutSuffix(text, "!")
		text, b.Exit = strings.CutSuffix(text, "x")
		b.Count = count(text)
		g.Blocks = append(g.Blocks, b)
	}
	for _, text := range strings.Fields(edges) {
		var e cfg.Edge
		text, e.Unlikely = strings.CutSuffix(text, "!")
		ends, value, _ := strings.Cut(text, "=")
		if _, err := fmt.Sscanf(ends, "%d>%d", &e.From, &e.To); err != nil {
			t.Fatal(err)
		}
		e.Count = count(value)
		g.Edges = append(g.Edges, e)
	}
	return g
}

// Counts prints the block counts and then the edge counts.
func Counts(g *cfg.Graph) string {
	var blocks, edges []uint64
	for _, b := range g.Blocks {
		blocks = append(blocks, b.Count.Value)
	}
	for _, e := range g.Edges {
		edges = append(edges, e.Count.Value)
	}
	return fmt.Sprint(blocks, edges)
}

// Trials returns how many random cases a property test tries: all of them, or a tenth under -short.
func Trials(all uint64) uint64 {
	if testing.Short() {
		return all / 10
	}
	return all
}

// Random returns a graph that has any shape: parallel edges, self-loops, edges into the entry, unreachable blocks and
// no exit.
func Random(r *rand.Rand, maxBlocks, maxEdges int, value func() uint64) *cfg.Graph {
	unknownShare := r.Float64()
	count := func() cfg.Count {
		if r.Float64() < unknownShare {
			return cfg.Count{}
		}
		return cfg.Known(value())
	}
	n := 1 + r.IntN(maxBlocks)
	g := &cfg.Graph{}
	for range n {
		g.Blocks = append(g.Blocks, cfg.Block{Count: count(), Unlikely: r.IntN(20) == 0, Exit: r.IntN(10) == 0})
	}
	for i := range r.IntN(maxEdges + 1) {
		e := cfg.Edge{From: r.IntN(n), To: r.IntN(n), Count: count(), Unlikely: r.IntN(20) == 0}
		if i+1 < n && r.IntN(10) > 0 {
			e.From, e.To = max(0, i-r.IntN(3)), i+1
		}
		g.Edges = append(g.Edges, e)
	}
	return g
}

// Clone returns a copy that shares nothing.
func Clone(g *cfg.Graph) *cfg.Graph {
	return &cfg.Graph{Name: g.Name, Blocks: slices.Clone(g.Blocks), Edges: slices.Clone(g.Edges)}
}

// Reach returns the blocks that a block leads to, over all edges or only over those with flow.
func Reach(g *cfg.Graph, from int, needFlow bool) []bool {
	seen := make([]bool, len(g.Blocks))
	seen[from] = true
	for grew := true; grew; {
		grew = false
		for _, e := range g.Edges {
			if seen[e.From] && !seen[e.To] && (e.Count.Value > 0 || !needFlow) {
				seen[e.To], grew = true, true
			}
		}
	}
	return seen
}

// IsExit reports whether a block is marked as an exit or has no successor.
func IsExit(g *cfg.Graph, b int) bool {
	return g.Blocks[b].Exit || !slices.ContainsFunc(g.Edges, func(e cfg.Edge) bool { return e.From == b })
}

// InEndlessLoop reports whether all that a block leads to leads back to it, and is no exit.
func InEndlessLoop(g *cfg.Graph, b int) bool {
	for next, reached := range Reach(g, b, false) {
		if reached && (IsExit(g, next) || !Reach(g, next, false)[b]) {
			return false
		}
	}
	return true
}

// ExactFlow returns a conserved graph of about n blocks: a row of diamonds, a nest of loops or one switch.
func ExactFlow(r *rand.Rand, shape string, n int) *cfg.Graph {
	const calls = 100_000
	g := &cfg.Graph{Blocks: make([]cfg.Block, n/3*3+1)}
	last := len(g.Blocks) - 1
	link := func(from, to int, count uint64) {
		g.Edges = append(g.Edges, cfg.Edge{From: from, To: to, Count: cfg.Known(count)})
		g.Blocks[to].Count = cfg.Known(g.Blocks[to].Count.Value + count)
	}
	g.Blocks[0].Count = cfg.Known(calls)
	switch shape {
	case "diamonds":
		for b := 0; b < last; b += 3 {
			taken := r.Uint64N(calls)
			link(b, b+1, taken)
			link(b, b+2, calls-taken)
			link(b+1, b+3, taken)
			link(b+2, b+3, calls-taken)
		}
	case "loops":
		again := make([]uint64, len(g.Blocks))
		for b := range last {
			link(b, b+1, g.Blocks[b].Count.Value-again[b])
			if head := b + 1; head < last-head {
				again[last-head] = r.Uint64N(calls)
				link(last-head, head, again[last-head])
			}
		}
	case "switch":
		for b := 1; b < last; b++ {
			count := r.Uint64N(calls)
			link(0, b, count)
			link(b, last, count)
		}
		g.Blocks[0].Count = g.Blocks[last].Count
	}
	return g
}

// AtScale runs a benchmark on exact flows of each shape, with 10,000 and with 100,000 blocks.
func AtScale(b *testing.B, run func(*testing.B, *cfg.Graph)) {
	for _, shape := range []string{"diamonds", "loops", "switch"} {
		for _, n := range []int{10_000, 100_000} {
			b.Run(fmt.Sprintf("%s/%d", shape, n), func(b *testing.B) {
				r := rand.New(rand.NewPCG(1, 1))
				g := ExactFlow(r, shape, n)
				for i := range g.Blocks {
					g.Blocks[i].Size = 1 + r.IntN(40)
				}
				run(b, g)
			})
		}
	}
}
