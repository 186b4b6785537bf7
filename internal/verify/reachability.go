package verify

import "sync"

// facts is a set with one member in each bit.
type facts uint8

// reachability gives, for a node of a graph, the facts of all the nodes that it leads to, itself included.
// It looks at each node once, however many questions lead through it. Several goroutines may use it at once.
type reachability[Node comparable] struct {
	// expand returns a node's own facts, and appends its successors to next.
	expand func(node Node, next []Node) (facts, []Node)

	mutex sync.Mutex
	known map[Node]facts
}

func newReachability[Node comparable](expand func(Node, []Node) (facts, []Node)) *reachability[Node] {
	return &reachability[Node]{expand: expand, known: map[Node]facts{}}
}

func (r *reachability[Node]) of(start Node) facts {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if found, ok := r.known[start]; ok {
		return found
	}
	sources := map[Node][]Node{}
	var next []Node
	nodes := []Node{start}
	r.known[start] = 0
	for i := 0; i < len(nodes); i++ {
		r.known[nodes[i]], next = r.expand(nodes[i], next[:0])
		for _, to := range next {
			sources[to] = append(sources[to], nodes[i])
			if _, seen := r.known[to]; !seen {
				r.known[to] = 0
				nodes = append(nodes, to)
			}
		}
	}
	work := nodes[:0]
	for node := range sources {
		work = append(work, node)
	}
	for ; len(work) > 0; work = work[1:] {
		found := r.known[work[0]]
		for _, from := range sources[work[0]] {
			if found&^r.known[from] != 0 {
				r.known[from] |= found
				work = append(work, from)
			}
		}
	}
	return r.known[start]
}
