// Package groups sorts numbered items into numbered groups, such as edges by their source, in one allocation.
package groups

// Groups holds the items of each group in rising order.
type Groups struct {
	start, items []int32
}

// By sorts the items from 0 up to itemCount.
func By(groupCount, itemCount int, groupOf func(item int) int) Groups {
	space := make([]int32, groupCount+1+itemCount)
	start, items := space[:groupCount+1], space[groupCount+1:]
	for i := range itemCount {
		start[groupOf(i)]++
	}
	for k := range groupCount {
		start[k+1] += start[k]
	}
	for i := itemCount - 1; i >= 0; i-- {
		k := groupOf(i)
		start[k]--
		items[start[k]] = int32(i)
	}
	return Groups{start, items}
}

// Len returns the number of groups.
func (g *Groups) Len() int { return len(g.start) - 1 }

// Of returns the items of a group.
func (g *Groups) Of(group int) []int32 { return g.items[g.start[group]:g.start[group+1]] }

// PostOrder takes the groups for nodes and their items for arcs. It walks depth first from each node in turn for
// which isRoot holds, and returns the nodes as they are finished. An arc leads to an earlier node of the result
// unless it closes a cycle.
func (g *Groups) PostOrder(isRoot func(node int) bool, head func(arc int32) int) []int32 {
	nodes := g.Len()
	order := make([]int32, 0, nodes)
	seen := make([]bool, nodes)
	type visit struct{ node, next int32 }
	stack := make([]visit, 0, 64)
	for root := range nodes {
		if seen[root] || !isRoot(root) {
			continue
		}
		seen[root] = true
		stack = append(stack, visit{int32(root), g.start[root]})
		for len(stack) > 0 {
			top := &stack[len(stack)-1]
			if top.next == g.start[top.node+1] {
				order = append(order, top.node)
				stack = stack[:len(stack)-1]
				continue
			}
			v := head(g.items[top.next])
			top.next++
			if !seen[v] {
				seen[v] = true
				stack = append(stack, visit{int32(v), g.start[v]})
			}
		}
	}
	return order
}
