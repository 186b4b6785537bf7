package verify

import (
	"math"

	"github.com/temper-opt/temper/internal/isa"
)

// maxEntries is the length of the longest table that is run through.
const maxEntries = 1 << 16

// indexHolder says that a dispatch's index is the low bits of a register, just before an instruction.
type indexHolder struct {
	registerAt
	bits uint8
	// The way on to the dispatch shows that the lowest testedBits, which are fewer, are at most testedMax.
	testedBits uint8
	testedMax  uint64
}

// boundSearch is a walk backwards along every path through the new code, to what limits an index.
type boundSearch struct {
	*paths
	seen  map[indexHolder]bool
	work  []indexHolder
	count uint64 // of the indexes that the paths so far allow, from zero up
}

// indexCount returns a number that the index of an operand is below on all the known paths to addr.
// It is zero if there are none.
func (p *paths) indexCount(addr uint64, mem isa.Memory) uint64 {
	const maxDistance = 2048 // instructions, counters included
	s := boundSearch{paths: p, seen: map[indexHolder]bool{}}
	s.visit(indexHolder{registerAt: registerAt{addr, mem.Index}, bits: mem.Extension.Bits()})
	for distance := 0; len(s.work) > 0 && s.count <= maxEntries; distance++ {
		holders := s.work
		s.work = nil
		for _, h := range holders {
			if distance < maxDistance {
				s.stepBack(h)
			} else {
				s.endPath(h, math.MaxUint64)
			}
		}
	}
	return s.count
}

func (s *boundSearch) visit(h indexHolder) {
	if !s.seen[h] {
		s.seen[h] = true
		s.work = append(s.work, h)
	}
}

// endPath notes that on one path, the holder's bits are at most largest.
func (s *boundSearch) endPath(h indexHolder, largest uint64) {
	largest = min(largest, isa.MaxOfBits(h.bits))
	if h.testedBits > 0 && largest>>h.testedBits == 0 {
		largest = min(largest, h.testedMax)
	}
	s.count = max(s.count, min(largest, maxEntries)+1)
}

// stepBack visits all that leads to a holder.
func (s *boundSearch) stepBack(h indexHolder) {
	isSettled := h.bits <= h.testedBits
	if isSettled || s.entered.has(h.addr) || len(s.padSources[h.addr])+len(s.tableSources[h.addr]) > 0 {
		s.endPath(h, math.MaxUint64)
		return
	}
	if in, ok := s.previous(h.addr); ok {
		s.passBack(h, &in, false)
	}
	for _, e := range s.edgesTo(h.addr) {
		if in, ok := s.newAt(uint64(e.from), 0); ok {
			s.passBack(h, &in, true)
		} else {
			s.endPath(h, math.MaxUint64)
		}
	}
}

// passBack goes from where an instruction leads, by its target or not, to its start.
func (s *boundSearch) passBack(h indexHolder, in *newInstruction, taken bool) {
	switch bits, largest, isTested := s.testedBy(in, taken, h.reg); {
	case isTested && bits >= h.bits:
		s.endPath(h, largest)
		return
	case isTested && h.testedBits == 0:
		h.testedBits, h.testedMax = bits, largest
	}
	h.addr = in.addr
	switch limit := in.Limit(); {
	case in.Flow != isa.Next && in.Flow != isa.Jump && in.Flow != isa.Branch, replacesCall(in.kind):
		s.endPath(h, math.MaxUint64)
	case in.inserted() && in.depth != 0 || !in.Effects().Writes.Has(h.reg): // a counter puts back what it borrows
		s.visit(h)
	case limit.Kind == isa.Extends && limit.Reg == h.reg:
		h.reg, h.bits = limit.From, min(h.bits, limit.Bits)
		s.visit(h)
	case limit.Kind == isa.Caps && limit.Reg == h.reg:
		s.endPath(h, limit.Value)
	default:
		s.endPath(h, math.MaxUint64)
	}
}

// testedBy returns how many of a register's bits one way out of a branch limits, and their largest value.
// What stands between the comparison and the branch must keep the flags and the register, and nothing else may lead
// there.
func (p *paths) testedBy(branch *newInstruction, taken bool, reg isa.Reg) (bits uint8, largest uint64, ok bool) {
	order := branch.OrderOn(taken)
	if order == isa.AnyOrder || branch.inserted() {
		return 0, 0, false
	}
	for addr := branch.addr; p.onlyFallsInto(addr); {
		in, ok := p.previous(addr)
		if !ok {
			break
		}
		isPassed := in.IsNop() || in.Has(isa.KeepsFlags) && !in.Effects().Writes.Has(reg)
		if !isPassed {
			limit := in.Limit()
			if order == isa.Less {
				limit.Value = max(limit.Value, 1) - 1
			}
			return limit.Bits, limit.Value, limit.Kind == isa.Tests && limit.Reg == reg
		}
		addr = in.addr
	}
	return 0, 0, false
}
