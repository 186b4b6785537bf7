package infer_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/infer"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
)

func randomCosts(r *rand.Rand) infer.Costs {
	switch r.IntN(3) {
	case 0:
		return infer.SampleCosts()
	case 1:
		return infer.StaleCosts()
	}
	c := func() int { return r.IntN(4) }
	return infer.Costs{
		BlockUp: 1 + c(), BlockDown: c(), EntryUp: c(), EntryDown: c(), ZeroBlockUp: c(), UnknownBlockUp: c(),
		JumpUp: c(), JumpDown: c(), FallThroughUp: c(), FallThroughDown: c(),
		UnknownJumpUp: c(), UnknownFallThroughUp: c(),
	}
}

func inferred(t *testing.T, given *cfg.Graph, opts infer.FlowOptions) *cfg.Graph {
	t.Helper()
	g := graphtest.Clone(given)
	if err := infer.Flow(g, opts); err != nil {
		t.Fatal(err)
	}
	return g
}

// flowFault says why the counts of g are no flow, or returns "".
func flowFault(g *cfg.Graph, mustConnect bool) string {
	connected := graphtest.Reach(g, 0, mustConnect)
	for b, block := range g.Blocks {
		in, out, count := new(big.Int), new(big.Int), new(big.Int).SetUint64(block.Count.Value)
		for _, e := range g.Edges {
			if !e.Count.Known {
				return "an edge has no count"
			}
			if e.To == b {
				in.Add(in, new(big.Int).SetUint64(e.Count.Value))
			}
			if e.From == b {
				out.Add(out, new(big.Int).SetUint64(e.Count.Value))
			}
		}
		switch {
		case !block.Count.Known:
			return "a block has no count"
		case count.Cmp(in) < 0 || count.Cmp(in) > 0 && b != 0:
			return "a block differs from its inflow"
		case count.Cmp(out) < 0 || count.Cmp(out) > 0 && !graphtest.IsExit(g, b) && !graphtest.InEndlessLoop(g, b):
			return "a block differs from its outflow"
		case count.Sign() > 0 && !connected[b]:
			return "a block is cut off from the entry"
		}
	}
	return ""
}

func TestFlowIsValidAndStable(t *testing.T) {
	for seed := range graphtest.Trials(6000) {
		r := rand.New(rand.NewPCG(seed, 1))
		value := []func() uint64{
			func() uint64 { return r.Uint64N(3) },
			func() uint64 { return r.Uint64N(1000) },
			func() uint64 { return r.Uint64() >> r.IntN(64) },
			func() uint64 { return math.MaxUint64>>r.IntN(2) - r.Uint64N(3) },
		}[seed%4]
		given := graphtest.Random(r, 24, 40, value)
		opts := infer.FlowOptions{
			Costs:         randomCosts(r),
			NoEvenSharing: r.IntN(4) == 0,
			NoRebalance:   r.IntN(4) == 0,
			NoJoinIslands: r.IntN(4) == 0,
		}
		g := inferred(t, given, opts)
		if fault := flowFault(g, !opts.NoJoinIslands); fault != "" {
			t.Fatalf("seed %d: %s in %s", seed, fault, graphtest.Counts(g))
		}
		if again := inferred(t, given, opts); graphtest.Counts(again) != graphtest.Counts(g) {
			t.Fatalf("seed %d: the result does not repeat", seed)
		}
		if again := inferred(t, g, opts); !opts.NoJoinIslands && graphtest.Counts(again) != graphtest.Counts(g) {
			t.Fatalf("seed %d: a valid flow was changed", seed)
		}
	}
}

// A term is one count of a graph, with the prices of changing it.
type term struct {
	want, up, down int64
}

func (t term) cost(n int64) int64 { return max(t.up*(n-t.want), t.down*(t.want-n)) }

// termsOf restates the cost table: the blocks, and then the edges.
func termsOf(g *cfg.Graph, c infer.Costs) []term {
	var terms []term
	add := func(count cfg.Count, unlikely bool, up, down, unknownUp int) {
		if unlikely {
			up, down = 1<<30, 1<<30
		} else if !count.Known {
			up = unknownUp
		}
		terms = append(terms, term{int64(count.Value), int64(up), int64(down)})
	}
	for i, b := range g.Blocks {
		up, down := c.BlockUp, c.BlockDown
		if i == 0 {
			up, down = c.EntryUp, c.EntryDown
		} else if b.Count.Value == 0 {
			up = c.ZeroBlockUp
		}
		add(b.Count, b.Unlikely, up, down, c.UnknownBlockUp)
	}
	for _, e := range g.Edges {
		if e.To == e.From+1 {
			add(e.Count, e.Unlikely, c.FallThroughUp, c.FallThroughDown, c.UnknownFallThroughUp)
		} else {
			add(e.Count, e.Unlikely, c.JumpUp, c.JumpDown, c.UnknownJumpUp)
		}
	}
	return terms
}

// isPlain reports whether only the costs decide the flow of g: all is reachable, can return, and the entry ran.
func isPlain(g *cfg.Graph) bool {
	for b := range g.Blocks {
		if graphtest.InEndlessLoop(g, b) {
			return false
		}
	}
	return g.Blocks[0].Count.Value > 0 && !slices.Contains(graphtest.Reach(g, 0, false), false)
}

