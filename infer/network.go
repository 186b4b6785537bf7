package infer

import "math"

// maxFlow bounds the flow on an arc, with room left for the units that join islands.
const maxFlow = math.MaxUint64 - 1<<32

// maxPathCost bounds the scaled cost of any path, far enough below 2^63 that potentials cannot overflow.
const maxPathCost = 1 << 56

// An arc carries between its lower bound and maxFlow units. Its cost is convex: nothing at the target flow, and a fixed
// cost for each unit above or below it.
type arc struct {
	from, to           int32
	flow               uint64
	lowerBound, target uint64
	up, down           int64
}

// network is a graph as a circulation problem. Block b is an arc from node 2b to node 2b+1, and an edge is an arc
// between the nodes of its blocks. The last node stands for the outside, as both source and sink.
//
// The arcs of the blocks come first, then those of the edges, and then those that touch the outside.
type network struct {
	nodes     int
	arcs      []arc
	potential []int64 // after solve, the dual solution: the proof that the flow is the cheapest
}

func newNetwork(s *topology, costs *Costs) *network {
	outside := int32(2 * len(s.Blocks))
	arcs := make([]arc, 0, 2*len(s.Blocks)+len(s.Edges)+1)
	var costless []int
	add := func(from, to int, live, known bool, target uint64, up, down int) {
		if !live {
			// An empty loop keeps the numbering, and the solver never looks at it.
			arcs = append(arcs, arc{from: int32(from), to: int32(from), up: 1})
			return
		}
		if known && (up == 0 || down == 0 && target > 0) {
			costless = append(costless, len(arcs))
		}
		target = min(target, maxFlow)
		arcs = append(arcs, arc{
			from: int32(from), to: int32(to), flow: target, target: target, up: int64(up), down: int64(down),
		})
	}
	for i, b := range s.Blocks {
		up, down := costs.ofBlock(b, i == 0)
		add(2*i, 2*i+1, s.reachable[i], b.Count.Known, b.Count.Value, up, down)
	}
	for _, e := range s.Edges {
		up, down := costs.ofEdge(e)
		add(2*e.From+1, 2*e.To, s.reachable[e.From], e.Count.Known, e.Count.Value, up, down)
	}
	if s.Blocks[0].Count.Known {
		entry := &arcs[0]
		entry.lowerBound = 1
		entry.target = max(entry.target, 1)
		entry.flow = entry.target
	}
	arcs = append(arcs, arc{from: outside, to: 0})
	for b, exit := range s.exit {
		if exit && s.reachable[b] {
			arcs = append(arcs, arc{from: int32(2*b + 1), to: outside})
		}
	}
	net := &network{nodes: int(outside) + 1, arcs: arcs}
	net.breakTies(costless)
	return net
}

// breakTies gives a cost of 1 to the known counts that the cost table lets change for nothing, so that they do
// not change without need. The real costs are scaled until one unit of them outweighs all those costs on a cycle.
func (net *network) breakTies(costless []int) {
	if len(costless) == 0 {
		return
	}
	total := int64(1)
	for _, a := range net.arcs {
		total += max(a.up, a.down)
	}
	scale := max(1, min(int64(len(costless))+1, maxPathCost/total))
	for i := range net.arcs {
		net.arcs[i].up *= scale
		net.arcs[i].down *= scale
	}
	for _, i := range costless {
		a := &net.arcs[i]
		a.up, a.down = max(a.up, 1), max(a.down, 1)
	}
}

func (net *network) readCounts(f counts) {
	for i := range f.block {
		f.block[i] = net.arcs[i].flow
	}
	for i := range f.edge {
		f.edge[i] = net.arcs[len(f.block)+i].flow
	}
}

// raising returns the cost of adding a unit to the flow, and for how many units that cost holds.
func (a *arc) raising() (cost int64, capacity uint64) {
	if a.flow < a.target {
		return -a.down, a.target - a.flow
	}
	return a.up, maxFlow - a.flow
}

// lowering returns the cost of taking a unit from the flow, and for how many units that cost holds.
func (a *arc) lowering() (cost int64, capacity uint64) {
	if a.flow > a.target {
		return -a.up, a.flow - a.target
	}
	return a.down, a.flow - a.lowerBound
}
