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

// Once every block of a loop would add this many edges as it goes, those left soon all lead to each other,
// and the time is the cube of their number.
const (
	tangledEdges     = 256
	maxTangledBlocks = 500
)

// system is the linear equations of the frequencies: each is the block's inflow, from the entry or along edges.
//
// A loop is solved by taking out one block after another and joining its edges in to its edges out, until only the
// header is left. The probability of not coming back to a block is the sum of its other ways on. Nothing is ever
// subtracted, so a loop that is left once in 2^60 rounds comes out as well as any other.
type system struct {
	*cfg.Graph
	out   groups.Groups
	nodes []node
}

type node struct {
	inflow, frequency wide.Float
	leaves            wide.Float // the probability of leaving its component
	// While its component is solved, these hold its edges to and from the other blocks that are left.
	to   map[int32]wide.Float
	from map[int32]struct{}
}

// removal is what is needed to find the frequency of a block from those of the blocks that were taken out after it.
type removal struct {
	block  int32
	shares []share
}

type share struct {
	block int32
	part  wide.Float
}

// solve sets the frequencies of a component whose inflows are known, and passes them on.
func (s *system) solve(component []int32) error {
	for _, b := range component {
		s.nodes[b].to, s.nodes[b].from = map[int32]wide.Float{}, map[int32]struct{}{}
	}
	for _, b := range component {
		for _, e := range s.out.Of(int(b)) {
			if to, p := int32(s.Edges[e].To), wide.FloatOf(s.Edges[e].Prob.Value); s.nodes[to].to != nil {
				s.link(b, to, p)
			} else {
				s.nodes[b].leaves = s.nodes[b].leaves.Plus(p)
			}
		}
	}
	removals, err := s.removeAll(component[0], component[1:])
	if err != nil {
		return err
	}
	header := &s.nodes[component[0]]
	if header.to, header.from = nil, nil; header.leaves.IsZero() {
		header.leaves = wide.FloatOf(1 / Max)
	}
	header.frequency = header.inflow.Over(header.leaves)
	for _, r := range slices.Backward(removals) {
		for _, from := range r.shares {
			s.nodes[r.block].frequency = s.nodes[r.block].frequency.Plus(from.part.Times(s.nodes[from.block].frequency))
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

func (s *system) link(from, to int32, p wide.Float) {
	if from != to {
		s.nodes[from].to[to], s.nodes[to].from[from] = s.nodes[from].to[to].Plus(p), struct{}{}
	}
}

// candidate is a block with the price that it had when it was queued.
type candidate struct {
	newEdges, work int
	block          int32
}

func (a candidate) Before(b candidate) bool {
	if a.newEdges != b.newEdges {
		return a.newEdges < b.newEdges
	}
	return a.work < b.work || a.work == b.work && a.block < b.block
}

func (s *system) price(b int32) candidate {
	in, out := len(s.nodes[b].from), len(s.nodes[b].to)
	return candidate{(in - 1) * (out - 1), in * out, b}
}

// removeAll takes out the cheapest block each time. In a reducible loop there is always one that adds no edge.
func (s *system) removeAll(header int32, blocks []int32) ([]removal, error) {
	var queue heap.Heap[candidate]
	for _, b := range blocks {
		queue.Push(s.price(b))
	}
	removals := make([]removal, 0, len(blocks))
	for len(queue) > 0 {
		c := queue.Pop()
		if s.nodes[c.block].to == nil || c != s.price(c.block) {
			continue
		}
		if c.newEdges >= tangledEdges && len(blocks)-len(removals) > maxTangledBlocks {
			return nil, fmt.Errorf("its irreducible loops are too tangled to solve: over %d blocks all lead to each other", maxTangledBlocks)
		}
		sources, targets := slices.Sorted(maps.Keys(s.nodes[c.block].from)), slices.Sorted(maps.Keys(s.nodes[c.block].to))
		removals = append(removals, s.remove(c.block, sources, targets))
		for _, b := range slices.Concat(sources, targets) {
			if b != header {
				queue.Push(s.price(b))
			}
		}
	}
	return removals, nil
}

// remove takes a block out. It can still reach the header, so it has a way on.
func (s *system) remove(b int32, sources, targets []int32) removal {
	n := &s.nodes[b]
	goesOn := n.leaves
	for _, to := range targets {
		goesOn = goesOn.Plus(n.to[to])
	}
	n.frequency = n.inflow.Over(goesOn)
	for _, to := range targets {
		s.nodes[to].inflow = s.nodes[to].inflow.Plus(n.frequency.Times(n.to[to]))
		delete(s.nodes[to].from, b)
	}
	r := removal{b, make([]share, len(sources))}
	for i, from := range sources {
		source := &s.nodes[from]
		part := source.to[b].Over(goesOn)
		delete(source.to, b)
		r.shares[i], source.leaves = share{from, part}, source.leaves.Plus(part.Times(n.leaves))
		for _, to := range targets {
			s.link(from, to, part.Times(n.to[to]))
		}
	}
	n.to, n.from = nil, nil
	return r
}
