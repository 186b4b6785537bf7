package infer

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
)

// maxPathSearches bounds the work on a graph with many islands. Each island up to this number gets paths of its
// own, which may follow those of earlier islands. The rest share the last search.
const maxPathSearches = 16

// joinIslands connects all flow to the entry. An island is a circulation that no flow enters, and it is joined by
// one more unit along the least surprising path from the entry, through the island, to an exit.
func joinIslands(s *topology, f counts) {
	connected := make([]bool, len(s.Blocks))
	s.markConnected(f, connected, 0)
	var disconnected []int
	for b, count := range f.block {
		if count > 0 && !connected[b] {
			disconnected = append(disconnected, b)
		}
	}
	for searches := 1; len(disconnected) > 0; searches++ {
		fromEntry := shortestPaths(s, f, &s.out, func(b int) bool { return b == 0 })
		toExit := shortestPaths(s, f, &s.in, func(b int) bool { return s.exit[b] })
		slices.SortStableFunc(disconnected, func(a, b int) int {
			return cmp.Compare(fromEntry.distance[a]+toExit.distance[a], fromEntry.distance[b]+toExit.distance[b])
		})
		// The farthest island goes first, because the path to it may join nearer ones.
		for _, b := range slices.Backward(firstOfEachIsland(s, f, disconnected)) {
			if connected[b] {
				continue
			}
			f.block[b]++
			fromEntry.addUnit(s, f, connected, b)
			toExit.addUnit(s, f, connected, b)
			if searches < maxPathSearches {
				break
			}
		}
		disconnected = slices.DeleteFunc(disconnected, func(b int) bool { return connected[b] })
	}
}

func firstOfEachIsland(s *topology, f counts, disconnected []int) []int {
	seen := make([]bool, len(s.Blocks))
	var first []int
	for _, b := range disconnected {
		if !seen[b] {
			first = append(first, b)
			s.markConnected(f, seen, b)
		}
	}
	return first
}

// pathTree holds the best path between each block and a set of roots.
type pathTree struct {
	distance []int64
	via      []int32 // the first edge on the way to a root, or -1
}

// shortestPaths ranks paths by their unlikely jumps, then by their jumps with no flow, and then by the relative
// increase that one more unit means to the others. It goes forwards or backwards, as edges has it.
func shortestPaths(s *topology, f counts, edges *groups.Groups, isRoot func(b int) bool) pathTree {
	// A path has fewer than n edges, so a step of one rank outweighs any path of the rank below. The finest
	// rank gets the bits that the others leave.
	n := int64(len(s.Blocks))
	wholeIncrease := max(1, 1<<61/n/n/n)
	noFlow := wholeIncrease * n
	unlikely := min(noFlow*n, 1<<61/n)

	tree := pathTree{slices.Repeat([]int64{unreached}, int(n)), slices.Repeat([]int32{-1}, int(n))}
	var queue nodeQueue
	for b := range s.Blocks {
		if isRoot(b) {
			tree.distance[b] = 0
			queue.push(int32(b), 0)
		}
	}
	for len(queue) > 0 {
		b, distance := queue.pop()
		if distance > tree.distance[b] {
			continue
		}
		for _, e := range edges.Of(int(b)) {
			edge := &s.Edges[e]
			length := noFlow
			if f.edge[e] > 0 {
				length = max(1, int64(uint64(wholeIncrease)/f.edge[e]))
			}
			if edge.Unlikely || s.Blocks[edge.To].Unlikely {
				length += unlikely
			}
			if next := edge.From + edge.To - int(b); distance+length < tree.distance[next] {
				tree.distance[next], tree.via[next] = distance+length, e
				queue.push(int32(next), distance+length)
			}
		}
	}
	return tree
}

// addUnit raises the counts on the path between block b and its root, other than that of b, and marks what the
// path feeds.
func (t pathTree) addUnit(s *topology, f counts, connected []bool, b int) {
	for {
		if !connected[b] {
			s.markConnected(f, connected, b)
		}
		e := t.via[b]
		if e < 0 {
			return
		}
		b = s.Edges[e].From + s.Edges[e].To - b
		f.edge[e]++
		f.block[b]++
	}
}
