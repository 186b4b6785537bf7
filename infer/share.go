package infer

import "github.com/temper-opt/temper/internal/base/groups"

// cancelZeroCostCycles removes flow that goes round a cycle of arcs that are all above their target flow. Such a cycle
// costs nothing, or the solver would not have left it, but no count speaks for it.
func (net *network) cancelZeroCostCycles() {
	var free []*arc
	for i := range net.arcs {
		if a := &net.arcs[i]; a.up == 0 && a.flow > a.target {
			free = append(free, a)
		}
	}
	out := groups.By(net.nodes, len(free), func(i int) int { return int(free[i].from) })
	tried := make([]int32, net.nodes) // how many of a node's arcs are known to lie on no cycle
	depth := make([]int32, net.nodes) // position on the path, from 1
	var path []*arc
	for _, first := range free {
		v := first.from
		depth[v] = 1
		for {
			arcs := out.Of(int(v))
			if int(tried[v]) == len(arcs) {
				depth[v] = 0
				if len(path) == 0 {
					break
				}
				v = path[len(path)-1].from
				path = path[:len(path)-1]
				tried[v]++
				continue
			}
			a := free[arcs[tried[v]]]
			if a.flow == a.target {
				tried[v]++
				continue
			}
			v = a.to
			path = append(path, a)
			if depth[v] == 0 {
				depth[v] = int32(len(path)) + 1
				continue
			}
			cycle := path[depth[v]-1:]
			path = path[:depth[v]-1]
			cancelCycle(cycle)
			for _, a := range cycle[1:] {
				depth[a.from] = 0
			}
		}
	}
}

// cancelCycle lowers the flow round a cycle until one of its arcs is at its target flow.
func cancelCycle(cycle []*arc) {
	spare := uint64(maxFlow)
	for _, a := range cycle {
		spare = min(spare, a.flow-a.target)
	}
	for _, a := range cycle {
		a.flow -= spare
	}
}

// shareEvenly spreads the solver's changes over routes of equal cost. The potentials tell which those are: moving
// flow among arcs of reduced cost zero leaves the total cost as it is.
func (net *network) shareEvenly() {
	channels := make([]channel, 0, len(net.arcs))
	for i := range net.arcs {
		a := &net.arcs[i]
		slope := net.potential[a.to] - net.potential[a.from]
		c := channel{from: a.from, to: a.to, owner: int32(i)}
		switch {
		case slope == a.up && a.flow >= a.target:
			c.flow, c.limit = a.flow-a.target, maxFlow-a.target
		case slope == -a.down && a.flow <= a.target && a.target > a.lowerBound:
			c.flow, c.limit = a.flow-a.lowerBound, a.target-a.lowerBound
			c.prefersFull = true
		default:
			continue
		}
		channels = append(channels, c)
	}
	spread(channels, make([]bool, net.nodes))
	for _, c := range channels {
		a := &net.arcs[c.owner]
		if c.prefersFull {
			a.flow = a.lowerBound + c.flow
		} else {
			a.flow = a.target + c.flow
		}
	}
}

// rebalanceUnknown splits the flow through each region of unknown blocks evenly at its branches. Known counts stay
// as the solver left them, and unlikely blocks and edges get nothing more.
func rebalanceUnknown(s *topology, f counts) {
	outside := len(s.Blocks)
	fixed := make([]bool, outside+1)
	anyUnknown := false
	for b, block := range s.Blocks {
		fixed[b] = block.Count.Known || block.Unlikely
		anyUnknown = anyUnknown || !fixed[b]
	}
	if !anyUnknown {
		return
	}
	var channels []channel
	for i, e := range s.Edges {
		if !e.Count.Known && !e.Unlikely && s.reachable[e.From] {
			// The edges into a block share its headroom, so that its count cannot overflow.
			headroom := (maxFlow - f.block[e.To]) / uint64(len(s.in.Of(e.To)))
			channels = append(channels, channel{
				from: int32(e.From), to: int32(e.To), owner: int32(i),
				flow: f.edge[i], limit: f.edge[i] + headroom,
			})
		}
	}
	edgeChannels := len(channels)
	for b, exit := range s.exit {
		if exit && s.reachable[b] {
			leaving, _ := f.unexplained(b, s.out.Of(b))
			channels = append(channels, channel{from: int32(b), to: int32(outside), flow: leaving, limit: maxFlow})
		}
	}
	spread(channels, fixed)
	for _, c := range channels[:edgeChannels] {
		// The difference may wrap, and the sum of all those into a block is still right.
		f.block[c.to] += c.flow - f.edge[c.owner]
		f.edge[c.owner] = c.flow
	}
}
