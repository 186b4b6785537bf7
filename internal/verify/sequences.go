package verify

import (
	"context"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
)

// This file checks what goes wrong only because of the instructions that run before, or of where they stand.

// checkErrata shows that no copy has a sequence which some processor runs wrongly. Linkers keep programs free of those.
func (c *checker) checkErrata(context.Context) error {
	start, end := uint64(c.origins.Spans[0].New), uint64(c.origins.Spans[len(c.origins.Spans)-1].New)
	for addr := range c.rules.Errata(c.newCode[:end-start], start) {
		owner := c.ownerOfSpan(c.origins.Spans[c.spanIndex.find(addr, 0)])
		c.blame(violation(BadSequence, addr, "some processors run it wrongly at this address"), owner)
	}
	// Within a span, the neighbours are the original's. Go's compiler does not keep them apart either.
	for _, s := range c.origins.Spans[1:] {
		if s.Kind != origin.Copied || !c.formsAddressesInSteps() {
			continue
		}
		const detail = "some processors run it wrongly after the one before"
		addr := uint64(s.New)
		if c.rules.MustNotMeet(c.newFrom(addr-c.arch.MaxLen), c.newFrom(addr)) && !c.isGoCode(uint64(s.Old)) {
			c.blame(violation(BadSequence, addr, detail), c.ownerOfSpan(s))
		}
	}
	return nil
}

// checkExclusivePairs shows that nothing which was added touches memory between a load-exclusive and its store.
// The store could then fail for ever.
func (c *checker) checkExclusivePairs(ctx context.Context) error {
	return c.workers.Each(ctx, len(c.copies), func() func(int) error {
		return func(i int) error {
			f := &c.copies[i]
			start, end := uint64(f.spans[0].New), uint64(f.spans[len(f.spans)-1].New)
			for addr := start; addr < end; addr += c.arch.PCQuantum {
				addr += uint64(c.rules.NextExclusive(c.newFrom(addr)[:end-addr]))
				if addr < end && c.isDisturbed(addr) {
					c.blameCopy(violation(BadSequence, addr, "added code touches memory before its store"), f)
				}
			}
			return nil
		}
	})
}

// watch is a place in the output that a load-exclusive leads to.
type watch struct {
	addr        uint64
	isDisturbed bool // by added code on the way
}

// isDisturbed reports whether some path from a load-exclusive comes to a store-exclusive by way of an added access.
// A path that goes elsewhere, as after a failed comparison, may do anything.
func (c *checker) isDisturbed(load uint64) bool {
	seen := map[watch]bool{}
	for work := []watch{{addr: load}}; len(work) > 0; work = work[1:] {
		at := work[0]
		var in instruction
		if seen[at] || !in.decode(c.arch, c.after.From(at.addr), at.addr) {
			continue
		}
		seen[at] = true
		added, isNew := c.newAt(at.addr, 0)
		isAdded := isNew && (added.inserted() || replacesCall(added.kind))
		switch {
		case in.Has(isa.ClosesExclusive) && at.isDisturbed && touchesMemory(&in):
			return true
		case in.Has(isa.ClosesExclusive), in.Has(isa.OpensExclusive) && at != (watch{addr: load}):
			continue
		case in.Flow.IsCall() && !isAdded, in.Flow == isa.System:
			continue // the original cannot rely on its watch either
		}
		at.isDisturbed = at.isDisturbed || isAdded && (touchesMemory(&in) || in.Flow.IsCall())
		if in.Flow.IsDirectBranch() {
			work = append(work, watch{in.target(), at.isDisturbed})
		}
		if in.Flow.Continues() {
			work = append(work, watch{in.end(), at.isDisturbed})
		}
	}
	return false
}

func touchesMemory(in *instruction) bool {
	_, names := in.Memory()
	return names && !in.Has(isa.OnlyFormsAddress)
}
