package verify

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
)

// skipJumps returns the first instruction from an old address on that is neither a jump nor padding.
func (c *checker) skipJumps(addr uint64) uint64 {
	for range shortChain {
		next, skipped := c.skipOneJump(addr)
		if !skipped {
			return addr
		}
		addr = next
	}
	return c.oldChains.of(addr, func(addr uint64) (next, end uint64, last bool) {
		next, skipped := c.skipOneJump(addr)
		return next, addr, !skipped
	})
}

// skipOneJump returns where an old instruction leads, if it is only padding or a jump.
func (c *checker) skipOneJump(addr uint64) (next uint64, skipped bool) {
	var in instruction
	code := c.before.From(addr)
	if c.plain.Of(code) > 0 || !in.decode(c.arch, code, addr) {
		return 0, false
	}
	switch {
	case in.IsNop():
		return in.end(), true
	case in.Flow == isa.Jump, in.Flow == isa.IndirectJump:
		return c.destination(&in)
	}
	return 0, false
}

// equivalent reports whether two old addresses lead to the same work. Mostly they are equal, and nothing is decoded.
func (c *checker) equivalent(a, b uint64) bool { return a == b || c.skipJumps(a) == c.skipJumps(b) }

// skipMarker is skipJumps, and also passes branch markers. A function that only jumps to another adds one of each.
func (c *checker) skipMarker(addr uint64) uint64 {
	addr = c.skipJumps(addr)
	for range shortChain {
		in, ok := c.oldAt(addr)
		if !ok || !in.IsBranchMarker() {
			break
		}
		addr = c.skipJumps(in.end())
	}
	return addr
}

// leadsToSameWork reports whether an old address is equivalent to where the original's transfer goes.
func (c *checker) leadsToSameWork(addr uint64, t *transfer) bool {
	return c.equivalent(addr, t.old) || t.mayOmitMarker && c.skipMarker(addr) == c.skipMarker(t.old)
}

// transfer is a transfer of control in the output that must do what one in the original does.
type transfer struct {
	kind    Kind             // what is wrong if it does not
	from    uint64           // the address to blame
	source  uint64           // the old branch that it stands for, which inserted code may give as its origin
	to      uint64           // in the output
	old     uint64           // in the original
	near    int32            // a guess at the span of to
	context origin.ContextID // that of the frame in which it runs
	// mayOmitMarker says that it is direct, and part of an inlined or promoted call.
	mayOmitMarker bool
	// isSelected says that it starts at a selector's branch, and so must pass no other.
	isSelected bool
	// isIndirect says that the processor may want a branch marker where it lands.
	isIndirect bool
	// restore is given each inserted instruction that may set a register, and reports whether it may.
	// It is nil where none may.
	restore func(*newInstruction) bool
}

func (t *transfer) wrong(detail string) error { return violation(t.kind, t.from, detail) }

// follow shows that a transfer leads to the same work in both files, and returns where it arrives in the output.
func (c *checker) follow(t transfer) (arrival uint64, err error) {
	if t.isIndirect && !c.admitsAsMuch(t.to, t.old) {
		return 0, t.wrong("it leads to no branch marker that admits it")
	}
	addr := t.to
	for range shortChain {
		next, arrived, err := c.advance(addr, &t)
		if err != nil || arrived {
			return next, err
		}
		addr = next
	}
	return c.followLongChain(addr, &t)
}

// chainLink is a place in a long chain of new jumps, and the old work that the chain must lead to.
type chainLink struct {
	addr, work    uint64
	context       origin.ContextID
	mayOmitMarker bool
}

// followLongChain follows the rest of a transfer, which has left behind the code that was inserted for its own branch.
func (c *checker) followLongChain(addr uint64, t *transfer) (arrival uint64, err error) {
	const mismatch = endlessLoop - 1
	work := c.skipJumps(t.old)
	first := chainLink{addr, work, t.context, t.mayOmitMarker}
	arrival = c.newChains.of(first, func(link chainLink) (chainLink, uint64, bool) {
		rest := transfer{old: work, context: link.context, mayOmitMarker: link.mayOmitMarker}
		next, arrived, err := c.advance(link.addr, &rest)
		if err != nil {
			return link, mismatch, true
		}
		return chainLink{next, work, rest.context, link.mayOmitMarker}, next, arrived
	})
	switch {
	case arrival == mismatch:
		return 0, t.wrong("it leads to a long chain of jumps that goes wrong")
	case arrival == endlessLoop && work != endlessLoop:
		return 0, t.wrong("it leads to an endless loop")
	}
	return arrival, nil
}

