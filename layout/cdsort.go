package layout

import (
	"math"

	"github.com/temper-opt/temper/internal/base/heap"
)

// The model of cache-directed sort.
const (
	cachePageSize     = 2048 // bytes; the cache holds 16 pages
	missWeight        = 0.25 // of a saved miss against a shorter call
	maxChainFunctions = 128  // longer chains no longer fit the cache, and only dilute hot code
	minMergeGain      = 1e-8
)

// cdsort starts with each function as a chain, and joins the pair with the greatest gain until none gains.
//
// A join changes the gain of every pair that either chain is part of, and a popular function is part of thousands.
// So a gain is worked out again only when its pair comes to the top of the queue, or takes over more calls. Other
// gains mostly fall as chains grow, which makes this close to the strictly greedy order.
func cdsort(g *CallGraph) []int {
	s := newCallSorter(g)
	for len(s.queue) > 0 {
		top := s.queue.Pop()
		p := &s.pairs[top.pair]
		switch {
		case p.closed || top.version != p.version:
		case int(p.length) != s.chain[s.chainOf[p.x]].length+s.chain[s.chainOf[p.y]].length:
			s.enqueue(top.pair)
		default:
			s.merge(p)
		}
	}
	return s.items(s.byDensity())
}

type callSorter struct {
	*chains
	sites      []callSite
	pairs      []chainPair
	neighbours [][]neighbour // of each chain; may hold closed pairs
	grown      []int32       // the pairs that took over others in the last call of mergePairs
	slot       []int32       // for each chain, its place from 1 in the list that mergePairs works on, or else zero
	queue      heap.Heap[queuedPair]
	totalCount float64
	farScore   float64 // of a call across the whole program
}

type callSite struct {
	from, to int32
	next     int32 // in the list of its pair, or endOfChain
	offset   int
	count    float64
}

// chainPair is two chains with calls between them.
type chainPair struct {
	x, y        int32 // a function of each
	first, last int32 // of its call sites
	version     int32 // of its newest entry in the queue
	length      int32 // of both chains when that entry was made; chains only grow, so this shows a change
	yFirst      bool  // the better of the two ways to join
	closed      bool  // joined, too long to join, or taken over by another pair
}

type queuedPair struct {
	gain          float64
	pair, version int32
}

func (a queuedPair) Before(b queuedPair) bool {
	return a.gain > b.gain || a.gain == b.gain && a.pair < b.pair
}

// A neighbour is a pair as seen from one of its chains. It names the other by a function, which no join changes.
type neighbour struct {
	function, pair int32
}

func newCallSorter(g *CallGraph) *callSorter {
	n := len(g.Functions)
	s := &callSorter{
		chains: g.chains(),
		sites:  make([]callSite, 0, len(g.Calls)),
		pairs:  make([]chainPair, 0, len(g.Calls)),
		slot:   make([]int32, n),
		queue:  make(heap.Heap[queuedPair], 0, len(g.Calls)),
	}
	for _, c := range g.Calls {
		if c.Count == 0 || c.From == c.To {
			continue
		}
		site := callSite{
			from: int32(c.From), to: int32(c.To), next: endOfChain,
			offset: min(c.Offset, s.chain[c.From].size), count: float64(c.Count),
		}
		i := int32(len(s.sites))
		s.sites = append(s.sites, site)
		s.pairs = append(s.pairs, chainPair{x: site.from, y: site.to, first: i, last: i})
	}
	totalSize := 0
	for i := range n {
		totalSize += s.chain[i].size
		s.totalCount += s.chain[i].count
	}
	s.farScore = callScore(totalSize)
	s.listNeighbours()
	for f := range n {
		s.mergePairs(f)
	}
	for i, p := range s.pairs {
		if !p.closed {
			s.enqueue(int32(i))
		}
	}
	return s
}

