package infer

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
)

// A channel is an arc whose flow may take another route.
type channel struct {
	from, to    int32
	owner       int32 // what the channel stands for, to the caller
	prefersFull bool  // its ideal is its limit, and not zero
	flow, limit uint64
}

// noSink is the sink of a node from which flow could go nowhere.
const noSink = -1

// spreader holds the state of spread.
//
// The sink of a node is the last node that all flow from it has to pass: its farthest post-dominator, which may
// be the node itself. Channels out of one node whose heads have the same sink are alternatives. However flow is
// divided among them it all arrives at the sink, so nothing beyond the sink notices.
type spreader struct {
	channels []channel
	out      groups.Groups
	order    []int32 // post-order
	position []int32 // in order, from 1; zero where no flow can come
	movable  []movableFlow
	nodes    []spreadNode
}

type spreadNode struct {
	supply, demand      uint64 // movable flow that starts here and that ends here
	room                uint64 // an upper bound on what can arrive here and pass on to the sink
	ideal               uint64 // how much of that the channels on the way prefer
	sink                int32
	inDegree, inChannel int32 // the number of channels that lead here, and one of them
	overflows           bool  // the even split towards this sink does not fit
}

// movableFlow is the part of a channel's flow that is open to change.
type movableFlow struct {
	before, after uint64
	room, ideal   uint64 // of the whole way to the sink
}

// spread re-routes flow so that alternative channels are equally far from their ideal, as far as their limits
// allow. It keeps the balance of every node, and the flow through each fixed node. Channels that close a cycle keep
// their flow.
func spread(channels []channel, fixed []bool) {
	s := spreader{channels: channels}
	s.out = groups.By(len(fixed), len(channels), func(c int) int { return int(channels[c].from) })
	carries := func(c int32) bool { return channels[c].flow > 0 }
	s.order = s.out.PostOrder(
		func(v int) bool { return slices.ContainsFunc(s.out.Of(v), carries) },
		func(c int32) int { return int(channels[c].to) })
	if !slices.ContainsFunc(s.order, func(v int32) bool { return len(s.out.Of(int(v))) > 1 }) {
		return
	}
	s.position = make([]int32, len(fixed))
	for i, v := range s.order {
		s.position[v] = int32(i) + 1
	}
	s.movable = make([]movableFlow, len(channels))
	s.nodes = make([]spreadNode, len(fixed))
	if !s.findSupplyAndDemand() {
		return
	}
	s.findSinks(fixed)
	s.distribute()
	for i := range channels {
		c := &channels[i]
		if s.isOpen(int32(i)) && !s.nodes[s.nodes[c.to].sink].overflows {
			c.flow += s.movable[i].after - s.movable[i].before
		}
	}
}

func (s *spreader) isForward(c int32) bool {
	return s.position[s.channels[c].to] < s.position[s.channels[c].from]
}

func (s *spreader) isOpen(c int32) bool {
	return s.isForward(c) && s.nodes[s.channels[c].to].sink != noSink
}

// findSupplyAndDemand finds where movable flow starts and ends. It fails if the sum of that flow overflows, which
// otherwise bounds every later sum.
func (s *spreader) findSupplyAndDemand() bool {
	var overflow uint64
	add := func(sum *uint64, n uint64) {
		var carry uint64
		*sum, carry = bits.Add64(*sum, n, 0)
		overflow |= carry
	}
	for i, c := range s.channels {
		if s.isForward(int32(i)) {
			s.movable[i] = movableFlow{before: c.flow, room: c.limit}
			add(&s.nodes[c.from].supply, c.flow)
			head := &s.nodes[c.to]
			add(&head.demand, c.flow)
			head.inDegree++
			head.inChannel = int32(i)
		}
	}
	var total uint64
	for _, v := range s.order {
		node := &s.nodes[v]
		passing := min(node.supply, node.demand)
		node.supply -= passing
		node.demand -= passing
		add(&total, node.supply)
	}
	return overflow == 0
}

