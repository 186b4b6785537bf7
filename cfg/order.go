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

// depthFirst goes depth first from root. It calls visit for every arc as it comes to it, and follows the arc if visit
// returns true. It calls finish for each node when all that node's arcs are done.
func depthFirst(nodes int, arcs []arc, root int32, visit func(arc) bool, finish func(node int32)) {
	type frame struct {
		node int32
		rest []int32
	}
	out := groups.By(nodes, len(arcs), func(a int) int { return int(arcs[a].from) })
	for stack := []frame{{root, out.Of(int(root))}}; len(stack) > 0; {
		top := &stack[len(stack)-1]
		if len(top.rest) == 0 {
			finish(top.node)
			stack = stack[:len(stack)-1]
			continue
		}
		a := arcs[top.rest[0]]
		top.rest = top.rest[1:]
		if visit(a) {
			stack = append(stack, frame{a.to, out.Of(int(a.to))})
		}
	}
}

// interval is the pre-order numbers of a node of a tree and its descendants. It is empty for a node outside the tree.
type interval struct{ first, size int32 }

func (e interval) contains(other interval) bool {
	return other.size > 0 && other.first >= e.first && other.first < e.first+e.size
}

// intervals numbers a forest, given its nodes with each parent before its children.
func intervals(nodes int, topDown []int32, parent func(node int32) int) []interval {
	result := make([]interval, nodes)
	for _, v := range slices.Backward(topDown) {
		result[v].size++
		if parent(v) != None {
			result[parent(v)].size += result[v].size
		}
	}
	next, nextRoot := make([]int32, nodes), int32(0)
	for _, v := range topDown {
		free := &nextRoot
		if parent(v) != None {
			free = &next[parent(v)]
		}
		result[v].first = *free
		next[v] = *free + 1
		*free += result[v].size
	}
	return result
}
