package layout

import "math"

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
		top := s.queue.pop()
		p := &s.pairs[top.pair]
		switch {
		case p.closed || top.version != p.version:
		case int(p.length) != s.chain[p.x].length+s.chain[p.y].length:
			s.enqueue(top.pair)
		default:
			s.merge(p)
		}
	}
	order := make([]int, 0, len(g.Functions))
	for _, name := range s.byDensity() {
		order = s.appendItems(order, name)
	}
	return order
}

type callSorter struct {
	*chains
	sites      []callSite
	pairs      []chainPair
	pairsOf    [][]int32 // for each chain; may hold closed pairs
	pairIndex  map[[2]int32]int32
	queue      pairQueue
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
	x, y        int32
	first, last int32 // of its call sites
	version     int32 // of its newest entry in the queue
	length      int32 // of both chains when that entry was made; chains only grow, so this shows a change
	yFirst      bool  // the better of the two ways to join
	closed      bool  // joined, too long to join, or taken over by another pair
}

func pairKey(x, y int32) [2]int32 { return [2]int32{min(x, y), max(x, y)} }

func newCallSorter(g *CallGraph) *callSorter {
	n := len(g.Functions)
	size, count := make([]int, n), make([]float64, n)
	for i, f := range g.Functions {
		size[i], count[i] = max(f.Size, 1), float64(f.Count)
	}
	s := &callSorter{
		sites:     make([]callSite, 0, len(g.Calls)),
		pairs:     make([]chainPair, 0, len(g.Calls)),
		pairsOf:   make([][]int32, n),
		pairIndex: make(map[[2]int32]int32, len(g.Calls)),
		queue:     make(pairQueue, 0, len(g.Calls)),
	}
	for _, c := range g.Calls {
		if c.Count == 0 || c.From == c.To {
			continue
		}
		site := callSite{int32(c.From), int32(c.To), endOfChain, min(c.Offset, size[c.From]), float64(c.Count)}
		// Both ends ran at least as often as the call, whatever the samples missed.
		count[c.From], count[c.To] = max(count[c.From], site.count), max(count[c.To], site.count)
		s.addSite(site)
	}
	s.chains = newChains(size, count)
	totalSize := 0
	for i := range n {
		totalSize += size[i]
		s.totalCount += count[i]
	}
	s.farScore = callScore(totalSize)
	for p := range s.pairs {
		s.enqueue(int32(p))
	}
	return s
}

func (s *callSorter) addSite(site callSite) {
	i, key := int32(len(s.sites)), pairKey(site.from, site.to)
	s.sites = append(s.sites, site)
	if p, ok := s.pairIndex[key]; ok {
		s.sites[s.pairs[p].last].next, s.pairs[p].last = i, i
		return
	}
	p := int32(len(s.pairs))
	s.pairs = append(s.pairs, chainPair{x: site.from, y: site.to, first: i, last: i})
	s.pairIndex[key] = p
	s.pairsOf[site.from] = append(s.pairsOf[site.from], p)
	s.pairsOf[site.to] = append(s.pairsOf[site.to], p)
}

// callScore is the worth of one call over a distance: distance^-0.25.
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
	x, y := &s.chain[p.x], &s.chain[p.y]
	if x.length+y.length > maxChainFunctions {
		p.closed = true
		return
	}
	var xFirst, yFirst float64
	for i := p.first; i != endOfChain; i = s.sites[i].next {
		site := &s.sites[i]
		gap := s.start(int(site.to)) - s.start(int(site.from)) - site.offset
		if s.chainOf[site.from] != int(p.x) {
			gap = -gap
		}
		xFirst += float64(site.count * (callScore(gap+x.size) - s.farScore))
		yFirst += float64(site.count * (callScore(gap-y.size) - s.farScore))
	}
	saved := s.misses(x.count, x.size) + s.misses(y.count, y.size) - s.misses(x.count+y.count, x.size+y.size)
	gain := (max(xFirst, yFirst) + missWeight*saved) / float64(min(x.size, y.size))

	p.yFirst = yFirst > xFirst || yFirst == xFirst && y.lowest < x.lowest
	p.length = int32(x.length + y.length)
	p.version++
	if gain > minMergeGain {
		s.queue.push(queuedPair{gain, pair, p.version})
	}
}

// merge joins a pair, and hands the other pairs of the chain that loses its name to the result.
func (s *callSorter) merge(joined *chainPair) {
	joined.closed = true
	x, y := joined.x, joined.y
	if joined.yFirst {
		x, y = y, x
	}
	kept := int32(s.join(int(x), int(y)))
	gone := x + y - kept
	for _, pair := range s.pairsOf[gone] {
		p := &s.pairs[pair]
		if p.closed {
			continue
		}
		other := p.x + p.y - gone
		if s.chain[kept].length+s.chain[other].length > maxChainFunctions {
			p.closed = true
			continue
		}
		// Keys with the lost name stay in the index, where nothing asks for them again.
		key := pairKey(kept, other)
		if heir, ok := s.pairIndex[key]; ok {
			h := &s.pairs[heir]
			s.sites[h.last].next, h.last = p.first, p.last
			p.closed = true
			s.enqueue(heir)
			continue
		}
		p.x, p.y = kept, other
		s.pairIndex[key] = pair
		s.pairsOf[kept] = append(s.pairsOf[kept], pair)
	}
	s.pairsOf[gone] = nil
}
