package fit

import (
	"math"
	"math/rand/v2"
	"testing"
)

func randomEdges(r *rand.Rand, blocks int) []Edge {
	edges := []Edge{{Outside, 0, 1}, {int32(blocks - 1), Outside, 1}}
	for b := range int32(blocks - 1) {
		edges = append(edges, Edge{b, b + 1, 0.1 + r.Float64()})
		for range r.IntN(4) {
			edges = append(edges, Edge{b, r.Int32N(int32(blocks+1)) - 1, 0.1 + r.Float64()})
		}
	}
	return edges
}

// Given very many samples of a true flow, the fit must find its block counts again, whatever the priors say.
func TestFitRecoversAFlow(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for trial := range 200 {
		blocks := 1 + r.IntN(12)
		edges := randomEdges(r, blocks)
		truth := visitsByIteration(blocks, edges)
		seen := make([]Observation, blocks+1)
		for b, visits := range truth {
			exposure := 1 + 9*r.Float64()
			seen[b+1] = Observation{Samples: 1e9 * visits * exposure, Exposure: exposure, Shape: 1e5}
		}
		for i := range edges {
			edges[i].Prior = 0.1 + r.Float64()
		}
		chain := New(blocks, edges)
		chain.Fit(seen)
		in, out := make([]float64, blocks+1), make([]float64, blocks+1)
		for i, e := range edges {
			in[e.To+1] += chain.Edge(i)
			out[e.From+1] += chain.Edge(i)
		}
		for b, visits := range truth {
			got := chain.Block(b)
			conserved := math.Abs(in[b+1]/got-1) <= 1e-9 && math.Abs(out[b+1]/got-1) <= 1e-9
			if math.Abs(got/(1e9*visits)-1) > 0.02 || !conserved {
				t.Fatalf("trial %d, block %d: got %g with %g in and %g out, want %g",
					trial, b, got, in[b+1], out[b+1], 1e9*visits)
			}
		}
	}
}

func visitsByIteration(blocks int, edges []Edge) []float64 {
	totals, visits, now := make([]float64, blocks+1), make([]float64, blocks), make([]float64, blocks+1)
	for _, e := range edges {
		totals[e.From+1] += e.Prior
	}
	now[1] = 1
	for range 5000 {
		next := make([]float64, blocks+1)
		for _, e := range edges[1:] {
			next[e.To+1] += now[e.From+1] * e.Prior / totals[e.From+1]
		}
		for b := range visits {
			visits[b] += now[b+1]
		}
		now = next
	}
	return visits
}

func TestALoopOfABillionTurnsKeepsItsPrecision(t *testing.T) {
	chain := New(3, []Edge{{Outside, 0, 1}, {0, 1, 1}, {1, 1, 1e9 - 1}, {1, 2, 1}, {2, Outside, 1}})
	if math.Abs(chain.Block(1)/1e9-1) > 1e-12 || math.Abs(chain.Block(2)-1) > 1e-12 {
		t.Errorf("got %v and %v", chain.Block(1), chain.Block(2))
	}
}

func TestATangleIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs until the budget is spent")
	}
	const blocks = 5000
	if New(blocks, randomEdges(rand.New(rand.NewPCG(1, 2)), blocks)) != nil {
		t.Error("a large random graph was taken on")
	}
}
