package layout_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
	"github.com/temper-opt/temper/layout"
)

func edge(from, to int, count uint64) cfg.Edge {
	return cfg.Edge{From: from, To: to, Count: cfg.Known(count)}
}

func sized(sizes ...int) []cfg.Block {
	blocks := make([]cfg.Block, len(sizes))
	for i, size := range sizes {
		blocks[i].Size = size
	}
	return blocks
}

// randomGraph has any shape, with empty and far-reaching blocks, and counts that are not conserved.
func randomGraph(r *rand.Rand, maxBlocks int) *cfg.Graph {
	n := 1 + r.IntN(maxBlocks)
	g := &cfg.Graph{}
	for range n {
		size := []int{0, 1 + r.IntN(30), 1 + r.IntN(30), r.IntN(900)}[r.IntN(4)]
		g.Blocks = append(g.Blocks, cfg.Block{Size: size, Count: cfg.Known(r.Uint64N(2))})
	}
	shift := r.IntN(62)
	for range r.IntN(3 * n) {
		g.Edges = append(g.Edges, edge(r.IntN(n), r.IntN(n), r.Uint64()>>shift*r.Uint64N(2)))
	}
	return g
}

func identity(n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	return order
}

func isPermutation(order []int, n int) bool {
	return slices.Equal(slices.Sorted(slices.Values(order)), identity(n))
}

func ordered(t testing.TB, g *cfg.Graph, opts layout.BlockOptions) []int {
	t.Helper()
	order, err := layout.Blocks(g, opts)
	if err != nil {
		t.Fatal(err)
	}
	return order
}

// The orders add the same terms in different sequences.
func below(score, other float64) bool { return score < other*(1-1e-9) }

