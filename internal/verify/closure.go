package verify

import "sync"

// marks is a set of facts, one in each bit.
type marks uint8

// closure tells of each node of a graph the marks of all the nodes that it leads to, itself included.
// It looks at each node once, however many questions lead through it. Several goroutines may use it at once.
type closure[Node comparable] struct {
	// expand returns a node's own marks, and appends its successors to next.
	expand func(node Node, next []Node) (marks, []Node)

	mutex sync.Mutex
	known map[Node]marks
}

func newClosure[Node comparable](expand func(Node, []Node) (marks, []Node)) *closure[Node] {
	return &closure[Node]{expand: expand, known: map[Node]marks{}}
}

func (c *closure[Node]) of(start Node) marks {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if found, ok := c.known[start]; ok {
		return found
	}
	sources := map[Node][]Node{}
	var next []Node
	nodes := []Node{start}
	c.known[start] = 0
	for i := 0; i < len(nodes); i++ {
		c.known[nodes[i]], next = c.expand(nodes[i], next[:0])
		for _, to := range next {
			sources[to] = append(sources[to], nodes[i])
			if _, seen := c.known[to]; !seen {
				c.known[to] = 0
				nodes = append(nodes, to)
			}
		}
	}
	work := nodes[:0]
	for node := range sources {
		work = append(work, node)
	}
	for ; len(work) > 0; work = work[1:] {
		found := c.known[work[0]]
		for _, from := range sources[work[0]] {
			if found&^c.known[from] != 0 {
				c.known[from] |= found
				work = append(work, from)
			}
		}
	}
	return c.known[start]
}
