package stale

import (
	"math/bits"
	"slices"

	"github.com/temper-opt/temper/internal/base/heap"
	"github.com/temper-opt/temper/internal/profile"
)

const unmatched = -2

// pairing matches the blocks of an old function with those of a new one, each at most once.
type pairing struct {
	old, now     *view
	newOf, oldOf []int32
	sketchy      bool
	queue        heap.Heap[proposal]
}

type proposal struct {
	score    float64
	old, now int32
}

func (a proposal) Before(b proposal) bool {
	return a.score > b.score || a.score == b.score && (a.old < b.old || a.old == b.old && a.now < b.now)
}

// A key sums up some traits of a block. It is zero for a block that lacks them.
type key func(b *block) uint64

func hashOf(values ...uint32) (hash uint64) {
	for _, v := range values {
		hash = mix(hash+1, uint64(v))
	}
	return hash | 1
}

func ifAny(trait uint32, hash uint64) uint64 { return hash * uint64(min(trait, 1)) }

func exactKey(b *block) uint64 { return hashOf(uint32(b.Exact), uint32(b.Opcodes), b.calls, b.marks) }
func looseKey(b *block) uint64 { return hashOf(uint32(b.Opcodes), b.Sketch, b.calls, b.marks) }

// anchorKeys are strong enough that a block is matched if it alone has its key in both functions. The strongest is first.
func anchorKeys(sketchy bool) []key {
	byCalls := func(b *block) uint64 { return ifAny(b.calls|b.marks, hashOf(b.calls, b.marks)) }
	if sketchy {
		return []key{func(b *block) uint64 { return ifAny(b.calls, hashOf(b.calls, b.instrs)) }, byCalls}
	}
	return []key{
		func(b *block) uint64 { return mix(exactKey(b), hashOf(b.around, b.Line)) },
		func(b *block) uint64 { return mix(looseKey(b), hashOf(b.around, b.Line)) },
		func(b *block) uint64 { return ifAny(b.instrs/4|b.calls|b.marks, exactKey(b)) },
		func(b *block) uint64 { return ifAny(b.Line, hashOf(b.Line, uint32(b.Opcodes), b.calls)) },
		func(b *block) uint64 { return ifAny(b.instrs/4|b.calls|b.marks, looseKey(b)) },
		byCalls,
	}
}

// pairBlocks anchors the blocks that are unmistakable, grows the match from those along the edges,
// and settles the look-alikes that remain by their positions.
func pairBlocks(old, now *view, sketchy bool) *pairing {
	p := &pairing{
		old: old, now: now, sketchy: sketchy,
		newOf: slices.Repeat([]int32{unmatched}, len(old.blocks)), oldOf: slices.Repeat([]int32{unmatched}, len(now.blocks)),
	}
	if !sketchy && sameCode(old.Function, now.Function) {
		for b := range old.blocks {
			p.newOf[b], p.oldOf[b] = int32(b), int32(b)
		}
		return p
	}
	p.join(0, 0)
	table := make([]holder, 1<<bits.Len(uint(len(old.blocks)*3/2))) // a power of two, and never full
	for _, k := range anchorKeys(sketchy) {
		p.anchor(k, table)
	}
	for a, b := range p.newOf {
		if b != unmatched {
			p.proposeAround(int32(a), b)
		}
	}
	p.grow()
	if !sketchy {
		for _, k := range []key{
			func(b *block) uint64 { return ifAny(b.Line, hashOf(b.Line, uint32(b.ways))) },
			func(b *block) uint64 { return ifAny(b.instrs/3|b.calls|b.marks, looseKey(b)) },
		} {
			p.byPosition(k)
		}
	}
	return p
}

// sameCode reports whether two functions differ at most in their addresses.
func sameCode(a, b *profile.Function) bool {
	return len(a.Calls) == len(b.Calls) &&
		slices.EqualFunc(a.Signature.Blocks, b.Signature.Blocks, func(x, y profile.Hashes) bool { return x.Exact == y.Exact && x.Opcodes == y.Opcodes }) &&
		slices.EqualFunc(a.Edges, b.Edges, func(x, y profile.Edge) bool { return x.From == y.From && x.To == y.To })
}

func (p *pairing) join(old, now int32) { p.newOf[old], p.oldOf[now] = now, old }

// anchor joins the free blocks that alone have their key in both functions. The table is open-addressed and is its
// caller's to reuse, since a map for each key and function would take longer than all the rest of the pairing.
func (p *pairing) anchor(k key, table []holder) {
	const several = -1
	clear(table)
	find := func(hash uint64) *holder {
		for i := hash >> 32; ; i++ {
			if h := &table[i&uint64(len(table)-1)]; h.hash == hash || h.hash == 0 {
				return h
			}
		}
	}
	for a, match := range p.newOf {
		if match != unmatched {
			continue
		}
		if hash := k(&p.old.blocks[a]); hash != 0 {
			if h := find(hash); h.hash == 0 {
				*h = holder{hash, int32(a), unmatched}
			} else {
				h.old = several
			}
		}
	}
	for b, match := range p.oldOf {
		if match != unmatched {
			continue
		}
		if h := find(k(&p.now.blocks[b])); h.now == unmatched {
			h.now = int32(b)
		} else {
			h.now = several
		}
	}
	for _, h := range table {
		if h.hash != 0 && h.old >= 0 && h.now >= 0 {
			p.join(h.old, h.now)
		}
	}
}

