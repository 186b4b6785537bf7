package layout_test

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
	"github.com/temper-opt/temper/layout"
)

func TestOrdersOfChains(t *testing.T) {
	const five, fan = "? ? ? ? ?", "0>1=50 0>2=10 0>3=30 0>4=0"
	for _, c := range []struct {
		name, blocks, edges string
		order               layout.BlockOrder
		clustering          layout.Clustering
		want                string
	}{
		{"hottest first", five, "0>1=1 0>3=9 3>2=9 1>2=1 2>4=10", layout.BlocksNormal, "", "[[0 3 2 4] [1]]"},
		{"zero joins too", five, "0>4=0 4>2", layout.BlocksNormal, "", "[[0 4 2] [1] [3]]"},
		{"parallel edges add up", five, "0>1=5 0>2=3 0>2=3", layout.BlocksNormal, "", "[[0 2] [1] [3] [4]]"},
		{"nothing joins the entry", five, "3>0=99 3>3=99 3>1=1", layout.BlocksNormal, "", "[[0] [2] [3 1] [4]]"},
		{"greed", five, "0>1=10 0>2=9 3>1=9", layout.BlocksNormal, "", "[[0 1] [2] [3] [4]]"},
		{"rivals", five, "0>1=10 0>2=9 3>1=9", layout.BlocksNormal, layout.ClusteringMinBranch, "[[0 2] [3 1] [4]]"},
		{"hotter first", five, fan, layout.BlocksBranchPredictor, "", "[[0 1] [3] [2] [4]]"},
		{"forwards first", five, fan + " 2>4=9 2>3=1", layout.BlocksBranchPredictor, "", "[[0 1] [2 4] [3]]"},
		{"by frequency", "1 1 20 30 20", fan, layout.BlocksCache, "", "[[0 1] [3] [2] [4]]"},
	} {
		g := graphtest.Parse(t, c.blocks, c.edges)
		order := ordered(t, g, layout.BlockOptions{Order: c.order, Clustering: c.clustering})
		if got := fmt.Sprint(layout.Chains(g, order)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestCacheWeighsCountsPerInstruction(t *testing.T) {
	g := graphtest.Parse(t, "1 100 60", "")
	g.Blocks[1].Instrs, g.Blocks[2].Instrs = 10, 2
	if got := ordered(t, g, layout.BlockOptions{Order: layout.BlocksCache}); !slices.Equal(got, []int{0, 2, 1}) {
		t.Errorf("got %v", got)
	}
}

func TestClusterShuffleKeepsChainsAndFollowsTheSeed(t *testing.T) {
	g, seen := graphtest.Parse(t, "? ? ? ? ? ?", "0>5 1>4"), map[string]bool{}
	for seed := range uint64(100) {
		order := ordered(t, g, layout.BlockOptions{Order: layout.BlocksClusterShuffle, Seed: seed})
		seen[fmt.Sprint(order)] = true
		if len(layout.Chains(g, order)) != 4 {
			t.Fatalf("%v breaks a chain", order)
		}
	}
	if len(seen) != 6 {
		t.Errorf("%d of the 6 orders came up", len(seen))
	}
}

// minBranchSlowly weighs every pair of blocks afresh for each join, and returns the block that follows each.
func minBranchSlowly(g *cfg.Graph) map[int]int {
	count, next := map[[2]int]int{}, map[int]int{}
	for _, e := range g.Edges {
		if e.From != e.To && e.To != 0 {
			count[[2]int{e.From, e.To}] += int(e.Count.Value)
		}
	}
	for len(count) > 0 {
		best, bestWeight := [2]int{-1}, 0
		for pair, weight := range count {
			for rival, n := range count {
				if (rival[0] == pair[0]) != (rival[1] == pair[1]) {
					weight -= n
				}
			}
			if best[0] < 0 || weight > bestWeight || weight == bestWeight && slices.Compare(pair[:], best[:]) < 0 {
				best, bestWeight = pair, weight
			}
		}
		next[best[0]] = best[1]
		for pair := range count {
			tail := pair[1]
			for next[tail] != 0 {
				tail = next[tail]
			}
			if pair[0] == best[0] || pair[1] == best[1] || tail == pair[0] {
				delete(count, pair)
			}
		}
	}
	return next
}

func TestMinBranchEqualsItsDefinition(t *testing.T) {
	for seed := range graphtest.Trials(1500) {
		r := rand.New(rand.NewPCG(seed, 6))
		g := graphtest.Random(r, 12, 40, func() uint64 { return r.Uint64N(20) })
		next := minBranchSlowly(g)
		order := ordered(t, g, layout.BlockOptions{Order: layout.BlocksNormal, Clustering: layout.ClusteringMinBranch})
		for _, chain := range layout.Chains(g, order) {
			for i, b := range chain {
				if want := append(chain, 0)[i+1]; next[b] != want {
					t.Fatalf("seed %d: the chain %v disagrees with %v", seed, chain, next)
				}
			}
		}
	}
}

func mostFallThrough(g *cfg.Graph, order []int, fixed int) *big.Int {
	best := layout.FallThrough(g, order)
	for i := fixed; i < len(order); i++ {
		order[fixed], order[i] = order[i], order[fixed]
		if sum := mostFallThrough(g, order, fixed+1); sum.Cmp(best) > 0 {
			best = sum
		}
		order[fixed], order[i] = order[i], order[fixed]
	}
	return best
}

func TestOptimalEqualsBruteForce(t *testing.T) {
	for seed := range graphtest.Trials(400) {
		r := rand.New(rand.NewPCG(seed, 7))
		g := graphtest.Random(r, 7, 24, func() uint64 { return seed%2<<63 + r.Uint64N(4) })
		order, original := ordered(t, g, layout.BlockOptions{Order: layout.BlocksOptimal}), identity(len(g.Blocks))
		if got, want := layout.FallThrough(g, order), mostFallThrough(g, original, 1); got.Cmp(want) != 0 {
			t.Fatalf("seed %d: %v has %v, want %v", seed, order, got, want)
		}
	}
}

func TestOptimalKeepsTiesAndGivesWayAboveItsLimit(t *testing.T) {
	opts := layout.BlockOptions{Order: layout.BlocksOptimal}
	g := &cfg.Graph{Blocks: slices.Repeat(sized(8), 20)}
	for b := 1; b < layout.MaxOptimalBlocks; b++ {
		g.Edges = append(g.Edges, edge(0, b, 1))
	}
	if got := ordered(t, g, opts); opts.OrderFor(g) != layout.BlocksOptimal || !slices.Equal(got, identity(20)) {
		t.Errorf("at the limit, %s gives %v", opts.OrderFor(g), got)
	}
	g.Edges = append(g.Edges, edge(0, 19, 2))
	if got := ordered(t, g, opts); opts.OrderFor(g) != layout.BlocksExtTSP || got[1] != 19 {
		t.Errorf("above the limit, %s gives %v", opts.OrderFor(g), got)
	}
}
