package verify

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/gotables"
)

// checkObservedAddresses shows that the original holds no address by which it could tell that a native function's pc
// has moved: one inside the function that no jump explains, the bound of a range, or an entry in an unknown table.
func (c *checker) checkObservedAddresses(context.Context) error {
	partners := c.findPartners()
	heldEnds := map[uint32]bool{}
	for ref := range c.allReferences {
		if ref.kind == branchRef {
			continue
		}
		if ref.kind != accessRef && ref.kind != wordRef && !heldEnds[ref.target] {
			if isEnd := c.checkBound(ref); isEnd {
				heldEnds[ref.target] = true
			}
		}
		if f := c.copiedNativeAt(uint64(ref.target)); f != nil && c.observes(ref, f, partners) {
			c.blameCopied(f, fmt.Sprintf("the original holds the address %#x in it, at %#x", ref.target, ref.by))
		}
	}
	for _, region := range c.before.UnknownRegions() {
		c.checkUnlisted(region)
	}
	return nil
}

// partners holds the pairs of functions of which one branches to the other. They may be parts of the same.
type partners struct {
	pairs map[[2]*function]bool // each both ways round
	// mayJump holds the functions with a partner that jumps indirectly, or is a cold part and so has more partners.
	mayJump map[*function]bool
}

func (c *checker) findPartners() partners {
	p := partners{map[[2]*function]bool{}, map[*function]bool{}}
	for ref := range c.allReferences {
		if ref.kind != branchRef {
			continue
		}
		from, to := c.oldFunctionAt(uint64(ref.by)), c.oldFunctionAt(uint64(ref.target))
		if from != nil && to != nil && from != to && from.pieces+to.pieces > 0 {
			p.pairs[[2]*function{from, to}], p.pairs[[2]*function{to, from}] = true, true
		}
	}
	for pair := range p.pairs {
		if f, partner := pair[0], pair[1]; !p.mayJump[f] && (partner.mayJump() || c.startsMidFrame(partner)) {
			p.mayJump[f] = true
		}
	}
	return p
}

func (f *function) mayJump() bool { return f.summary == nil || f.summary.jumpsIndirectly }

// observes reports whether a reference to an address in a function must be for something other than calls and jumps.
func (c *checker) observes(ref reference, f *function, partners partners) bool {
	target, by := uint64(ref.target), uint64(ref.by)
	if ref.kind == accessRef || target == f.start {
		return ref.kind == accessRef
	}
	previous, isInstruction := c.instructionBefore(f, target)
	if !isInstruction {
		return ref.kind == operandRef || ref.kind == pointerRef
	}
	holder := c.oldFunctionAt(by)
	isReturnAddress := previous.Flow.IsCall()
	switch {
	case ref.kind == operandRef && holder == f && c.tableLabels[target]:
		return false // a table counts from it
	case isReturnAddress && (ref.kind == pointerRef || holder == f) && c.isKeptCall(f, &previous):
		return false // the call still returns there
	case isReturnAddress && (ref.kind == operandRef || holder == f):
		return true
	case isReturnAddress && ref.kind == pointerRef && !c.mayBeEntry(by-8) && !c.mayBeEntry(by+8):
		return true // it stands in a record, and not in a table of labels
	case c.startsMidFrame(f):
		return false // a cold part, perhaps of a function that only reaches it by a table
	case ref.kind == operandRef && holder != f && !partners.pairs[[2]*function{f, holder}]:
		return true
	}
	return !f.mayJump() && !partners.mayJump[f]
}

// mayBeEntry reports whether a word is empty or points at code.
func (c *checker) mayBeEntry(slot uint64) bool {
	if target, ok := c.before.Pointer(slot); ok {
		return c.touchesCode(target)
	}
	data := c.before.From(slot)
	return len(data) >= 8 && binary.LittleEndian.Uint64(data) == 0
}

// checkBound shows that nothing is copied from a section whose end is held, as __stop_NAME and etext hold it.
// It reports whether the reference is to such an end.
func (c *checker) checkBound(ref reference) bool {
	end := uint64(ref.target)
	i := slices.IndexFunc(c.oldCode, func(s *elfimage.Section) bool { return s.Addr+s.Size == end })
	if i < 0 || c.oldGo != nil && end == c.oldGo.Pointer(gotables.EndText) {
		return false
	}
	start := c.oldCode[i].Addr
	if strings.Contains(c.oldCode[i].Name, ".") { // linkers give it no symbols of its own
		if c.before.SectionAt(end) != nil {
			return false // the start of what follows
		}
		if !slices.ContainsFunc(c.oldCode, func(s *elfimage.Section) bool { return s.Addr >= end }) {
			start = 0
		}
	}
	for i := range c.originals {
		if f := &c.originals[i]; f.pieces > 0 && f.start >= start && f.start < end {
			c.blameCopied(f, fmt.Sprintf("it lies in a range of code whose end the original holds, at %#x", ref.by))
		}
	}
	return true
}

// checkUnlisted shows that no word of a region leads to a copied function, as an address or as a distance.
func (c *checker) checkUnlisted(region elfimage.Region) {
	var targets []uint64
	for at := 0; at+4 <= len(region.Data); at += 4 {
		field := region.Data[at:]
		n := binary.LittleEndian.Uint32(field)
		targets = targets[:0]
		if !c.before.Movable() {
			targets = append(targets, uint64(n))
		}
		if region.Addr != 0 {
			here := region.Addr + uint64(at)
			targets = append(targets, here+uint64(int32(n)), region.Addr+uint64(int32(n)))
			for _, r := range c.before.RelocationsIn(here, here+1) {
				target, _ := c.before.Pointee(r)
				targets = append(targets, target)
			}
		} else if len(field) >= 8 {
			targets = append(targets, binary.LittleEndian.Uint64(field))
		}
		for _, target := range targets {
			if f := c.oldFunctionAt(target); f != nil && f.pieces > 0 && c.oldStarts(f).has(target) {
				c.blameCopied(f, "a section, segment or note of an unknown kind refers to it")
			}
		}
	}
}