func TestScore(t *testing.T) {
	for _, c := range []struct {
		name  string
		edges []cfg.Edge
		order []int
		want  float64
	}{
		{"only edge falls through", []cfg.Edge{edge(0, 1, 100)}, []int{0, 1, 2, 3}, 105},
		{"one of two falls through", []cfg.Edge{edge(0, 1, 100), {From: 0, To: 2}}, []int{0, 1, 2, 3}, 100},
		{"forwards", []cfg.Edge{edge(0, 2, 100)}, []int{0, 1, 2, 3}, 7.5},
		{"backwards", []cfg.Edge{edge(1, 0, 100)}, []int{0, 1, 2, 3}, 5},
		{"self-loop", []cfg.Edge{edge(0, 0, 100)}, []int{0, 1, 2, 3}, 9},
		{"out of reach", []cfg.Edge{edge(0, 3, 100), edge(3, 0, 100)}, []int{0, 1, 2, 3}, 0},
		{"left out", []cfg.Edge{edge(0, 1, 100), edge(0, 3, 7)}, []int{0, 3}, 7},
	} {
		g := &cfg.Graph{Blocks: sized(64, 256, 768, 8), Edges: c.edges}
		if got := layout.Score(g, c.order); math.Abs(got-c.want) > 1e-9 {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestBlocks(t *testing.T) {
	branch := []cfg.Edge{edge(0, 1, 0), edge(0, 2, 0), edge(0, 3, 9)}
	for _, c := range []struct {
		name  string
		order layout.BlockOrder
		edges []cfg.Edge
		want  []int
	}{
		{"none", layout.BlocksNone, branch, []int{0, 1, 2, 3}},
		{"reverse", layout.BlocksReverse, branch, []int{0, 3, 2, 1}},
		{"cold blocks follow", "", branch, []int{0, 3, 1, 2}},
		{"no counts", "", []cfg.Edge{{From: 0, To: 3}, {From: 3, To: 1}}, []int{0, 1, 2, 3}},
		{"tie", "", []cfg.Edge{edge(0, 3, 5), edge(0, 2, 5), edge(0, 1, 5)}, []int{0, 1, 2, 3}},
		{"loop is rotated", "", []cfg.Edge{edge(0, 1, 1), edge(1, 2, 99), edge(2, 1, 99), edge(1, 3, 1)},
			[]int{0, 2, 1, 3}},
	} {
		g := &cfg.Graph{Blocks: sized(8, 8, 8, 8), Edges: c.edges}
		if got := ordered(t, g, layout.BlockOptions{Order: c.order}); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestEveryOrderIsARepeatablePermutation(t *testing.T) {
	for seed := range graphtest.Trials(300) {
		g := randomGraph(rand.New(rand.NewPCG(seed, 1)), 80)
		for _, name := range layout.BlockOrders() {
			opts := layout.BlockOptions{Order: name, Seed: seed, Clustering: layout.Clusterings()[seed%2]}
			order := ordered(t, g, opts)
			if !isPermutation(order, len(g.Blocks)) || order[0] != 0 || !slices.Equal(order, ordered(t, g, opts)) {
				t.Fatalf("seed %d: %s gave %v", seed, name, order)
			}
		}
	}
}

func TestShuffleReachesEveryOrder(t *testing.T) {
	g := &cfg.Graph{Blocks: sized(1, 1, 1, 1)}
	seen := map[[4]int]bool{}
	for seed := range uint64(100) {
		seen[[4]int(ordered(t, g, layout.BlockOptions{Order: layout.BlocksShuffle, Seed: seed}))] = true
	}
	if len(seen) != 6 {
		t.Errorf("got %d of the 6 orders", len(seen))
	}
}

func TestExtTSPIsNeverBelowTheOriginal(t *testing.T) {
	for seed := range graphtest.Trials(500) {
		g := randomGraph(rand.New(rand.NewPCG(seed, 2)), 60)
		// The second round starts from an order that is hard to beat.
		for range 2 {
			order := ordered(t, g, layout.BlockOptions{})
			if got, original := layout.Score(g, order), layout.Score(g, identity(len(order))); below(got, original) {
				t.Fatalf("seed %d: score %v, original %v", seed, got, original)
			}
			g = renumbered(g, order)
		}
	}
}

func TestNegligibleEdgesGetTheGreedyOrderOnly(t *testing.T) {
	// Greed takes the edge from 0 to 2, which blocks two that are worth more together.
	g := &cfg.Graph{Blocks: sized(900, 900, 900, 900), Edges: []cfg.Edge{edge(0, 2, 10), edge(0, 3, 9), edge(3, 2, 9)}}
	g.Blocks[1].Count = cfg.Known(1)
	for negligible, second := range map[uint64]int{0: 3, 10: 2} {
		if got := ordered(t, g, layout.BlockOptions{Negligible: negligible}); got[1] != second {
			t.Errorf("with %d negligible, the order is %v, want %d second", negligible, got, second)
		}
	}
}

func renumbered(g *cfg.Graph, order []int) *cfg.Graph {
	result := &cfg.Graph{}
	for _, b := range order {
		result.Blocks = append(result.Blocks, g.Blocks[b])
	}
	for _, e := range g.Edges {
		result.Edges = append(result.Edges, edge(slices.Index(order, e.From), slices.Index(order, e.To), e.Count.Value))
	}
	return result
}

func bestScore(g *cfg.Graph, order []int, fixed int) float64 {
	if fixed == len(order) {
		return layout.Score(g, order)
	}
	best := 0.0
	for i := fixed; i < len(order); i++ {
		order[fixed], order[i] = order[i], order[fixed]
		best = max(best, bestScore(g, order, fixed+1))
		order[fixed], order[i] = order[i], order[fixed]
	}
	return best
}

func TestExtTSPEqualsBruteForceOnSmallGraphs(t *testing.T) {
	for seed := range graphtest.Trials(600) {
		g := randomGraph(rand.New(rand.NewPCG(seed, 3)), 8)
		got, want := layout.Score(g, ordered(t, g, layout.BlockOptions{})), bestScore(g, identity(len(g.Blocks)), 1)
		if below(got, want) {
			t.Fatalf("seed %d: score %v, want %v", seed, got, want)
		}
	}
}

func TestSplit(t *testing.T) {
	g := &cfg.Graph{Blocks: []cfg.Block{{}, {Count: cfg.Known(0)}, {Count: cfg.Known(1)}, {}, {Count: cfg.Known(9)}}}
	hot, cold := layout.Split(g, []int{0, 4, 3, 2, 1})
	if !slices.Equal(hot, []int{0, 4, 2}) || !slices.Equal(cold, []int{1, 3}) {
		t.Errorf("got hot %v and cold %v", hot, cold)
	}
}

func TestBlocksRefusesBadInput(t *testing.T) {
	const unknownOrder = `unknown block order "best": choose from ext-tsp, none, reverse, normal, ` +
		`branch-predictor, cache, cluster-shuffle, shuffle, optimal`
	for want, g := range map[string]*cfg.Graph{
		"blocks is empty, so there is no entry block": {},
		unknownOrder: {Blocks: sized(1)},
	} {
		if _, err := layout.Blocks(g, layout.BlockOptions{Order: "best"}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