// A holder has the blocks with one key.
type holder struct {
	hash     uint64
	old, now int32
}

// proposeAround queues the pairs of free successors, and of free predecessors, of two matched blocks.
func (p *pairing) proposeAround(a, b int32) {
	const (
		reach  = 4 // how far apart two cases of a switch may be
		enough = 0.5
	)
	propose := func(olds, news []int32, end func(*profile.Edge) int32) {
		for i, oldEdge := range olds {
			x := end(&p.old.Edges[oldEdge])
			if x == profile.Outside || p.newOf[x] != unmatched {
				continue
			}
			middle := i * len(news) / len(olds)
			for j := max(middle-reach, 0); j < min(middle+reach+1, len(news)); j++ {
				if y := end(&p.now.Edges[news[j]]); y != profile.Outside && p.oldOf[y] == unmatched {
					score := likeness(&p.old.blocks[x], &p.now.blocks[y], p.sketchy) + p.support(x, y)
					score += p.agreement(oldEdge, news[j])
					if i == j {
						score += 0.05
					}
					if score >= enough {
						p.queue.Push(proposal{score, x, y})
					}
				}
			}
		}
	}
	propose(p.old.outOf(a), p.now.outOf(b), func(e *profile.Edge) int32 { return e.To })
	propose(p.old.into(a), p.now.into(b), func(e *profile.Edge) int32 { return e.From })
}

// agreement is positive for two edges that are taken on the same condition, and negative for opposite ones.
func (p *pairing) agreement(oldEdge, newEdge int32) float64 {
	a, b := p.old.Edges[oldEdge].From, p.now.Edges[newEdge].From
	oldSides, isBranch := p.old.sides(a)
	newSides, _ := p.now.sides(b)
	switch {
	case !isBranch || p.old.blocks[a].Cond>>1 != p.now.blocks[b].Cond>>1:
		return 0
	case (oldSides[0] == oldEdge) == (newSides[0] == newEdge):
		return 0.15
	}
	return -0.15
}

// support grows with the matched neighbours that two blocks have in common.
func (p *pairing) support(a, b int32) float64 {
	const few = 8
	shared := 0
	count := func(olds, news []int32, end func(*profile.Edge) int32) {
		for _, oldEdge := range olds[:min(len(olds), few)] {
			if x := end(&p.old.Edges[oldEdge]); x != profile.Outside && p.newOf[x] != unmatched &&
				slices.ContainsFunc(news[:min(len(news), few)], func(e int32) bool { return end(&p.now.Edges[e]) == p.newOf[x] }) {
				shared++
			}
		}
	}
	count(p.old.outOf(a), p.now.outOf(b), func(e *profile.Edge) int32 { return e.To })
	count(p.old.into(a), p.now.into(b), func(e *profile.Edge) int32 { return e.From })
	return 0.25 * float64(min(max(shared, 1), 3))
}

func (p *pairing) grow() {
	for len(p.queue) > 0 {
		if best := p.queue.Pop(); p.newOf[best.old] == unmatched && p.oldOf[best.now] == unmatched {
			p.join(best.old, best.now)
			p.proposeAround(best.old, best.now)
		}
	}
}

// byPosition gives each free old block the free new one with its key that is nearest to where the match before it points.
func (p *pairing) byPosition(k key) {
	holders := map[uint64][]int32{}
	for b := range p.now.blocks {
		if p.oldOf[b] != unmatched {
			continue
		}
		if hash := k(&p.now.blocks[b]); hash != 0 {
			holders[hash] = append(holders[hash], int32(b))
		}
	}
	expected := int32(0)
	for a := range p.old.blocks {
		if expected++; p.newOf[a] == unmatched {
			if b := p.nearestFree(holders[k(&p.old.blocks[a])], expected); b != unmatched {
				p.join(int32(a), b)
				p.proposeAround(int32(a), b)
				p.grow()
			}
		}
		if p.newOf[a] != unmatched {
			expected = p.newOf[a]
		}
	}
}

func (p *pairing) nearestFree(sorted []int32, to int32) int32 {
	const tries = 8
	at, _ := slices.BinarySearch(sorted, to)
	best := int32(unmatched)
	for _, b := range sorted[max(at-tries, 0):min(at+tries, len(sorted))] {
		if p.oldOf[b] == unmatched && (best == unmatched || max(b-to, to-b) < max(best-to, to-best)) {
			best = b
		}
	}
	return best
}
