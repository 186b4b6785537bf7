package layout

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/base/heap"
	"github.com/temper-opt/temper/internal/base/wide"
)

// minBranch is the state of [ClusteringMinBranch].
//
// Block b has two ports: 2b for its links out, and 2b+1 for those in. When a link becomes impossible, all others at
// its ports gain the same. So each link is queued at its busier port, where that changes no order, and a switch
// with many cases costs no more than as many branches. Weights only rise, so an outdated entry never comes first.
type minBranch struct {
	*chains
	links   []link
	dropped []bool
	// at has for each port the ends of the links there: 2l for the source of link l, and 2l+1 for its target.
	at      groups.Groups
	ports   []port
	best    heap.Heap[weightedLink] // holds the first of each port
	changed []int                   // the ports whose sums have changed
}

type port struct {
	sum             wide.Int                // of the links that are still possible
	queue           heap.Heap[weightedLink] // weighed without this port's sum
	queuedElsewhere []int                   // the links here that their other port queues
	changed         bool
}

type weightedLink struct {
	weight wide.Int
	link   int
}

func (a weightedLink) Before(b weightedLink) bool {
	return cmp.Or(b.weight.Compare(a.weight), a.link-b.link) < 0
}

func newMinBranch(c *chains, links []link) *minBranch {
	m := &minBranch{chains: c, links: links, dropped: make([]bool, len(links))}
	m.ports = make([]port, 2*len(c.chain))
	m.at = groups.By(len(m.ports), 2*len(links), func(end int) int { return m.portsOf(end / 2)[end%2] })
	for l := range links {
		for _, p := range m.portsOf(l) {
			m.ports[p].sum = m.ports[p].sum.Plus(links[l].count)
		}
	}
	for l := range links {
		_, other := m.owner(l)
		m.ports[other].queuedElsewhere = append(m.ports[other].queuedElsewhere, l)
		m.enqueue(l)
	}
	for p := range m.ports {
		m.pushBest(p)
	}
	return m
}

func (m *minBranch) portsOf(l int) [2]int { return [2]int{2 * m.links[l].from, 2*m.links[l].to + 1} }

// owner returns the busier port of a link, which queues it, and its other port.
func (m *minBranch) owner(l int) (owner, other int) {
	p := m.portsOf(l)
	if len(m.at.Of(p[0])) < len(m.at.Of(p[1])) {
		return p[1], p[0]
	}
	return p[0], p[1]
}

// enqueue queues a link at its port, which it returns. Both sums hold the link's own count, so that is added twice
// more.
func (m *minBranch) enqueue(l int) int {
	owner, other := m.owner(l)
	count := m.links[l].count
	m.ports[owner].queue.Push(weightedLink{count.Plus(count).Plus(count).Minus(m.ports[other].sum), l})
	return owner
}

// pushBest puts a port's best link among the best of all.
func (m *minBranch) pushBest(index int) {
	p := &m.ports[index]
	for len(p.queue) > 0 && m.dropped[p.queue[0].link] {
		p.queue.Pop()
	}
	if len(p.queue) > 0 {
		m.best.Push(weightedLink{p.queue[0].weight.Minus(p.sum), p.queue[0].link})
	}
}

func (m *minBranch) drop(l int) {
	if m.dropped[l] {
		return
	}
	m.dropped[l] = true
	for _, index := range m.portsOf(l) {
		p := &m.ports[index]
		p.sum = p.sum.Minus(m.links[l].count)
		if !p.changed {
			p.changed = true
			m.changed = append(m.changed, index)
		}
	}
}

func (m *minBranch) joinAll() {
	for len(m.best) > 0 {
		l := m.best.Pop().link
		if m.dropped[l] {
			continue
		}
		m.joinEnds(m.links[l].from, m.links[l].to)
		for _, p := range m.portsOf(l) {
			for _, end := range m.at.Of(p) {
				m.drop(int(end) / 2)
			}
		}
		joined := &m.chain[m.chainOf[m.links[l].from]]
		closing := link{from: joined.last, to: joined.first}
		if back, exists := slices.BinarySearchFunc(m.links, closing, link.compareEnds); exists {
			m.drop(back)
		}
		m.updateWeights()
	}
}

func (m *minBranch) updateWeights() {
	for _, index := range m.changed {
		p := &m.ports[index]
		p.changed = false
		p.queuedElsewhere = slices.DeleteFunc(p.queuedElsewhere, func(l int) bool { return m.dropped[l] })
		for _, l := range p.queuedElsewhere {
			m.pushBest(m.enqueue(l))
		}
		m.pushBest(index)
	}
	m.changed = m.changed[:0]
}
