package layout

import (
	"cmp"
	"slices"
)

// chains holds items, which are blocks or functions, in sequences that can be joined end to end. A chain is named
// by one of its items.
type chains struct {
	chainOf []int
	next    []int // the following item in the chain, or endOfChain
	offset  []int // of each item, counted from a point that the chain's origin refers to
	chain   []chain
}

const endOfChain = -1

type chain struct {
	first, last int
	length      int // in items
	origin      int // the offset of the first item
	size        int // in bytes
	count       float64
	lowest      int // the least item, which breaks ties
}

// newChains puts each item in a chain of its own.
func newChains(size []int, count []float64) *chains {
	n := len(size)
	c := &chains{
		chainOf: identity(n),
		next:    slices.Repeat([]int{endOfChain}, n),
		offset:  make([]int, n),
		chain:   make([]chain, n),
	}
	for i := range n {
		c.chain[i] = chain{first: i, last: i, length: 1, size: size[i], count: count[i], lowest: i}
	}
	return c
}

// start returns the distance of an item from the start of its chain.
func (c *chains) start(item int) int { return c.offset[item] - c.chain[c.chainOf[item]].origin }

// join puts chain y after chain x, and returns the name of the result, which is x or y. Only the items of the
// shorter chain are touched, so all joins together take O(n log n).
func (c *chains) join(x, y int) int {
	front, back := c.chain[x], c.chain[y]
	kept, renamed := x, back
	origin := front.origin
	shift := front.origin + front.size - back.origin
	if front.length < back.length {
		kept, renamed = y, front
		origin = back.origin - front.size
		shift = -shift
	}
	for i := renamed.first; i != endOfChain; i = c.next[i] {
		c.chainOf[i] = kept
		c.offset[i] += shift
	}
	c.next[front.last] = back.first
	c.chain[kept] = chain{
		first: front.first, last: back.last, length: front.length + back.length, origin: origin,
		size: front.size + back.size, count: front.count + back.count, lowest: min(front.lowest, back.lowest),
	}
	return kept
}

// joinEnds makes one item follow another, if they are the first and the last of two chains.
func (c *chains) joinEnds(last, first int) {
	if x, y := c.chainOf[last], c.chainOf[first]; x != y && c.chain[x].last == last && c.chain[y].first == first {
		c.join(x, y)
	}
}

func (c *chain) density() float64 { return c.count / float64(max(c.size, 1)) }

// byDensity returns the names of the chains by falling count per byte.
func (c *chains) byDensity() []int {
	var names []int
	for i, name := range c.chainOf {
		if i == name {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b int) int {
		x, y := &c.chain[a], &c.chain[b]
		return cmp.Or(cmp.Compare(y.density(), x.density()), cmp.Compare(x.lowest, y.lowest))
	})
	return names
}

// items returns those of the named chains, one chain after another.
func (c *chains) items(names []int) []int {
	order := make([]int, 0, len(c.chain))
	for _, name := range names {
		for i := c.chain[name].first; i != endOfChain; i = c.next[i] {
			order = append(order, i)
		}
	}
	return order
}
