package fit

import "github.com/temper-opt/temper/internal/base/heap"

// A mesh solves linear systems on a graph by replacing one node after another with links among its neighbours.
// A pivot is always the sum of a node's links and never a difference, so a loop that runs a billion times
// for each entry loses no precision. Control-flow graphs gain few links on the way.
type mesh struct {
	// amongHubs has the slots between nodes with many neighbours, as far as they were asked for.
	amongHubs map[[2]int32]int32
	// weights has two for each link, and slot says which leads which way.
	weights []float64
	stars   []star
	fills   []int32 // for each two rays of each star, the slot from the first's end to the second's
	pivots  []float64

	neighbours [][]ray
	degree     []int32
}

// A star is a node with the neighbours that it has when its turn comes.
type star struct {
	node int32
	rays []ray
}

type ray struct{ to, slot int32 }

type candidate struct{ degree, node int32 }

func (a candidate) Before(b candidate) bool {
	return a.degree < b.degree || a.degree == b.degree && a.node > b.node
}

func newMesh(nodes int) *mesh {
	m := &mesh{amongHubs: map[[2]int32]int32{}, neighbours: make([][]ray, nodes), degree: make([]int32, nodes)}
	const usual = 4
	space := make([]ray, usual*nodes)
	for v := range m.neighbours {
		m.neighbours[v] = space[usual*v:][:0:usual]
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
		from, to, back = to, from, 1
	}
	const few = 16
	if len(m.neighbours[from]) <= few {
		return m.link(from, to) ^ back
	}
	slot, ok := m.amongHubs[[2]int32{from, to}]
	if !ok {
		slot = m.link(from, to)
		m.amongHubs[[2]int32{from, to}] = slot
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
	m.neighbours[from], m.neighbours[to] = append(m.neighbours[from], ray{to, slot}), append(m.neighbours[to], ray{from, slot ^ 1})
	m.degree[from]++
	m.degree[to]++
	return slot
}

// plan orders all the nodes but the first, those with the fewest neighbours first.
// It fails if the graph is so tangled that a solution would take far more than linear time.
func (m *mesh) plan() bool {
	queue := make(heap.Heap[candidate], 0, 2*len(m.degree))
	for v := int32(1); int(v) < len(m.degree); v++ {
		queue.Push(candidate{m.degree[v], v})
	}
	const gone = -1
	m.stars, m.fills = make([]star, 0, len(m.degree)), make([]int32, 0, 2*len(m.degree))
	budget := 1<<20 + 30*len(m.degree)
	for len(queue) > 0 {
		next := queue.Pop()
		v := next.node
		if next.degree != m.degree[v] {
			continue
		}
		if budget -= int(next.degree) * int(next.degree-1) / 2; budget < 0 {
			return false
		}
		rays := m.neighbours[v][:0]
		for _, r := range m.neighbours[v] {
			if m.degree[r.to] != gone {
				rays = append(rays, r)
			}
		}
		m.degree[v], m.stars = gone, append(m.stars, star{v, rays})
		for i, r := range rays {
			for _, other := range rays[i+1:] {
				m.fills = append(m.fills, m.slot(r.to, other.to))
			}
			if m.degree[r.to]--; r.to != 0 {
				queue.Push(candidate{m.degree[r.to], r.to})
			}
		}
	}
	m.pivots = make([]float64, len(m.stars))
	return true
}

// reduce passes the weights of each star on to its neighbours, and leaves the reciprocals of their sums in pivots.
func (m *mesh) reduce() {
	w, fills := m.weights, m.fills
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
				w[fills[k]] += in * w[other.slot]
				w[fills[k]^1] += out * w[other.slot^1]
			}
			fills = fills[len(s.rays)-j-1:]
		}
	}
}

// visits takes the weights for probabilities, and finds how often each node is visited for one visit of the first.
func (m *mesh) visits(result []float64) {
	m.reduce()
	result[0] = 1
	for i := len(m.stars) - 1; i >= 0; i-- {
		sum := 0.0
		for _, r := range m.stars[i].rays {
			sum += result[r.to] * m.weights[r.slot^1]
		}
		result[m.stars[i].node] = sum * m.pivots[i]
	}
}

// potentials takes the weights for conductances, and turns the currents into the nodes into their potentials
// above the first's.
func (m *mesh) potentials(currents []float64) {
	m.reduce()
	for i, s := range m.stars {
		for _, r := range s.rays {
			currents[r.to] += m.weights[r.slot] * m.pivots[i] * currents[s.node]
		}
	}
	currents[0] = 0
	for i := len(m.stars) - 1; i >= 0; i-- {
		s := &m.stars[i]
		sum := currents[s.node]
		for _, r := range s.rays {
			sum += m.weights[r.slot] * currents[r.to]
		}
		currents[s.node] = sum * m.pivots[i]
	}
}
