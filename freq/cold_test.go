package freq_test

import (
	"math"
	"slices"
	"testing"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/internal/testkit/graphtest"
)

func coldBlocks(t testing.TB, g *cfg.Graph, opts freq.ColdOptions) (blocks []int) {
	t.Helper()
	cold, err := freq.Cold(g, opts)
	if err != nil {
		t.Fatal(err)
	}
	for b := range cold {
		if cold[b] {
			blocks = append(blocks, b)
		}
	}
	return blocks
}

func TestCold(t *testing.T) {
	const four, six = "? ? ? ?", "? ? ? ? ? ?"
	for _, c := range []struct {
		name, blocks, edges      string
		conservative, optimistic []int
	}{
		{"under 3%", four, "0>1=100 0>2=2 1>3 2>3", []int{2}, []int{2}},
		{"just 3%", four, "0>1=100 0>2=3 1>3 2>3", nil, nil},
		{"one warm way in", four, "0>1=100 0>2=1 1>2 2>3", nil, nil},
		{"what it dominates", six, "0>1=100 0>2=0 2>3 2>4 3>5 4>5 1>5", []int{2, 3, 4}, []int{2, 3, 4}},
		{"what it post-dominates", "? ? ? ? ?!", "0>1 0>2 2>3 3>2 3>4", []int{2, 3, 4}, []int{2, 3, 4}},
		{"all successors", "? ? ? ?! ?!", "0>1 0>2 2>3 2>4", []int{2, 3, 4}, []int{2, 3, 4}},
		{"a return with a landing pad", "?x ?", "0>1!", []int{1}, []int{1}},
		{"a pad that ran", "?x 5", "0>1=5!", nil, nil},
		{"a loop's main exit", four, "0>1 1>2=1000 2>1=999 1>3=1", nil, nil},
		{"a loop's other exit", "? ? ? ? ?", "0>1 1>2=1000 1>3=5 2>1=999 2>4=1", []int{4}, []int{4}},
		{"the outer loop's main exit", six, "0>1 1>2 2>3=9000 2>4=100 3>2=8999 3>5=1 4>1", nil, nil},
		{"a sum of zero", "? ? ? ? ?", "0>1 0>2 2>3=0 2>4=0", nil, []int{2, 3, 4}},
		{"a missing count", four, "0>1=100 0>2 0>3=1", nil, []int{2, 3}},
		{"missing beside zero", "? ? ? ? ?", "0>1 0>2 2>3=0 2>4", nil, []int{2, 3, 4}},
		{"no counts", four, "0>1 0>2 0>3", nil, nil},
		{"a lone edge is no branch", "? ?", "0>1=0", nil, nil},
		{"the entry's rare back edge", "? ?", "0>0=1 0>1=100", nil, nil},
		{"unreachable", four, "0>1 2>3 3>2 2>1", []int{2, 3}, []int{2, 3}},
	} {
		for zeros, want := range map[freq.ZeroCount][]int{"": c.conservative, freq.Optimistic: c.optimistic} {
			g := graphtest.Parse(t, c.blocks, c.edges)
			if got := coldBlocks(t, g, freq.ColdOptions{ZeroCount: zeros}); !slices.Equal(got, want) {
				t.Errorf("%s, %q: got %v, want %v", c.name, zeros, got, want)
			}
		}
	}
}

func TestEqualCasesAreNotCold(t *testing.T) {
	g := &cfg.Graph{Blocks: make([]cfg.Block, 101)}
	for b := 1; b <= 100; b++ {
		g.Edges = append(g.Edges, cfg.Edge{To: b, Count: cfg.Known(math.MaxInt64)})
	}
	if got := coldBlocks(t, g, freq.ColdOptions{}); got != nil {
		t.Errorf("got %v", got)
	}
}

func TestColdOptions(t *testing.T) {
	g := graphtest.Parse(t, "? ? ?", "0>1=100 0>2=9")
	if got := coldBlocks(t, g, freq.ColdOptions{Threshold: 0.1}); !slices.Equal(got, []int{2}) {
		t.Errorf("under 10%%, got %v", got)
	}
	for _, bad := range []freq.ColdOptions{{Threshold: 3}, {Threshold: math.NaN()}, {ZeroCount: "hopeful"}} {
		if _, err := freq.Cold(g, bad); err == nil {
			t.Errorf("%+v passes", bad)
		}
	}
}
