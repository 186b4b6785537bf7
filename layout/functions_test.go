package layout_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/temper-opt/temper/internal/testkit/graphtest"
	"github.com/temper-opt/temper/layout"
)

// randomCallGraph has a few popular callees, many calls between neighbours, and counts of every magnitude.
func randomCallGraph(r *rand.Rand, functions, calls int) *layout.CallGraph {
	g := &layout.CallGraph{}
	for range functions {
		g.Functions = append(g.Functions, layout.Function{Size: r.IntN(16 << r.IntN(9))})
	}
	for range calls {
		c := layout.Call{From: r.IntN(functions), Count: r.Uint64N(1 << r.IntN(20))}
		c.To = int(math.Pow(float64(functions), r.Float64())) - 1
		if r.IntN(2) == 0 {
			c.To = (c.From + c.To) % functions
		}
		c.Offset = r.IntN(g.Functions[c.From].Size + 1)
		g.Functions[c.From].Count += c.Count
		g.Functions[c.To].Count += c.Count
		g.Calls = append(g.Calls, c)
	}
	return g
}

func orderedFunctions(t testing.TB, g *layout.CallGraph, name layout.FunctionOrder) []int {
	t.Helper()
	order, err := layout.Functions(g, layout.FunctionOptions{Order: name})
	if err != nil {
		t.Fatal(err)
	}
	return order
}

func TestFunctions(t *testing.T) {
	functions := []layout.Function{
		{Size: 100}, {Size: 100, Count: 50}, {Size: 1000, Count: 70}, {}, {Size: 100, Count: 50},
	}
	for _, c := range []struct {
		name  string
		order layout.FunctionOrder
		calls []layout.Call
		want  []int
	}{
		{"none", layout.FunctionsNone, nil, []int{0, 1, 2, 3, 4}},
		{"by count", layout.FunctionsExecCount, nil, []int{2, 1, 4, 0, 3}},
		{"by density", "", nil, []int{1, 4, 2, 0, 3}},
		{"call near the end", "", []layout.Call{{From: 2, To: 1, Offset: 990, Count: 50}}, []int{4, 2, 1, 0, 3}},
		{"call near the start", "", []layout.Call{{From: 2, To: 1, Offset: 10, Count: 50}}, []int{4, 1, 2, 0, 3}},
		{"after the likeliest caller", layout.FunctionsHFSort, []layout.Call{
			{From: 2, To: 1, Count: 40}, {From: 4, To: 1, Count: 10},
		}, []int{4, 2, 1, 0, 3}},
		{"closest partners meet", layout.FunctionsPettisHansen, []layout.Call{
			{From: 1, To: 2, Count: 40}, {From: 4, To: 1, Count: 30},
		}, []int{2, 1, 4, 0, 3}},
		{"both directions add up", layout.FunctionsPettisHansen, []layout.Call{
			{From: 1, To: 2, Count: 30}, {From: 4, To: 2, Count: 20},
			{From: 2, To: 4, Count: 20}, {From: 1, To: 4, Count: 35},
		}, []int{1, 4, 2, 0, 3}},
		{"recursion and idle calls", "", []layout.Call{
			{From: 2, To: 2, Count: 9}, {From: 1, To: 0},
		}, []int{1, 4, 2, 0, 3}},
	} {
		got := orderedFunctions(t, &layout.CallGraph{Functions: functions, Calls: c.calls}, c.order)
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestEveryFunctionOrderIsARepeatablePermutation(t *testing.T) {
	for seed := range graphtest.Trials(100) {
		r := rand.New(rand.NewPCG(seed, 4))
		n := int(seed) * 5
		g := randomCallGraph(r, n, r.IntN(5*n+1))
		for _, name := range layout.FunctionOrders() {
			order := orderedFunctions(t, g, name)
			if !isPermutation(order, n) || !slices.Equal(order, orderedFunctions(t, g, name)) {
				t.Fatalf("seed %d: %s gave %v", seed, name, order)
			}
		}
	}
}

func TestCDSortKeepsCallersWithTheirCallees(t *testing.T) {
	const groups, members = 20, 6
	g := &layout.CallGraph{Functions: slices.Repeat([]layout.Function{{Size: 200, Count: 1000}}, groups*members)}
	for f := range groups * (members - 1) {
		g.Calls = append(g.Calls, layout.Call{From: f, To: f + groups, Offset: 190, Count: 1000})
	}
	for i, f := range orderedFunctions(t, g, layout.FunctionsCDSort) {
		if want := i/members + i%members*groups; f != want {
			t.Fatalf("position %d has function %d, want %d", i, f, want)
		}
	}
}

func TestOrdersByCallsScoreAboveTheOriginal(t *testing.T) {
	g := randomCallGraph(rand.New(rand.NewPCG(1, 5)), 400, 1200)
	original := layout.CallScore(g, identity(len(g.Functions)))
	names := []layout.FunctionOrder{layout.FunctionsCDSort, layout.FunctionsHFSort, layout.FunctionsPettisHansen}
	for _, name := range names {
		if score := layout.CallScore(g, orderedFunctions(t, g, name)); score < 1.1*original {
			t.Errorf("%s scores %g, and the original order %g", name, score, original)
		}
	}
	pair := &layout.CallGraph{
		Functions: []layout.Function{{Size: 20}, {Size: 77}},
		Calls:     []layout.Call{{To: 1, Offset: 4, Count: 6}},
	}
	if near, far := layout.CallScore(pair, []int{0, 1}), layout.CallScore(pair, []int{1, 0}); near != 3 || far != 2 {
		t.Errorf("6 calls over 16 and 81 bytes score %g and %g, want 3 and 2", near, far)
	}
}

func TestFunctionsRefusesBadInput(t *testing.T) {
	one := []layout.Function{{}}
	for want, g := range map[string]*layout.CallGraph{
		"call graph is nil":                           nil,
		"function 0: size -1 is negative":             {Functions: []layout.Function{{Size: -1}}},
		"function 1: size 1 overflows the total size": {Functions: []layout.Function{{Size: math.MaxInt}, {Size: 1}}},
		"call 0: caller 1 does not exist":             {Functions: one, Calls: []layout.Call{{From: 1}}},
		"call 0: callee -1 does not exist":            {Functions: one, Calls: []layout.Call{{To: -1}}},
		"call 0: offset -1 is negative":               {Functions: one, Calls: []layout.Call{{Offset: -1}}},
		`unknown function order "best": choose from cdsort, none, exec-count, pettis-hansen, hfsort`: {},
	} {
		if _, err := layout.Functions(g, layout.FunctionOptions{Order: "best"}); err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
