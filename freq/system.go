package freq

import (
	"fmt"
	"maps"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/base/heap"
	"github.com/temper-opt/temper/internal/base/wide"
)

// Once eliminating any block of a loop would add this many edges, the remaining blocks soon all lead to each other,
// and the time is the cube of their number.
const (
	denseFillIn    = 256
	maxDenseBlocks = 500
)

// system is the linear equations of the frequencies: each is the block's inflow, from the entry or along edges.
//
// A loop is solved by Gaussian elimination: one block after another is taken out, and its edges in are joined to its
// edges out, until only the header is left. As in the method of Grassmann, Taksar and Heyman, the probability of not
// coming back to a block is the sum of those of its other edges. Nothing is ever subtracted, so a loop that is left
// once in 2^60 rounds comes out as well as any other.
type system struct {
	*cfg.Graph
	out   groups.Groups
	nodes []node
}

type node struct {
	inflow, frequency wide.Float
	exitProb          wide.Float // the probability of leaving its component
	// While its component is solved, these hold its edges to and from the other blocks that are left.
	to   map[int32]wide.Float
	from map[int32]struct{}
}

// elimination is what is needed to find the frequency of a block from those of the blocks that were taken out after it.
type elimination struct {
	block int32
	terms []term
}

// term is one term of a back-substitution: a coefficient times the frequency of a block.
type term struct {
	block       int32
	coefficient wide.Float
}

// solve sets the frequencies of a component whose inflows are known, and passes them on.
func (s *system) solve(component []int32) error {
	for _, b := range component {
		s.nodes[b].to, s.nodes[b].from = map[int32]wide.Float{}, map[int32]struct{}{}
	}
	for _, b := range component {
		for _, e := range s.out.Of(int(b)) {
			to, p := int32(s.Edges[e].To), wide.FloatOf(s.Edges[e].Prob.Value)
			if s.nodes[to].to != nil {
				s.addEdge(b, to, p)
			} else {
				s.nodes[b].exitProb = s.nodes[b].exitProb.Plus(p)
			}
		}
	}
	eliminations, err := s.eliminateAll(component[0], component[1:])
	if err != nil {
		return err
	}
	header := &s.nodes[component[0]]
	header.to, header.from = nil, nil
	if header.exitProb.IsZero() {
		header.exitProb = wide.FloatOf(1 / Max)
	}
	header.frequency = header.inflow.Over(header.exitProb)
	for _, r := range slices.Backward(eliminations) {
		for _, from := range r.terms {
			n := &s.nodes[r.block]
			n.frequency = n.frequency.Plus(from.coefficient.Times(s.nodes[from.block].frequency))
		}
	}
	for _, b := range component {
		for _, e := range s.out.Of(int(b)) {
			to := &s.nodes[s.Edges[e].To]
			to.inflow = to.inflow.Plus(s.nodes[b].frequency.Times(wide.FloatOf(s.Edges[e].Prob.Value)))
		}
	}
	return nil
}

func (s *system) addEdge(from, to int32, p wide.Float) {
	if from != to {
		s.nodes[from].to[to] = s.nodes[from].to[to].Plus(p)
		s.nodes[to].from[from] = struct{}{}
	}
}

// candidate is a block with the cost of eliminating it, as that was when it was queued. The fill-in is its Markowitz
// count.
type candidate struct {
	fillIn, work int
	block        int32
}

func (a candidate) Before(b candidate) bool {
	if a.fillIn != b.fillIn {
		return a.fillIn < b.fillIn
	}
	return a.work < b.work || a.work == b.work && a.block < b.block
}

func (s *system) candidateFor(b int32) candidate {
	in, out := len(s.nodes[b].from), len(s.nodes[b].to)
	return candidate{(in - 1) * (out - 1), in * out, b}
}

// eliminateAll takes out the cheapest block each time. In a reducible loop there is always one that adds no edge.
func (s *system) eliminateAll(header int32, blocks []int32) ([]elimination, error) {
	var queue heap.Heap[candidate]
	for _, b := range blocks {
		queue.Push(s.candidateFor(b))
	}
	eliminations := make([]elimination, 0, len(blocks))
	for len(queue) > 0 {
		c := queue.Pop()
		if s.nodes[c.block].to == nil || c != s.candidateFor(c.block) {
			continue
		}
		if c.fillIn >= denseFillIn && len(blocks)-len(eliminations) > maxDenseBlocks {
			const format = "its irreducible loops are too tangled to solve: over %d blocks all lead to each other"
			return nil, fmt.Errorf(format, maxDenseBlocks)
		}
		sources := slices.Sorted(maps.Keys(s.nodes[c.block].from))
		targets := slices.Sorted(maps.Keys(s.nodes[c.block].to))
		eliminations = append(eliminations, s.eliminate(c.block, sources, targets))
		for _, b := range slices.Concat(sources, targets) {
			if b != header {
				queue.Push(s.candidateFor(b))
			}
		}
	}
	return eliminations, nil
}

// eliminate takes a block out. It can still reach the header, so the pivot is positive.
func (s *system) eliminate(b int32, sources, targets []int32) elimination {
	n := &s.nodes[b]
	pivot := n.exitProb
	for _, to := range targets {
		pivot = pivot.Plus(n.to[to])
	}
	n.frequency = n.inflow.Over(pivot)
	for _, to := range targets {
		s.nodes[to].inflow = s.nodes[to].inflow.Plus(n.frequency.Times(n.to[to]))
		delete(s.nodes[to].from, b)
	}
	r := elimination{b, make([]term, len(sources))}
	for i, from := range sources {
		source := &s.nodes[from]
		coefficient := source.to[b].Over(pivot)
		delete(source.to, b)
		r.terms[i] = term{from, coefficient}
		source.exitProb = source.exitProb.Plus(coefficient.Times(n.exitProb))
		for _, to := range targets {
			s.addEdge(from, to, coefficient.Times(n.to[to]))
		}
	}
	n.to, n.from = nil, nil
	return r
}
