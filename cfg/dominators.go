package cfg

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
)

// Tree holds the dominators or the post-dominators of the blocks that the entry reaches.
type Tree struct {
	// Parent gives each block's nearest one other than itself, or None.
	Parent []int

	intervals []interval
}

// Dominates reports whether a is b or one of its ancestors. It is false if either is unreachable.
func (t *Tree) Dominates(a, b int) bool { return t.intervals[a].contains(t.intervals[b]) }

// Dominators returns the tree in which a block's ancestors are those on every path to it from the entry.
func (g *Graph) Dominators() *Tree { return dominatorTree(len(g.Blocks), g.arcs(), 0) }

// PostDominators returns the tree in which a block's ancestors are those on every path from it to an exit.
//
// An exit is a block that has no successor or is marked Exit. In a loop that has no way out, any round may be the
// last, so there the blocks that go back to the header are exits too.
func (g *Graph) PostDominators() *Tree {
	n, forest := len(g.Blocks), g.Loops()
	reached, hasSuccessor := make([]bool, n), make([]bool, n)
	for _, b := range g.ReversePostOrder() {
		reached[b] = true
	}
	endless, sink := g.endlessLoops(forest), int32(n)
	arcs := make([]arc, 0, len(g.Edges)+1)
	for _, e := range g.Edges {
		hasSuccessor[e.From] = true
		if !reached[e.From] {
			continue
		}
		arcs = append(arcs, arc{int32(e.To), int32(e.From)})
		l := forest.Innermost[e.To]
		isBackEdge := l != None && forest.Loops[l].Header == e.To && forest.Contains(l, e.From)
		if isBackEdge && endless[l] {
			arcs = append(arcs, arc{sink, int32(e.From)})
		}
	}
	for b, block := range g.Blocks {
		if reached[b] && (block.Exit || !hasSuccessor[b]) {
			arcs = append(arcs, arc{sink, int32(b)})
		}
	}
	t := dominatorTree(n+1, arcs, sink)
	for b, parent := range t.Parent {
		if parent == n {
			t.Parent[b] = None
		}
	}
	return &Tree{t.Parent[:n], t.intervals[:n]}
}

// endlessLoops marks the outermost loops that have no way out.
func (g *Graph) endlessLoops(f *Forest) []bool {
	endless, outermost := make([]bool, len(f.Loops)), make([]int, len(f.Loops))
	for l, loop := range f.Loops {
		endless[l] = loop.Parent == None
		outermost[l] = l
		if loop.Parent != None {
			outermost[l] = outermost[loop.Parent]
		}
	}
	for b, l := range f.Innermost {
		if l != None && g.Blocks[b].Exit {
			endless[outermost[l]] = false
		}
	}
	for _, e := range g.Edges {
		if l := f.Innermost[e.From]; l != None && !f.Contains(outermost[l], e.To) {
			endless[outermost[l]] = false
		}
	}
	return endless
}

// dominatorTree uses the method of Lengauer and Tarjan, with path compression. Within it, a node is
// known by its pre-order number.
func dominatorTree(nodes int, arcs []arc, root int32) *Tree {
	number := slices.Repeat([]int32{None}, nodes)
	number[root] = 0
	node, parent := []int32{root}, []int32{0}
	depthFirst(nodes, arcs, root, func(a arc) bool {
		if number[a.to] != None {
			return false
		}
		number[a.to] = int32(len(node))
		node = append(node, a.to)
		parent = append(parent, number[a.from])
		return true
	}, func(int32) {})

	n := len(node)
	in := groups.By(nodes, len(arcs), func(a int) int { return int(arcs[a].to) })
	f := linkEvalForest{semi: groups.NewSets(n), label: groups.NewSets(n)}
	f.ancestor = slices.Repeat([]int32{None}, n)
	idom := make([]int32, n)
	bucket, next := slices.Repeat([]int32{None}, n), make([]int32, n) // lists of nodes, by their semidominator
	for w := int32(n - 1); w > 0; w-- {
		for _, a := range in.Of(int(node[w])) {
			if v := number[arcs[a].from]; v != None {
				f.semi[w] = min(f.semi[w], f.semi[f.eval(v)])
			}
		}
		p := parent[w]
		next[w] = bucket[f.semi[w]]
		bucket[f.semi[w]] = w
		f.ancestor[w] = p
		for ; bucket[p] != None; bucket[p] = next[bucket[p]] {
			v := bucket[p]
			idom[v] = f.eval(v)
			if f.semi[idom[v]] >= f.semi[v] {
				idom[v] = p
			}
		}
	}
	t := &Tree{Parent: slices.Repeat([]int{None}, nodes)}
	for w := 1; w < n; w++ {
		if idom[w] != f.semi[w] {
			idom[w] = idom[idom[w]]
		}
		t.Parent[node[w]] = int(node[idom[w]])
	}
	t.intervals = intervals(nodes, node, func(v int32) int { return t.Parent[v] })
	return t
}

// linkEvalForest is the part of the depth-first tree whose semidominators are known.
type linkEvalForest struct {
	semi, ancestor []int32
	label          []int32 // the node with the least semidominator on the way to the ancestor
	path           []int32
}

// eval returns the node with the least semidominator from v up to its root, which does not count.
func (f *linkEvalForest) eval(v int32) int32 {
	f.path = f.path[:0]
	for u := v; f.ancestor[u] != None && f.ancestor[f.ancestor[u]] != None; u = f.ancestor[u] {
		f.path = append(f.path, u)
	}
	for _, u := range slices.Backward(f.path) {
		above := f.ancestor[u]
		f.ancestor[u] = f.ancestor[above]
		if f.semi[f.label[above]] < f.semi[f.label[u]] {
			f.label[u] = f.label[above]
		}
	}
	return f.label[v]
}