// leastCost tries every way to give the edges, and the flow that enters, a count up to limit.
func leastCost(g *cfg.Graph, terms []term, limit int64) int64 {
	best := int64(math.MaxInt64)
	n := len(g.Blocks)
	in, out := make([]int64, n), make([]int64, n)
	var try func(edge int, cost int64)
	try = func(edge int, cost int64) {
		if edge < len(g.Edges) {
			e := g.Edges[edge]
			for count := range limit + 1 {
				in[e.To], out[e.From] = in[e.To]+count, out[e.From]+count
				try(edge+1, cost+terms[n+edge].cost(count))
				in[e.To], out[e.From] = in[e.To]-count, out[e.From]-count
			}
			return
		}
		for b := range n {
			if in[b] < out[b] || in[b] > out[b] && !graphtest.IsExit(g, b) || in[0] == 0 {
				return
			}
			cost += terms[b].cost(in[b])
		}
		best = min(best, cost)
	}
	for in[0] = 0; in[0] <= limit; in[0]++ {
		try(0, 0)
	}
	return best
}

func valuesOf(g *cfg.Graph) []int64 {
	var values []int64
	for _, b := range g.Blocks {
		values = append(values, int64(b.Count.Value))
	}
	for _, e := range g.Edges {
		values = append(values, int64(e.Count.Value))
	}
	return values
}

func TestFlowCostEqualsBruteForce(t *testing.T) {
	for seed, tested := uint64(0), uint64(0); tested < graphtest.Trials(400); seed++ {
		r := rand.New(rand.NewPCG(seed, 2))
		given := graphtest.Random(r, 4, 5, func() uint64 { return r.Uint64N(4) })
		if !isPlain(given) {
			continue
		}
		tested++
		costs := randomCosts(r)
		terms := termsOf(given, costs)
		values := valuesOf(inferred(t, given, infer.FlowOptions{Costs: costs, NoRebalance: true, NoJoinIslands: true}))
		var got int64
		for i, term := range terms {
			got += term.cost(values[i])
		}
		if want := leastCost(given, terms, max(4, slices.Max(values))); got != want {
			t.Fatalf("seed %d: cost %d, want %d", seed, got, want)
		}
	}
}

// A flow is the cheapest exactly when no cycle of one-unit changes lowers its cost, which Bellman-Ford decides for
// graphs too large to enumerate.
func TestFlowHasNoCheaperNeighbour(t *testing.T) {
	for seed, tested := uint64(0), uint64(0); tested < graphtest.Trials(1500); seed++ {
		r := rand.New(rand.NewPCG(seed, 3))
		given := graphtest.Random(r, 30, 60, func() uint64 { return r.Uint64N(100) })
		if !isPlain(given) {
			continue
		}
		tested++
		costs := randomCosts(r)
		g := inferred(t, given, infer.FlowOptions{Costs: costs, NoRebalance: true, NoJoinIslands: true})
		if hasCheaperCycle(g, termsOf(given, costs)) {
			t.Fatalf("seed %d: %s is not the cheapest flow", seed, graphtest.Counts(g))
		}
	}
}

func hasCheaperCycle(g *cfg.Graph, terms []term) bool {
	type change struct {
		from, to int
		cost     int64
	}
	var changes []change
	allow := func(from, to int, t term, value, least int64) {
		changes = append(changes, change{from, to, t.cost(value+1) - t.cost(value)})
		if value > least {
			changes = append(changes, change{to, from, t.cost(value-1) - t.cost(value)})
		}
	}
	n, values := len(g.Blocks), valuesOf(g)
	outside, entering, leaving := 2*n, values[0], slices.Clone(values[:n])
	for i, e := range g.Edges {
		allow(2*e.From+1, 2*e.To, terms[n+i], values[n+i], 0)
		leaving[e.From] -= values[n+i]
		if e.To == 0 {
			entering -= values[n+i]
		}
	}
	allow(outside, 0, term{}, entering, 0)
	for b := range n {
		allow(2*b, 2*b+1, terms[b], values[b], int64(1-min(b, 1)))
		if graphtest.IsExit(g, b) {
			allow(2*b+1, outside, term{}, leaving[b], 0)
		}
	}
	distance := make([]int64, outside+1)
	for range len(distance) + 1 {
		fell := false
		for _, c := range changes {
			if distance[c.from]+c.cost < distance[c.to] {
				distance[c.to], fell = distance[c.from]+c.cost, true
			}
		}
		if !fell {
			return false
		}
	}
	return true
}

func TestFlowJoinsManyIslands(t *testing.T) {
	const loops = 40
	g := &cfg.Graph{Blocks: make([]cfg.Block, loops+2)}
	for b := 1; b <= loops; b++ {
		g.Edges = append(g.Edges,
			cfg.Edge{From: 0, To: b}, cfg.Edge{From: b, To: b, Count: cfg.Known(9)}, cfg.Edge{From: b, To: loops + 1})
	}
	g = inferred(t, g, infer.FlowOptions{})
	if fault := flowFault(g, true); fault != "" || g.Blocks[0].Count.Value != loops {
		t.Errorf("want one unit for each loop, got %s %s", graphtest.Counts(g), fault)
	}
}
