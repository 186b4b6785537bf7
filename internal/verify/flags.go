package verify

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
)

// What the paths from some place on may do before they replace the flags. A set of these is the flags' fate.
const (
	flagsRead   facts = 1 << iota // an instruction reads them
	flagsLost                     // a path cannot be followed
	flagsReturn                   // a path returns to a caller
	flagsLeave                    // a path leaves for an unknown callee
	flagsCross                    // a path enters a call after which the flags are read
)

// flagsLive reports whether the flags that the original has at addr may matter. owner is in the code that leads there.
func (c *checker) flagsLive(addr, owner uint64) bool {
	fate := c.traceFlags(addr)
	switch {
	case fate&(flagsRead|flagsLost) != 0, fate&flagsReturn != 0 && fate&flagsCross != 0:
		return true
	case fate&(flagsReturn|flagsLeave) == 0:
		return false
	}
	return c.anyReturnsFlags || len(c.returnsFlags) > 0 && c.returnsFlags[c.oldFunctionAt(owner)]
}

// pendingFlags is a place in the original, and the flags that have come there unchanged.
type pendingFlags struct {
	addr  uint64
	flags isa.Flags
	kind  placeKind
}

type placeKind uint8

const (
	atInstruction placeKind = iota
	atJumps                 // of the function that starts at the address, if they are indirect
	atTable
)

// traceFlags follows every path from addr, into callees too, for as long as some flag is unchanged.
// Nearly all end within a few steps. The others are remembered, since many may run together.
func (c *checker) traceFlags(addr uint64) (fate facts) {
	const few = 16
	var room [few + 2]pendingFlags
	var next [2]pendingFlags
	places := append(room[:0], pendingFlags{addr: addr, flags: isa.AllFlags})
	for i := 0; i < len(places) && fate&flagsRead == 0; i++ {
		if len(places) > few || places[i].kind != atInstruction {
			return c.flagFates.of(places[0])
		}
		found, successors := c.runFlags(places[i], next[:0])
		fate |= found
		for _, to := range successors {
			if !slices.Contains(places, to) {
				places = append(places, to)
			}
		}
	}
	return fate
}

// stepFlags returns what becomes of the flags at one place, and appends where those that are still pending go next.
func (c *checker) stepFlags(at pendingFlags, next []pendingFlags) (facts, []pendingFlags) {
	switch at.kind {
	case atJumps:
		return c.jumpFlags(c.oldFunctionAt(at.addr), at.flags, next)
	case atTable:
		if c.stopsAtLabelTables && len(c.labelTables[at.addr]) > 0 {
			return 0, next
		}
		for target := range c.cases(at.addr) {
			next = append(next, pendingFlags{addr: target, flags: at.flags})
		}
		return 0, next
	}
	return c.runFlags(at, next)
}

// runFlags goes straight on to the next transfer. It also stops at fixed boundaries, so that the paths from many places
// in one long block run together.
func (c *checker) runFlags(at pendingFlags, next []pendingFlags) (facts, []pendingFlags) {
	const boundary = 256 // bytes

	if !c.touchesCode(at.addr) { // as when a weak function is missing, and its calls lead to zero
		return flagsLeave, next
	}
	var in instruction
	onTo := func(addr uint64) pendingFlags { return pendingFlags{addr: addr, flags: at.flags} }
	for code := c.before.From(at.addr); ; code = code[in.Len:] {
		if !in.decode(c.arch, code, at.addr) {
			return flagsLost, next
		}
		effects := in.FlagEffects()
		if effects.Reads&at.flags != 0 {
			return flagsRead, next
		}
		at.flags &^= effects.Writes
		if at.flags == 0 || in.Flow == isa.Trap {
			return 0, next
		}
		if in.Flow != isa.Next && in.Flow != isa.System {
			break
		}
		if in.end()/boundary != in.addr/boundary && c.touchesCode(in.end()) {
			return 0, append(next, onTo(in.end()))
		}
		at.addr = in.end()
	}
	target, known := c.destination(&in)
	switch {
	case in.Flow == isa.Return:
		return flagsReturn, next
	case in.Flow == isa.Branch, in.Flow == isa.FixedBranch:
		return 0, append(next, onTo(target), onTo(in.end()))
	case in.Flow.Direct(), known && c.oldFunctionAt(target) != nil:
		if c.flagCalls[in.addr] {
			return flagsCross, append(next, onTo(target))
		}
		return 0, append(next, onTo(target))
	case in.Flow == isa.IndirectJump && !in.PCRelative() && !c.isLinkersJump(&in):
		f := c.oldFunctionAt(in.addr)
		if f == nil || f.summary == nil {
			return flagsLost, next
		}
		return 0, append(next, pendingFlags{f.start, at.flags, atJumps})
	}
	return flagsLeave, next
}

// isLinkersJump reports whether an indirect jump ends an entry of the PLT or a linker's veneer, and so is a call.
func (c *checker) isLinkersJump(jump *instruction) bool {
	return c.arch.VeneerScratch.Has(jump.Operation().Src) && c.oldFunctionAt(jump.addr) == nil
}

// jumpFlags appends the tables by which an indirect jump may go. With no table or label in its function, it is a call.
func (c *checker) jumpFlags(f *function, flags isa.Flags, next []pendingFlags) (facts, []pendingFlags) {
	labels := map[uint64]bool{} // from which the code may compute any distance, unless they are cases
	for _, ref := range f.summary.references {
		if label := uint64(ref.target); ref.kind == operandRef && label != f.start && f.contains(label) {
			labels[label] = true
		}
	}
	for _, table := range f.summary.labelTables {
		delete(labels, table.label)
	}
	if c.formsAddressesInSteps() && f.goFunc != nil && !f.goFunc.IsAssembly() {
		clear(labels) // they are return addresses, for the frame records around Duff's device
	}
	fate := flagsLeave
	for _, table := range f.summary.tables {
		next = append(next, pendingFlags{uint64(table), flags, atTable})
		for target := range c.cases(uint64(table)) {
			fate = 0
			delete(labels, target)
			if len(labels) == 0 {
				break
			}
		}
	}
	if len(labels) > 0 {
		fate |= flagsLost
	}
	return fate, next
}
