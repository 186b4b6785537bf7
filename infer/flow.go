package infer

import (
	"math/bits"

	"github.com/temper-opt/temper/cfg"
)

// FlowOptions configures [Flow]. The zero value is the default.
type FlowOptions struct {
	// Costs prices each change. The zero value picks what suits the graph. If any edge has a positive count, that is
	// [StaleCosts]. Otherwise block counts that contradict each other are taken for timer samples per instruction,
	// in any unit, and give way to the likeliest flow. That needs the blocks' sizes; without them it is [SampleCosts].
	Costs Costs

	// NoEvenSharing lets one of several routes of equal cost take the whole of a change.
	NoEvenSharing bool

	// NoRebalance leaves the flow through a region of unknown blocks on its cheapest routes. By default it is
	// split evenly at each branch, whatever that costs.
	NoRebalance bool

	// NoJoinIslands leaves loops whose flow is cut off from the entry. By default each is joined by one unit
	// along a path from the entry to an exit.
	NoJoinIslands bool

	// MaxRounds, if positive, bounds the solver's rounds, each of which takes nearly linear time. The contradictions
	// that are left then are resolved by raising counts, so the result is a valid flow but may not be the cheapest.
	MaxRounds int
}

// Flow sets every count of g, changing the known ones at the least total cost, so that:
//
//   - a block's count equals its inflow, though the entry's may exceed it;
//   - a block's count equals its outflow, though an exit's may exceed it;
//   - edges with positive counts lead from the entry to every block with a positive count;
//   - a known entry count is at least 1, unless nothing ran.
//
// An exit is a block that has no successor or is marked Exit. The blocks of an endless loop are exits too if the
// counts show that control went there, so such a loop keeps its counts. Unreachable blocks get zero.
//
// Counts that already have these properties are kept, and recognized in linear time. On an error g is unchanged.
func Flow(g *cfg.Graph, opts FlowOptions) error {
	if err := g.Validate(); err != nil {
		return err
	}
	costs := opts.Costs
	if costs == (Costs{}) {
		costs = defaultCosts(g)
	}
	if err := costs.validate(); err != nil {
		return err
	}

	s := newTopology(g)
	f := givenCounts(g)
	if !s.ran() {
		clear(f.block)
		clear(f.edge)
	} else if !allKnown(g) || !s.isFlow(f) {
		s.repair(f, &costs, &opts)
		if opts.Costs == (Costs{}) && isSampled(g) && !f.keepsBlocks(g) {
			s.estimate(f, &opts)
		}
	}
	f.store(g)
	return nil
}

// repair sets f to the flow of least cost.
func (s *topology) repair(f counts, costs *Costs, opts *FlowOptions) {
	net := newNetwork(s, costs)
	cheapest := net.solve(opts.MaxRounds)
	net.cancelZeroCostCycles()
	if cheapest && !opts.NoEvenSharing {
		net.shareEvenly()
	}
	net.readCounts(f)
	if !opts.NoRebalance {
		rebalanceUnknown(s, f)
	}
	// Joining comes last, because an even split may round away the one unit that feeds a loop.
	if !opts.NoJoinIslands {
		joinIslands(s, f)
	}
}

// counts holds a value for each block and each edge of a graph.
type counts struct {
	block, edge []uint64
}

func givenCounts(g *cfg.Graph) counts {
	f := counts{make([]uint64, len(g.Blocks)), make([]uint64, len(g.Edges))}
	for i, b := range g.Blocks {
		f.block[i] = b.Count.Value
	}
	for i, e := range g.Edges {
		f.edge[i] = e.Count.Value
	}
	return f
}

func (f counts) store(g *cfg.Graph) {
	for i, n := range f.block {
		g.Blocks[i].Count = cfg.Known(n)
	}
	for i, n := range f.edge {
		g.Edges[i].Count = cfg.Known(n)
	}
}

// unexplained returns how far the count of block b exceeds the sum of the given edges, and false if it is less.
func (f counts) unexplained(b int, edges []int32) (uint64, bool) {
	rest := f.block[b]
	for _, e := range edges {
		var borrow uint64
		rest, borrow = bits.Sub64(rest, f.edge[e], 0)
		if borrow != 0 {
			return 0, false
		}
	}
	return rest, true
}

func allKnown(g *cfg.Graph) bool {
	for _, b := range g.Blocks {
		if !b.Count.Known {
			return false
		}
	}
	for _, e := range g.Edges {
		if !e.Count.Known {
			return false
		}
	}
	return true
}

// isFlow reports whether f is conserved at every block and connected to the entry.
func (s *topology) isFlow(f counts) bool {
	connected := make([]bool, len(f.block))
	s.markConnected(f, connected, 0)
	for b, count := range f.block {
		entering, inFits := f.unexplained(b, s.in.Of(b))
		leaving, outFits := f.unexplained(b, s.out.Of(b))
		if !inFits || !outFits || entering > 0 && b != 0 || leaving > 0 && !s.exit[b] || count > 0 && !connected[b] {
			return false
		}
	}
	return true
}
