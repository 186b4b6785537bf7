package cfg

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
)

// None stands for no block, or no loop.
const None = -1

// ReversePostOrder returns the blocks that the entry reaches. Each comes before its successors, except where an edge
// closes a cycle.
//
// This and the other analyses want a graph that passes [Graph.Validate]. They take nearly linear time, and no stack.
func (g *Graph) ReversePostOrder() []int {
	out := g.outEdges()
	finished := out.PostOrder(func(b int) bool { return b == 0 }, func(e int32) int { return g.Edges[e].To })
	order := make([]int, 0, len(finished))
	for _, b := range slices.Backward(finished) {
		order = append(order, int(b))
	}
	return order
}

func (g *Graph) outEdges() groups.Groups {
	return groups.By(len(g.Blocks), len(g.Edges), func(e int) int { return g.Edges[e].From })
}

// arc is an edge of a graph that an analysis has derived.
type arc struct{ from, to int32 }

func (g *Graph) arcs() []arc {
	arcs := make([]arc, len(g.Edges))
	for i, e := range g.Edges {
		arcs[i] = arc{int32(e.From), int32(e.To)}
	}
	return arcs
}

// walk goes depth first from root. It tells meet of every arc as it comes to it, and follows the arc if meet says so.
// It tells finish of each node when all that node's arcs are done.
func walk(nodes int, arcs []arc, root int32, meet func(arc) bool, finish func(node int32)) {
	type visit struct {
		node int32
		rest []int32
	}
	out := groups.By(nodes, len(arcs), func(a int) int { return int(arcs[a].from) })
	for stack := []visit{{root, out.Of(int(root))}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		if len(top.rest) == 0 {
			finish(top.node)
			stack = stack[:len(stack)-1]
			continue
		}
		a := arcs[top.rest[0]]
		if top.rest = top.rest[1:]; meet(a) {
			stack = append(stack, visit{a.to, out.Of(int(a.to))})
		}
	}
}

// extent is the numbers that a node of a tree and its descendants take in a pre-order. It is empty outside the tree.
type extent struct{ first, size int32 }

func (e extent) holds(other extent) bool {
	return other.size > 0 && other.first >= e.first && other.first < e.first+e.size
}

// extents numbers a forest, given its nodes with each parent before its children.
func extents(nodes int, downwards []int32, parent func(node int32) int) []extent {
	result := make([]extent, nodes)
	for _, v := range slices.Backward(downwards) {
		if result[v].size++; parent(v) != None {
			result[parent(v)].size += result[v].size
		}
	}
	next, nextRoot := make([]int32, nodes), int32(0)
	for _, v := range downwards {
		free := &nextRoot
		if parent(v) != None {
			free = &next[parent(v)]
		}
		result[v].first, next[v] = *free, *free+1
		*free += result[v].size
	}
	return result
}
