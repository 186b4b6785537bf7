package freq_test

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
)

func near(a, b float64) bool { return math.Abs(a-b) <= 1e-9*max(a, b) }

func frequencies(t testing.TB, g *cfg.Graph) []float64 {
	t.Helper()
	f, err := freq.Frequencies(g)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func TestFrequencies(t *testing.T) {
	for _, c := range []struct {
		name, blocks, edges string
		want                []float64
	}{
		{"counts", "? ? ? ?", "0>1=30 0>2=10 1>3 2>3", []float64{1, 0.75, 0.25, 1}},
		{"counts of blocks", "? 30 10 ?", "0>1 0>2 1>3 2>3", []float64{1, 0.75, 0.25, 1}},
		{"the rest of a block's count", "40 ? ?", "0>1=30 0>2 1>2", []float64{1, 0.75, 1}},
		{"an exit with a successor", "40x ?", "0>1=10", []float64{1, 0.25}},
		{"never taken, and unreachable", "? ? ? ?", "0>1=5 0>2=0 3>1", []float64{1, 1, freq.Min, 0}},
		{"a loop", "? ? ?", "0>1 1>1=9 1>2=1", []float64{1, 10, 1}},
		{"a loop at the entry", "? ?", "0>0=3 0>1=1", []float64{4, 1}},
		{"a loop that is hardly ever left", "? ? ?", "0>1 1>1=0x7fffffffffffffff 1>2=1", []float64{1, 0x1p63, 1}},
		{"an endless loop", "? ? ? ?", "0>1 1>2=1 1>3=3 2>1 3>1",
			[]float64{1, freq.Max, freq.Max / 4, freq.Max / 4 * 3}},
		{"nested endless loops", "? ? ? ?", "0>1 1>2 2>2=1 2>3=0 3>1", []float64{1, 1, freq.Max, freq.Min}},
		{"a guessed loop", "? ? ?", "0>1 1>1 1>2", []float64{1, 8, 1}},
		{"zeros are guessed too", "0 0 0 0", "0>1=0 0>2=0 1>3=0 2>3=0", []float64{1, 0.5, 0.5, 1}},
		{"a guessed early return", "? ? ? ?", "0>1 0>2 2>3", []float64{1, 2.0 / 7, 5.0 / 7, 5.0 / 7}},
		{"an unlikely edge", "? ? ? ?", "0>1! 0>2 1>3 2>3", []float64{1, 1 / (0x1p20 + 1), 0x1p20 / (0x1p20 + 1), 1}},
	} {
		if got := frequencies(t, graphtest.Parse(t, c.blocks, c.edges)); !slices.EqualFunc(got, c.want, near) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestProbabilitiesOutrankCounts(t *testing.T) {
	g := graphtest.Parse(t, "? ? ? ?", "0>1=1000 0>2=1 0>3=3")
	g.Edges[0].Prob = cfg.Probability{Value: 0.2, Known: true}
	if got, err := freq.Probabilities(g); err != nil || !slices.EqualFunc(got, []float64{0.2, 0.2, 0.6}, near) {
		t.Errorf("got %v, %v", got, err)
	}
}

// solveExactly solves the linear system in fractions, for counts that are all positive.
func solveExactly(g *cfg.Graph) []float64 {
	n, reached := len(g.Blocks), graphtest.Reach(g, 0, false)
	rows, total := make([][]big.Rat, n), make([]big.Rat, n)
	for b := range rows {
		rows[b] = make([]big.Rat, n+1)
		rows[b][b].SetInt64(1)
	}
	rows[0][n].SetInt64(1)
	for _, e := range g.Edges {
		total[e.From].Add(&total[e.From], new(big.Rat).SetUint64(e.Count.Value))
	}
	for _, e := range g.Edges {
		if reached[e.From] {
			p := new(big.Rat).SetUint64(e.Count.Value)
			rows[e.To][e.From].Sub(&rows[e.To][e.From], p.Quo(p, &total[e.From]))
		}
	}
	for pivot := range n {
		for b := range n {
			factor := new(big.Rat).Quo(&rows[b][pivot], &rows[pivot][pivot])
			for i := 0; i <= n && b != pivot; i++ {
				rows[b][i].Sub(&rows[b][i], new(big.Rat).Mul(factor, &rows[pivot][i]))
			}
		}
	}
	solution := make([]float64, n)
	for b := range n {
		solution[b], _ = new(big.Rat).Quo(&rows[b][n], &rows[b][b]).Float64()
	}
	return solution
}

func TestFrequenciesSolveTheLinearSystem(t *testing.T) {
	irreducible := uint64(0)
	for seed := range graphtest.Trials(600) {
		r := rand.New(rand.NewPCG(seed, 3))
		g := graphtest.Random(r, 9, 24, r.Uint64)
		g.Blocks = make([]cfg.Block, len(g.Blocks)+1)
		for b := range len(g.Blocks) - 1 {
			if graphtest.InEndlessLoop(g, b) {
				g.Edges = append(g.Edges, cfg.Edge{From: b, To: len(g.Blocks) - 1})
			}
		}
		for i := range g.Edges {
			g.Edges[i].Count = cfg.Known(1 + r.Uint64()>>(1+r.IntN(63)))
		}
		if slices.ContainsFunc(g.Loops().Loops, func(l cfg.Loop) bool { return l.Irreducible }) {
			irreducible++
		}
		if got, want := frequencies(t, g), solveExactly(g); !slices.EqualFunc(got, want, near) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
	if irreducible < graphtest.Trials(50) {
		t.Errorf("only %d graphs are irreducible", irreducible)
	}
}

func TestFrequenciesOfAnyGraphAreWithinBounds(t *testing.T) {
	for seed := range graphtest.Trials(3000) {
		r := rand.New(rand.NewPCG(seed, 4))
		g := graphtest.Random(r, 14, 30, func() uint64 { return r.Uint64() >> r.IntN(100) })
		for i := range len(g.Edges) / 3 {
			g.Edges[i].Prob = cfg.Probability{Value: []float64{0, 1, 1e-300, r.Float64()}[r.IntN(4)], Known: true}
		}
		reached := graphtest.Reach(g, 0, false)
		for b, f := range frequencies(t, g) {
			if reached[b] != (f >= freq.Min && f <= freq.Max) || !reached[b] && f != 0 {
				t.Fatalf("seed %d: block %d has %g", seed, b, f)
			}
		}
	}
}

func TestWhatFollowsADeepNestRunsOnce(t *testing.T) {
	g := graphtest.ExactFlow(rand.New(rand.NewPCG(1, 1)), "loops", 3000)
	for i := range g.Edges {
		g.Edges[i].Count = cfg.Known(1)
	}
	if f := frequencies(t, g); f[len(f)/2] != freq.Max || !near(f[len(f)-1], 1) {
		t.Errorf("the innermost block has %g, and the last %g", f[len(f)/2], f[len(f)-1])
	}
}

func TestRandomTangleOfManyBlocksIsRefused(t *testing.T) {
	const n = 5000
	r, g := rand.New(rand.NewPCG(1, 1)), &cfg.Graph{Blocks: make([]cfg.Block, n)}
	for i := range 4 * n {
		g.Edges = append(g.Edges, cfg.Edge{From: i % n, To: r.IntN(n)})
	}
	if _, err := freq.Frequencies(g); err == nil || !strings.Contains(err.Error(), "too tangled") {
		t.Errorf("got %v", err)
	}
}

func BenchmarkFrequenciesAndCold(b *testing.B) {
	graphtest.AtScale(b, func(b *testing.B, g *cfg.Graph) {
		for b.Loop() {
			frequencies(b, g)
			coldBlocks(b, g, freq.ColdOptions{})
		}
	})
}
