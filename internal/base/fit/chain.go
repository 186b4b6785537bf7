package fit

import "github.com/temper-opt/temper/internal/base/groups"

// A node of the chain has one or two successors. A block with more ways out leads to a tree of nodes that do no work.
type node struct {
	next [2]int32
	// slots are the mesh's, to each successor and from the first to the second.
	slots [3]int32
	prior [2]float64 // for each successor, as a pseudo-count; both zero if there is no choice
}

// place is the successor of a node that stands for an edge.
type place struct{ node, side int32 }

// build makes a node of each block that the outside leads to. Node 0 is the outside, and block b is node b+1.
func (c *Chain) build(blocks int, edges []Edge) {
	from := func(e int) int { return int(edges[e].From) + 1 }
	out := groups.By(blocks+1, len(edges), from)
	in := groups.By(blocks+1, len(edges), func(e int) int { return int(edges[e].To) + 1 })
	isOutside := func(v int) bool { return v == 0 }
	isExit := func(v int) bool { return v == 0 || len(out.Of(v)) == 0 } // a block that returns has no edge
	reachesExit := make([]bool, blocks+1)
	for _, v := range in.PostOrder(isExit, func(e int32) int { return from(int(e)) }) {
		reachesExit[v] = true
	}
	c.nodes = make([]node, blocks+1, blocks+2+blocks/8)
	c.places = make([]place, len(edges))
	for i := range c.places {
		c.places[i].node = -1
	}
	c.reached = make([]bool, blocks+1)
	var transitions []transition
	for _, v := range out.PostOrder(isOutside, func(e int32) int { return int(edges[e].To) + 1 }) {
		c.reached[v] = true
		transitions = transitions[:0]
		for _, e := range out.Of(int(v)) {
			transitions = append(transitions, transition{e, edges[e].To + 1, edges[e].Prior})
		}
		if !reachesExit[v] || len(transitions) == 0 {
			const stopped = 1e-3 // the program ends somewhere in an endless loop
			transitions = append(transitions, transition{-1, 0, stopped})
		}
		c.branch(v, transitions)
	}
	c.mesh = newMesh(len(c.nodes))
	for v := range c.nodes {
		n := &c.nodes[v]
		n.slots[0] = c.mesh.slot(int32(v), n.next[0])
		n.slots[1] = c.mesh.slot(int32(v), n.next[1])
		n.slots[2] = c.mesh.slot(n.next[0], n.next[1])
	}
}

// transition is a way to leave a block. Its edge is -1 if the graph has none for it.
type transition struct {
	edge, to int32
	prior    float64
}

// branch makes a node the root of a binary tree whose leaves are the transitions.
func (c *Chain) branch(v int32, transitions []transition) {
	middle := (len(transitions) + 1) / 2
	for side, half := range [2][]transition{transitions[:middle], transitions[middle:]} {
		for _, w := range half {
			c.nodes[v].prior[side] += w.prior
		}
		switch len(half) {
		case 0:
			c.nodes[v].next[1] = c.nodes[v].next[0]
			c.nodes[v].prior[0] = 0
		case 1:
			c.nodes[v].next[side] = half[0].to
			if half[0].edge >= 0 {
				c.places[half[0].edge] = place{v, int32(side)}
			}
		default:
			c.nodes[v].next[side] = int32(len(c.nodes))
			c.nodes = append(c.nodes, node{})
			c.branch(int32(len(c.nodes)-1), half)
		}
	}
}