// isSharedRelay reports whether the instruction at addr, of which claim has the map's word, is a jump that was inserted
// for another branch which has the same way to go. A signal there finds the original at that branch.
func (c *checker) isSharedRelay(claim *newInstruction, addr uint64, t *transfer) bool {
	var jump instruction
	if claim.kind != origin.Inserted || !jump.decode(c.arch, c.newFrom(addr), addr) || jump.Flow != isa.Jump {
		return false
	}
	branch, ok := c.oldAt(claim.old)
	goesAlike := func(way uint64) bool {
		// All the returns of an inlined callee lead to the same place.
		return c.leadsToSameWork(way, t) || t.context != origin.NoContext && c.returnsAt(way) && c.returnsAt(t.old)
	}
	return ok && branch.Flow == isa.Branch && (goesAlike(branch.target()) || goesAlike(branch.end()))
}

// returnsAt reports whether the first work from an old address on is a plain return.
func (c *checker) returnsAt(addr uint64) bool {
	in, ok := c.oldAt(c.skipMarker(addr))
	return ok && in.Has(isa.PlainReturn)
}

const leadsToOtherCopy = "it leads to the copy of another instruction"

// advance passes the jump, padding or inserted code at addr, or finds that the transfer has arrived there.
func (c *checker) advance(addr uint64, t *transfer) (next uint64, arrived bool, err error) {
	if addr < c.oldEnd {
		if c.insidePatch(addr) || !c.leadsToSameWork(addr, t) {
			return 0, false, t.wrong("it leads to the wrong place in the original")
		}
		return addr, true, nil
	}
	if !c.starts.has(addr) {
		return 0, false, t.wrong("it leads to no instruction")
	}
	var in newInstruction
	c.readClaim(&in, addr, t.near)
	if endsInlinedCall(in.kind) {
		in.addr = addr
		return addr, true, c.arriveAtEnding(&in, t)
	}
	if in.context == origin.NoContext && t.context != origin.NoContext {
		c.entered.add(addr) // by a plain way out, which checkInlinedFrames judges
		t.context, t.source = origin.NoContext, 0
	}
	if in.context != t.context {
		return 0, false, t.wrong("it leads into another frame's inlined code")
	}
	insertedForSource := in.inserted() && in.old == t.source
	if !insertedForSource && !c.leadsToSameWork(in.old, t) && !c.isSharedRelay(&in, addr, t) {
		return 0, false, t.wrong(leadsToOtherCopy)
	}
	t.near = in.span
	code := c.newFrom(addr)
	if in.kind == origin.Copied && c.plain.Of(code) > 0 {
		return addr, true, nil // it is no jump and no padding
	}
	in.decode(c.arch, code, addr) // findInstructions has seen that it does
	switch {
	case replacesCall(in.kind):
		return addr, true, c.arriveAtCall(&in, t)
	case in.depth != 0:
		return 0, false, t.wrong("it leads to code that expects another stack pointer")
	case in.kind == origin.InlinedCold, in.kind != origin.Copied && !in.inserted() && !c.startsSpan(&in):
		return 0, false, t.wrong("it leads inside what stands for one instruction")
	case in.kind == origin.Inlined:
		return addr, true, nil
	case in.Flow == isa.Jump:
		return in.target(), false, nil
	case in.IsNop(), in.inserted() && in.IsBranchMarker():
		return in.end(), false, nil
	case !in.inserted():
		return addr, true, nil
	}
	op := in.Operation()
	if _, checksBase := c.readBaseGuard(&in); !checksBase && !c.isGuard(&in) {
		next, err = c.passInserted(&in, &op, t)
		return next, false, err
	}
	if !c.equivalent(in.old, t.old) {
		return 0, false, t.wrong(leadsToOtherCopy)
	}
	return addr, true, nil
}
