package layout

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/base/heap"
	"github.com/temper-opt/temper/internal/base/wide"
)

// rivalry is the state of [ClusteringMinBranch].
//
// Block b has two ports: 2b for its links out, and 2b+1 for those in. When a link becomes impossible, all others at
// its ports gain the same. So each link is queued at its busier port, where that changes no order, and a switch
// with many cases costs no more than as many branches. Weights only rise, so an outdated entry never comes first.
type rivalry struct {
	*chains
	links   []link
	gone    []bool
	at      groups.Groups // for each port, the ends of links there: 2l for the source of link l, 2l+1 for its target
	ports   []port
	best    heap.Heap[weighedLink] // holds the first of each port
	changed []int                  // the ports whose sums have
}

type port struct {
	sum     wide.Int               // of the links that are still possible
	queue   heap.Heap[weighedLink] // weighed without this port's sum
	lent    []int                  // the links here that their other port queues
	changed bool
}

type weighedLink struct {
	weight wide.Int
	link   int
}

func (a weighedLink) Before(b weighedLink) bool {
	return cmp.Or(b.weight.Compare(a.weight), a.link-b.link) < 0
}

func newRivalry(c *chains, links []link) *rivalry {
	r := &rivalry{chains: c, links: links, gone: make([]bool, len(links)), ports: make([]port, 2*len(c.chain))}
	r.at = groups.By(len(r.ports), 2*len(links), func(end int) int { return r.portsOf(end / 2)[end%2] })
	for l := range links {
		for _, p := range r.portsOf(l) {
			r.ports[p].sum = r.ports[p].sum.Plus(links[l].count)
		}
	}
	for l := range links {
		_, lender := r.owner(l)
		r.ports[lender].lent = append(r.ports[lender].lent, l)
		r.enqueue(l)
	}
	for p := range r.ports {
		r.offer(p)
	}
	return r
}

func (r *rivalry) portsOf(l int) [2]int { return [2]int{2 * r.links[l].from, 2*r.links[l].to + 1} }

func (r *rivalry) owner(l int) (owner, lender int) {
	p := r.portsOf(l)
	if len(r.at.Of(p[0])) < len(r.at.Of(p[1])) {
		return p[1], p[0]
	}
	return p[0], p[1]
}

// enqueue queues a link at its port, which it returns. Both sums hold the link's own count, so that is added twice more.
func (r *rivalry) enqueue(l int) int {
	owner, lender := r.owner(l)
	count := r.links[l].count
	r.ports[owner].queue.Push(weighedLink{count.Plus(count).Plus(count).Minus(r.ports[lender].sum), l})
	return owner
}

// offer puts a port's best link among the best of all.
func (r *rivalry) offer(index int) {
	p := &r.ports[index]
	for len(p.queue) > 0 && r.gone[p.queue[0].link] {
		p.queue.Pop()
	}
	if len(p.queue) > 0 {
		r.best.Push(weighedLink{p.queue[0].weight.Minus(p.sum), p.queue[0].link})
	}
}

func (r *rivalry) drop(l int) {
	if r.gone[l] {
		return
	}
	r.gone[l] = true
	for _, index := range r.portsOf(l) {
		p := &r.ports[index]
		if p.sum = p.sum.Minus(r.links[l].count); !p.changed {
			p.changed, r.changed = true, append(r.changed, index)
		}
	}
}

func (r *rivalry) joinAll() {
	for len(r.best) > 0 {
		l := r.best.Pop().link
		if r.gone[l] {
			continue
		}
		r.joinEnds(r.links[l].from, r.links[l].to)
		for _, p := range r.portsOf(l) {
			for _, end := range r.at.Of(p) {
				r.drop(int(end) / 2)
			}
		}
		joined := &r.chain[r.chainOf[r.links[l].from]]
		if back, closesCycle := slices.BinarySearchFunc(r.links, link{from: joined.last, to: joined.first}, link.compareEnds); closesCycle {
			r.drop(back)
		}
		r.reweigh()
	}
}

func (r *rivalry) reweigh() {
	for _, index := range r.changed {
		p := &r.ports[index]
		p.changed, p.lent = false, slices.DeleteFunc(p.lent, func(l int) bool { return r.gone[l] })
		for _, l := range p.lent {
			r.offer(r.enqueue(l))
		}
		r.offer(index)
	}
	r.changed = r.changed[:0]
}
