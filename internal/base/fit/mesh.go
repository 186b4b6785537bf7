package fit

import "github.com/temper-opt/temper/internal/base/heap"

// A mesh solves linear systems on a graph by Gaussian elimination, in the form of the star-mesh transform: it replaces
// one node after another with links among its neighbours.
// A pivot is always the sum of a node's links and never a difference, so a loop that runs a billion times
// for each entry loses no precision. Control-flow graphs gain few links on the way.
type mesh struct {
	// slotCache has the slots between nodes with many neighbours, as far as they were asked for.
	slotCache map[[2]int32]int32
	// weights has two for each link, and slot says which leads which way.
	weights []float64
	stars   []star
	fillIn  []int32 // for each two rays of each star, the slot from the first's end to the second's
	pivots  []float64

	neighbours [][]ray
	degree     []int32
}

// A star is a node with the neighbours that it has when its turn comes.
type star struct {
	node int32
	rays []ray
}

// A ray is a link as seen from one of its nodes.
type ray struct{ to, slot int32 }

type candidate struct{ degree, node int32 }

func (a candidate) Before(b candidate) bool {
	return a.degree < b.degree || a.degree == b.degree && a.node > b.node
}

func newMesh(nodes int) *mesh {
	m := &mesh{slotCache: map[[2]int32]int32{}, neighbours: make([][]ray, nodes), degree: make([]int32, nodes)}
	const usualDegree = 4
	space := make([]ray, usualDegree*nodes)
	for v := range m.neighbours {
		m.neighbours[v] = space[usualDegree*v:][:0:usualDegree]
	}
	m.weights = make([]float64, 2, 6*nodes) // the first two take what leads from a node to itself
	return m
}

// slot returns the index of the weight from one node to another. That of the way back differs in the last bit.
func (m *mesh) slot(from, to int32) int32 {
	if from == to {
		return 0
	}
	back := int32(0)
	if len(m.neighbours[from]) > len(m.neighbours[to]) {
		from, to = to, from
		back = 1
	}
	const maxSearched = 16
	if len(m.neighbours[from]) <= maxSearched {
		return m.link(from, to) ^ back
	}
	slot, ok := m.slotCache[[2]int32{from, to}]
	if !ok {
		slot = m.link(from, to)
		m.slotCache[[2]int32{from, to}] = slot
	}
	return slot ^ back
}

// link searches a node's neighbours for another, and adds it if it is not there.
func (m *mesh) link(from, to int32) int32 {
	for _, r := range m.neighbours[from] {
		if r.to == to {
			return r.slot
		}
	}
	slot := int32(len(m.weights))
	m.weights = append(m.weights, 0, 0)
	m.neighbours[from] = append(m.neighbours[from], ray{to, slot})
	m.neighbours[to] = append(m.neighbours[to], ray{from, slot ^ 1})
	m.degree[from]++
	m.degree[to]++
	return slot
}

// orderNodes puts all the nodes but the first in minimum-degree order, which keeps the fill-in small.
// It fails if the graph is so tangled that a solution would take far more than linear time.
func (m *mesh) orderNodes() bool {
	queue := make(heap.Heap[candidate], 0, 2*len(m.degree))
	for v := int32(1); int(v) < len(m.degree); v++ {
		queue.Push(candidate{m.degree[v], v})
	}
	const eliminated = -1
	m.stars, m.fillIn = make([]star, 0, len(m.degree)), make([]int32, 0, 2*len(m.degree))
	budget := 1<<20 + 30*len(m.degree)
	for len(queue) > 0 {
		next := queue.Pop()
		v := next.node
		if next.degree != m.degree[v] {
			continue
		}
		budget -= int(next.degree) * int(next.degree-1) / 2
		if budget < 0 {
			return false
		}
		rays := m.neighbours[v][:0]
		for _, r := range m.neighbours[v] {
			if m.degree[r.to] != eliminated {
				rays = append(rays, r)
			}
		}
		m.degree[v] = eliminated
		m.stars = append(m.stars, star{v, rays})
		for i, r := range rays {
			for _, other := range rays[i+1:] {
				m.fillIn = append(m.fillIn, m.slot(r.to, other.to))
			}
			m.degree[r.to]--
			if r.to != 0 {
				queue.Push(candidate{m.degree[r.to], r.to})
			}
		}
	}
	m.pivots = make([]float64, len(m.stars))
	return true
}

// eliminate is the forward elimination. It passes the weights of each star on to its neighbours, and leaves the
// reciprocals of their sums in pivots.
func (m *mesh) eliminate() {
	w, fillIn := m.weights, m.fillIn
	for i, s := range m.stars {
		sum := 0.0
		for _, r := range s.rays {
			sum += w[r.slot]
		}
		pivot := 0.0
		if sum > 1e-280 { // else its flow is too small to hold
			pivot = 1 / sum
		}
		m.pivots[i] = pivot
		for j, r := range s.rays {
			in, out := w[r.slot^1]*pivot, w[r.slot]*pivot
			for k, other := range s.rays[j+1:] {
				w[fillIn[k]] += float64(in * w[other.slot])
				w[fillIn[k]^1] += float64(out * w[other.slot^1])
			}
			fillIn = fillIn[len(s.rays)-j-1:]
		}
	}
}

// visits takes the weights for probabilities, and finds how often each node is visited for one visit of the first.
func (m *mesh) visits(result []float64) {
	m.eliminate()
	result[0] = 1
	for i := len(m.stars) - 1; i >= 0; i-- {
		sum := 0.0
		for _, r := range m.stars[i].rays {
			sum += float64(result[r.to] * m.weights[r.slot^1])
		}
		result[m.stars[i].node] = sum * m.pivots[i]
	}
}

// potentials takes the weights for conductances, and turns the currents into the nodes into their potentials
// above the first's.
func (m *mesh) potentials(currents []float64) {
	m.eliminate()
	for i, s := range m.stars {
		for _, r := range s.rays {
			currents[r.to] += float64(m.weights[r.slot] * m.pivots[i] * currents[s.node])
		}
	}
	currents[0] = 0
	for i := len(m.stars) - 1; i >= 0; i-- {
		s := &m.stars[i]
		sum := currents[s.node]
		for _, r := range s.rays {
			sum += float64(m.weights[r.slot] * currents[r.to])
		}
		currents[s.node] = sum * m.pivots[i]
	}
}