// findSinks visits the heads of channels before their tails.
func (s *spreader) findSinks(fixed []bool) {
	for _, v := range s.order {
		node := &s.nodes[v]
		node.sink = noSink
		for _, c := range s.out.Of(int(v)) {
			if !s.isOpen(c) {
				continue
			}
			head, m := &s.nodes[s.channels[c].to], &s.movable[c]
			m.room = min(m.room, head.room)
			m.ideal = min(m.room, head.ideal)
			if s.channels[c].prefersFull {
				m.ideal = m.room
			}
			node.room += min(m.room, maxFlow-node.room)
			node.ideal += min(m.ideal, maxFlow-node.ideal)
			if node.sink == noSink {
				node.sink = head.sink
			} else if node.sink != head.sink {
				node.sink = v
			}
		}
		node.room -= min(node.room, node.supply)
		node.ideal -= min(node.ideal, node.supply)
		if node.demand > 0 && node.inDegree == 1 {
			s.moveDemandUpstream(node)
		}
		if node.demand > 0 || node.sink == v || fixed[v] {
			node.sink = v
			node.room, node.ideal = maxFlow, 0
		}
	}
}

// moveDemandUpstream sets aside the flow that ends at a node with one channel in. That flow has no choice, and the rest
// may then pass through the node as through any other: the arms of a diamond share a rise although each has a count.
func (s *spreader) moveDemandUpstream(node *spreadNode) {
	m, tail := &s.movable[node.inChannel], &s.nodes[s.channels[node.inChannel].from]
	m.before -= node.demand
	m.room -= node.demand
	supplied := min(tail.supply, node.demand)
	tail.supply -= supplied
	tail.demand += node.demand - supplied
	node.demand = 0
}

// distribute sends the movable flow down from the tails of channels to their heads.
func (s *spreader) distribute() {
	var open []int32
	sinkOf := func(c int32) int32 { return s.nodes[s.channels[c].to].sink }
	for _, v := range slices.Backward(s.order) {
		open = open[:0]
		for _, c := range s.out.Of(int(v)) {
			if s.isOpen(c) {
				open = append(open, c)
			}
		}
		slices.SortFunc(open, func(a, b int32) int { return int(cmp.Or(sinkOf(a)-sinkOf(b), a-b)) })
		for rest := open; len(rest) > 0; {
			sink, n := sinkOf(rest[0]), 0
			var amount uint64
			for ; n < len(rest) && sinkOf(rest[n]) == sink; n++ {
				amount += s.movable[rest[n]].before
			}
			if s.nodes[v].sink != v {
				amount = s.nodes[v].supply
			}
			if !s.divide(amount, rest[:n]) {
				s.nodes[sink].overflows = true
			}
			rest = rest[n:]
		}
	}
}

// divide shares an amount among alternatives, adds each share to the supply of its head, and reports whether all
// of it found room.
func (s *spreader) divide(amount uint64, alternatives []int32) bool {
	var ideal, overflow uint64
	for _, c := range alternatives {
		ideal, overflow = bits.Add64(ideal, s.movable[c].ideal, 0)
		if overflow != 0 {
			return false
		}
	}
	rising := amount >= ideal
	rest := max(amount, ideal) - min(amount, ideal)
	slack := func(c int32) uint64 {
		if rising {
			return s.movable[c].room - s.movable[c].ideal
		}
		return s.movable[c].ideal
	}
	// The alternative with the least slack comes first, so that the others take what it cannot. Slack beyond
	// the whole amount is no difference, and leaves the odd units to the earlier channels.
	slices.SortFunc(alternatives, func(a, b int32) int {
		return cmp.Or(cmp.Compare(min(slack(a), rest), min(slack(b), rest)), int(a-b))
	})
	for i, c := range alternatives {
		ways := uint64(len(alternatives) - i)
		share := min(rest/ways+min(rest%ways, 1), slack(c))
		rest -= share
		m := &s.movable[c]
		if rising {
			m.after = m.ideal + share
		} else {
			m.after = m.ideal - share
		}
		s.nodes[s.channels[c].to].supply += m.after
	}
	return rest == 0
}
