package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
)

// checkLabels shows that the functions whose labels were re-aimed bear neither mark of an interpreter that depends on
// where its labels lie: a jump to a computed address, or a table of labels that end pieces of code.
func (c *checker) checkLabels(context.Context) error {
	if len(c.labels) == 0 {
		return nil
	}
	threaded := map[*function]bool{}
	for _, slot := range c.labels {
		label, _ := c.before.Pointer(slot)
		threaded[c.oldFunctionAt(label)] = true
	}
	resolved := map[uint64]bool{}
	for _, d := range c.newFlow.dispatches {
		resolved[d.jump] = true
	}
	loaded := map[registerAt]bool{}
	for _, jump := range slices.Sorted(slices.Values(c.newFlow.indirectJumps)) {
		old := c.originOf(jump)
		if threaded[c.oldFunctionAt(old)] && !resolved[jump] && !c.paths.jumpsToLoadedWord(jump, loaded) {
			c.blame(violation(BadPointer, jump, "its function's labels have moved, but it may compute its target"), old)
		}
	}
	checked := uint64(0) // the end of the last table
	for _, slot := range c.labels {
		if slot >= checked {
			checked = c.checkLabelTable(slot)
		}
	}
	return nil
}

// jumpsToLoadedWord reports whether a jump takes its target unchanged from memory, on every path.
// seen holds the places that earlier searches have passed.
func (p *paths) jumpsToLoadedWord(jump uint64, seen map[registerAt]bool) bool {
	in, _ := p.newAt(jump, 0)
	op := in.Operation()
	if op.Op != isa.JumpReg {
		return op.Op == isa.JumpMem
	}
	for work := []registerAt{{jump, op.Src}}; len(work) > 0; work = work[1:] {
		at := work[0]
		if seen[at] {
			continue
		}
		seen[at] = true
		if p.entered.has(at.addr) || len(p.tableSources[at.addr])+len(p.padSources[at.addr]) > 0 {
			return false
		}
		for _, e := range p.edgesTo(at.addr) {
			work = append(work, registerAt{uint64(e.from), at.reg})
		}
		before, runsOn := p.previous(at.addr)
		if !runsOn {
			continue
		}
		switch op := before.Operation(); {
		case endsInlinedCall(before.kind):
			if p.arch.CallerSaved.Has(at.reg) {
				return false
			}
			for _, opening := range p.calls[p.calleeContext(&before)].openings {
				work = append(work, registerAt{opening.addr, at.reg})
			}
		case before.inserted() || !before.Effects().Writes.Has(at.reg): // a counter puts back what it borrows
			work = append(work, registerAt{before.addr, at.reg})
		case op.Op == isa.Move:
			work = append(work, registerAt{before.addr, op.Src})
		case !before.LoadedWords().Has(at.reg):
			return false
		}
	}
	return true
}

// checkLabelTable shows that the original runs into few of the labels in the table around a slot. A program that joins
// copies of its handlers needs such a label at the end of each. It returns the table's end.
func (c *checker) checkLabelTable(slot uint64) (end uint64) {
	const fewerThanOneIn = 4
	isLabel := func(slot uint64) bool {
		label, _ := c.before.Pointer(slot)
		return c.copiedNativeAt(label) != nil
	}
	start := slot
	for !c.isReferenced(start) && isLabel(start-8) {
		start -= 8
	}
	isEnd := map[uint64]bool{}
	ends := 0
	for end = start; isLabel(end) && (end == start || !c.isReferenced(end)); end += 8 {
		label, _ := c.before.Pointer(end)
		if _, known := isEnd[label]; known {
			continue
		}
		isEnd[label] = c.isRunInto(label)
		if isEnd[label] {
			ends++
		}
	}
	if ends*fewerThanOneIn >= len(isEnd) {
		label, _ := c.before.Pointer(slot)
		detail := fmt.Sprintf("%d of the %d labels in its table may mark the ends of code", ends, len(isEnd))
		c.blame(violation(BadPointer, slot, detail), label)
	}
	return end
}

// isRunInto reports whether work of the original goes straight on to addr. A call may never return, and does not count.
func (c *checker) isRunInto(addr uint64) bool {
	f := c.oldFunctionAt(addr)
	in, ok := c.instructionBefore(f, addr)
	for ok && in.IsNop() {
		in, ok = c.instructionBefore(f, in.addr)
	}
	return ok && in.Flow.Continues() && !in.Flow.IsCall()
}

// isKeptCall reports whether a call in a threaded function runs only in the original, and returns to an address that
// pointers still hold.
func (c *checker) isKeptCall(f *function, call *instruction) bool {
	if len(c.labels) == 0 || !f.mayJump() && !c.startsMidFrame(f) || c.reaimedTo[call.end()] != 0 {
		return false
	}
	if c.copiedCode == nil {
		c.copiedCode = c.findCopiedCode()
	}
	return !c.copiedCode.has(call.addr)
}

// findCopiedCode returns the old addresses whose work some new instruction does.
func (c *checker) findCopiedCode() *addressSet {
	copied := newAddressSet(0, c.oldEnd)
	spans := c.origins.Spans
	for i, span := range spans[:len(spans)-1] {
		if span.Kind.IsWork() {
			copied.add(uint64(span.Old))
		}
		for at := uint32(1); span.Kind == origin.Copied && at < spans[i+1].New-span.New; at++ {
			copied.add(uint64(span.Old + at))
		}
	}
	return copied
}