func (s *callSorter) listNeighbours() {
	degree := make([]int, len(s.chain))
	for _, p := range s.pairs {
		degree[p.x]++
		degree[p.y]++
	}
	space := make([]neighbour, 2*len(s.pairs))
	s.neighbours = make([][]neighbour, len(s.chain))
	for f, n := range degree {
		s.neighbours[f], space = space[:0:n], space[n:]
	}
	for i, p := range s.pairs {
		s.neighbours[p.x] = append(s.neighbours[p.x], neighbour{p.y, int32(i)})
		s.neighbours[p.y] = append(s.neighbours[p.y], neighbour{p.x, int32(i)})
	}
}

// callScore is the score of one call over a distance: distance^-0.25.
func callScore(distance int) float64 {
	return 1 / math.Sqrt(math.Sqrt(max(math.Abs(float64(distance)), 0.1)))
}

// misses estimates how often a chain is not in the cache: none of the last 16 accesses was to the page it needs.
func (s *callSorter) misses(count float64, size int) float64 {
	elsewhere := max(0, 1-count/float64(size)*cachePageSize/s.totalCount)
	for range 4 {
		elsewhere *= elsewhere
	}
	return float64(count * elsewhere)
}

// enqueue works out the gain of joining a pair, and queues it if there is one.
func (s *callSorter) enqueue(pair int32) {
	p := &s.pairs[pair]
	x, y := &s.chain[s.chainOf[p.x]], &s.chain[s.chainOf[p.y]]
	if x == y || x.length+y.length > maxChainFunctions {
		p.closed = true
		return
	}
	var xFirst, yFirst float64
	for i := p.first; i != endOfChain; i = s.sites[i].next {
		site := &s.sites[i]
		gap := s.start(int(site.to)) - s.start(int(site.from)) - site.offset
		if s.chainOf[site.from] != s.chainOf[p.x] {
			gap = -gap
		}
		xFirst += float64(site.count * (callScore(gap+x.size) - s.farScore))
		yFirst += float64(site.count * (callScore(gap-y.size) - s.farScore))
	}
	apart := s.misses(x.count, x.size) + s.misses(y.count, y.size)
	saved := apart - s.misses(x.count+y.count, x.size+y.size)
	gain := (max(xFirst, yFirst) + float64(missWeight*saved)) / float64(min(x.size, y.size))

	p.yFirst = yFirst > xFirst || yFirst == xFirst && y.lowest < x.lowest
	p.length = int32(x.length + y.length)
	p.version++
	if gain > minMergeGain {
		s.queue.Push(queuedPair{gain, pair, p.version})
	}
}

func (s *callSorter) merge(joined *chainPair) {
	joined.closed = true
	x, y := s.chainOf[joined.x], s.chainOf[joined.y]
	if joined.yFirst {
		x, y = y, x
	}
	longer, shorter := s.neighbours[x], s.neighbours[y]
	if len(longer) < len(shorter) {
		longer, shorter = shorter, longer
	}
	s.neighbours[x], s.neighbours[y] = nil, nil
	name := s.join(x, y)
	s.neighbours[name] = append(longer, shorter...)
	s.mergePairs(name)
	for _, pair := range s.grown {
		s.enqueue(pair)
	}
}

// mergePairs leaves a chain with one pair for each neighbour that it could still join.
func (s *callSorter) mergePairs(name int) {
	s.grown = s.grown[:0]
	kept := s.neighbours[name][:0]
	room := maxChainFunctions - s.chain[name].length
	for _, n := range s.neighbours[name] {
		other := s.chainOf[n.function]
		if other == name || s.chain[other].length > room {
			continue
		}
		if s.slot[other] == 0 {
			kept = append(kept, neighbour{int32(other), n.pair})
			s.slot[other] = int32(len(kept))
			continue
		}
		earlier := &kept[s.slot[other]-1]
		survivor, p := &s.pairs[earlier.pair], &s.pairs[n.pair]
		switch {
		case p.closed:
		case survivor.closed:
			earlier.pair = n.pair
		default:
			s.sites[survivor.last].next = p.first
			survivor.last = p.last
			p.closed = true
			s.grown = append(s.grown, earlier.pair)
		}
	}
	for _, n := range kept {
		s.slot[n.function] = 0
	}
	s.neighbours[name] = kept
}
