package lift

import (
	"math"

	"github.com/temper-opt/temper/internal/isa"
)

// A dispatch needs no guard if the original's own instructions keep its index within the table, by a mask or by a
// bounds check. The proof goes backwards from the load, along every way through the graph.

// maxIndexDistance bounds the instructions between a load and what limits its index.
const maxIndexDistance = 64

// indexTrace says that before an instruction, the index is the low bits of a register.
type indexTrace struct {
	before int32
	reg    isa.Reg
	bits   uint8
	// A check of fewer bits than that keeps the index at most checkedMax, if it turns out to have no more bits.
	checkedBits uint8
	checkedMax  uint64
}

// maxGiven returns the largest index, if the register is known to be at most limit.
func (t indexTrace) maxGiven(limit uint64) uint64 {
	limit = min(limit, isa.MaxOfBits(t.bits))
	if t.checkedBits != 0 && limit <= isa.MaxOfBits(t.checkedBits) {
		return min(limit, t.checkedMax)
	}
	return limit
}

// wayIn is a link into a block.
type wayIn struct {
	from int32
	kind EdgeKind
}

// indexSearch proves that an index is below a number of entries.
type indexSearch struct {
	*builder
	entries uint64
	seen    map[indexTrace]bool
	next    []indexTrace
}

// listWaysIn lists for each block the links into it from reached blocks, and from outside.
func (b *builder) listWaysIn() {
	b.waysIn = make([][]wayIn, len(b.blocks))
	for _, entry := range b.entries {
		to := b.instrs[entry].block
		b.waysIn[to] = append(b.waysIn[to], wayIn{Outside, Enter})
	}
	for _, from := range b.reached {
		for _, l := range b.out(&b.blocks[from]) {
			if l.to != Outside {
				b.waysIn[l.to] = append(b.waysIn[l.to], wayIn{from, l.kind})
			}
		}
	}
}

// indexIsBelow reports whether a dispatch's index is below a number on every way to its load.
func (b *builder) indexIsBelow(d *dispatch, entries int) bool {
	s := indexSearch{builder: b, entries: uint64(entries), seen: map[indexTrace]bool{}}
	s.follow(indexTrace{before: d.load, reg: d.Load.Mem.Index, bits: d.Load.Mem.Extension.Bits()})
	for range maxIndexDistance {
		traces := s.next
		s.next = nil
		for _, t := range traces {
			if !s.stepBack(t) {
				return false
			}
		}
	}
	return len(s.next) == 0
}

// follow queues a trace that is not settled yet. It reports false for one that is, with too large an index.
func (s *indexSearch) follow(t indexTrace) bool {
	if suffices := s.suffices(t, math.MaxUint64); suffices || t.bits <= t.checkedBits {
		return suffices
	}
	if !s.seen[t] {
		s.seen[t] = true
		s.next = append(s.next, t)
	}
	return true
}

func (s *indexSearch) suffices(t indexTrace, limit uint64) bool { return t.maxGiven(limit) < s.entries }

// stepBack passes the instructions that lead to a trace, and reports false if one allows too large an index.
func (s *indexSearch) stepBack(t indexTrace) bool {
	block := s.instrs[t.before].block
	if t.before > s.blocks[block].first {
		return s.passBack(t, t.before-1)
	}
	for _, way := range s.waysIn[block] {
		if way.kind != Fall && way.kind != Taken || !s.passBackOver(t, way) {
			return false
		}
	}
	return true
}

// passBackOver takes a trace to the block that a link comes from, which may end with the bounds check.
func (s *indexSearch) passBackOver(t indexTrace, way wayIn) bool {
	from := &s.blocks[way.from]
	check := s.checkOn(from, way.kind == Taken)
	switch {
	case check.Kind != isa.Tests || check.Reg != t.reg:
	case check.Bits >= t.bits:
		return s.suffices(t, check.Value)
	case t.checkedBits == 0:
		t.checkedBits, t.checkedMax = check.Bits, check.Value
	}
	return s.passBack(t, from.end-1)
}

// checkOn returns the comparison shortly before a block's last branch, with the largest value that takes one way out.
func (b *builder) checkOn(bl *block, taken bool) isa.Limit {
	order := b.details[bl.end-1].OrderOn(taken)
	compare := bl.end - 2
	var changed isa.Regs
	for compare >= bl.first && b.mayFollowCompare(compare, bl.end-1) {
		changed |= b.details[compare].effects.Writes
		compare--
	}
	if order == isa.AnyOrder || compare < bl.first {
		return isa.Limit{}
	}
	check := b.details[compare].Limit()
	if changed.Has(check.Reg) {
		return isa.Limit{}
	}
	if order == isa.Less && check.Value > 0 {
		check.Value--
	}
	return check
}

func (b *builder) mayFollowCompare(i, branch int32) bool {
	return b.isDroppable(&b.instrs[i]) || branch-i <= b.Arch.Idioms.MostAfterCompare && b.details[i].Has(isa.KeepsFlags)
}

// passBack takes a trace from the end of instruction i to its start.
// It does not pass a call, in whose place the copy may have the callee's code, and which may return twice.
func (s *indexSearch) passBack(t indexTrace, i int32) bool {
	d := &s.details[i]
	if d.Flow != isa.Next && d.Flow != isa.Jump && d.Flow != isa.Branch {
		return false
	}
	t.before = i
	if !d.effects.Writes.Has(t.reg) {
		return s.follow(t)
	}
	switch limit := d.Limit(); {
	case limit.Reg != t.reg:
	case limit.Kind == isa.Caps:
		return s.suffices(t, limit.Value)
	case limit.Kind == isa.Extends:
		t.reg, t.bits = limit.From, min(t.bits, limit.Bits)
		return s.follow(t)
	}
	return false
}
