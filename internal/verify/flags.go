package verify

import (
	"context"
	"slices"
	"sync"

	"github.com/temper-opt/temper/internal/isa"
)

// flagPassing says where the original departs from the ABI, and passes a value in the flags over a call or a return.
type flagPassing struct {
	readers  map[uint64]bool    // the calls after which the flags are read
	givers   map[*function]bool // the functions that may return to those
	anywhere bool               // a call through a pointer does it, so any function may

	trails *closure[pendingFlags]
}

// What the ways from some place on may do before they replace the flags.
const (
	flagsRead   marks = 1 << iota
	flagsLost         // one cannot be followed
	flagsReturn       // to a caller
	flagsLeave        // for an unknown callee
	flagsCross        // a call after which they are read
)

// flagsLive reports whether the flags that the original has at addr may matter. owner is in the code that leads there.
func (c *checker) flagsLive(addr, owner uint64) bool {
	trail := c.traceFlags(addr)
	isGiver := c.anywhere || len(c.givers) > 0 && c.givers[c.oldFunctionAt(owner)]
	return trail&(flagsRead|flagsLost) != 0 || trail&flagsReturn != 0 && trail&flagsCross != 0 ||
		trail&(flagsReturn|flagsLeave) != 0 && isGiver
}

// findFlagPassing looks at the code after each call, and at the start of each function that a pointer may lead to.
func (c *checker) findFlagPassing(ctx context.Context) error {
	var mutex sync.Mutex
	var readers []uint64
	c.trails = newClosure(c.stepFlags)
	err := c.workers.Each(ctx, len(c.originals), func() func(int) error {
		return func(i int) error {
			if c.originals[i].uses == nil {
				return nil
			}
			for _, addr := range c.originals[i].uses.calls {
				if call, _ := c.oldAt(uint64(addr)); c.traceFlags(call.end())&flagsRead != 0 {
					mutex.Lock()
					readers = append(readers, call.addr)
					mutex.Unlock()
				}
			}
			return nil
		}
	})
	c.readers, c.givers = map[uint64]bool{}, map[*function]bool{}
	returns := newClosure(c.waysBack)
	for _, addr := range readers {
		call, _ := c.oldAt(addr)
		callee, known := c.destination(&call)
		if known && returns.of(c.oldFunctionAt(callee)) == 0 {
			continue // what follows the call belongs to another path
		}
		c.readers[addr], c.anywhere = true, c.anywhere || !known
		c.markGiver(c.oldFunctionAt(callee))
	}
	c.trails = newClosure(c.stepFlags) // the earlier trails knew no readers to cross
	for m := range c.allMentions {
		f := c.oldFunctionAt(uint64(m.target))
		isEntry := f != nil && f.start == uint64(m.target) && f.fde != nil
		if m.kind >= operand && isEntry && c.traceFlags(f.start)&flagsRead != 0 {
			c.anywhere = c.anywhere || !c.startsMidFrame(f)
		}
	}
	return err
}

// waysBack marks a function that has a way back to its caller, and else appends those that it jumps to.
func (c *checker) waysBack(f *function, next []*function) (marks, []*function) {
	const mayReturn marks = 1
	if f == nil || f.uses == nil {
		return mayReturn, nil
	}
	runsOn := true
	for in, ok := c.oldAt(f.start); ok && in.addr < f.end; in, ok = c.oldAt(in.end()) {
		isCall := in.Flow.IsCall()
		if in.Flow == isa.Return || in.Flow == isa.IndirectJump {
			return mayReturn, nil
		}
		if in.Flow.Direct() && !isCall && !f.contains(in.target()) {
			next = append(next, c.oldFunctionAt(in.target()))
		}
		if !in.IsPadding() {
			runsOn = in.Flow.Continues() && !isCall
		}
	}
	if runsOn {
		return mayReturn, nil
	}
	return 0, next
}

// markGiver also marks the functions whose flags a giver hands on: those that it jumps to, or calls last.
func (c *checker) markGiver(first *function) {
	for work := []*function{first}; len(work) > 0; work = work[1:] {
		f := work[0]
		if f == nil || f.uses == nil || c.givers[f] {
			continue
		}
		c.givers[f] = true
		for in, ok := c.oldAt(f.start); ok && in.addr < f.end; in, ok = c.oldAt(in.end()) {
			if in.Flow.IsDirectBranch() || in.Flow == isa.Call && in.end() < f.end && c.returnsAtOnce(in.end()) {
				work = append(work, c.oldFunctionAt(in.target()))
			}
		}
	}
}

// returnsAtOnce reports whether the code runs straight to a return, and leaves some flag as it was.
func (c *checker) returnsAtOnce(addr uint64) bool {
	in, ok := c.oldAt(addr)
	for ok && in.Flow == isa.Next && in.FlagEffects().Writes != isa.AllFlags && !in.IsPadding() {
		in, ok = c.oldAt(in.end())
	}
	return ok && in.Flow == isa.Return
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

// traceFlags follows every way from addr, into callees too, for as long as some flag is unchanged.
// Nearly all end within a few steps. The others are remembered, since many may run together.
func (c *checker) traceFlags(addr uint64) (trail marks) {
	const few = 16
	var room [few + 2]pendingFlags
	var next [2]pendingFlags
	places := append(room[:0], pendingFlags{addr: addr, flags: isa.AllFlags})
	for i := 0; i < len(places) && trail&flagsRead == 0; i++ {
		if len(places) > few || places[i].kind != atInstruction {
			return c.trails.of(places[0])
		}
		found, ways := c.runFlags(places[i], next[:0])
		trail |= found
		for _, to := range ways {
			if !slices.Contains(places, to) {
				places = append(places, to)
			}
		}
	}
	return trail
}

// stepFlags returns what becomes of the flags at one place, and appends where those that are still pending go next.
func (c *checker) stepFlags(at pendingFlags, next []pendingFlags) (marks, []pendingFlags) {
	switch at.kind {
	case atJumps:
		return c.jumpFlags(c.oldFunctionAt(at.addr), at.flags, next)
	case atTable:
		for target := range c.cases(at.addr) {
			next = append(next, pendingFlags{addr: target, flags: at.flags})
		}
		return 0, next
	}
	return c.runFlags(at, next)
}

// runFlags goes straight on to the next transfer. It also stops at fixed boundaries, so that the ways from many places
// in one long stretch run together.
func (c *checker) runFlags(at pendingFlags, next []pendingFlags) (marks, []pendingFlags) {
	const stretch = 256          // bytes
	if !c.touchesCode(at.addr) { // as when a weak function is missing, and its calls lead to zero
		return flagsLeave, next
	}
	var in instruction
	onTo := func(addr uint64) pendingFlags { return pendingFlags{addr: addr, flags: at.flags} }
	for code := c.before.From(at.addr); ; at.addr, code = in.end(), code[in.Len:] {
		if !in.decode(c.arch, code, at.addr) {
			return flagsLost, next
		}
		if in.FlagEffects().Reads&at.flags != 0 {
			return flagsRead, next
		}
		at.flags &^= in.FlagEffects().Writes
		if at.flags == 0 || in.Flow == isa.Trap {
			return 0, next
		}
		if in.Flow != isa.Next && in.Flow != isa.System {
			break
		}
		if in.end()/stretch != in.addr/stretch && c.touchesCode(in.end()) {
			return 0, append(next, onTo(in.end()))
		}
	}
	target, known := c.destination(&in)
	switch {
	case in.Flow == isa.Return:
		return flagsReturn, next
	case in.Flow == isa.Branch, in.Flow == isa.FixedBranch:
		return 0, append(next, onTo(target), onTo(in.end()))
	case in.Flow.Direct(), known && c.oldFunctionAt(target) != nil:
		if c.readers[in.addr] {
			return flagsCross, append(next, onTo(target))
		}
		return 0, append(next, onTo(target))
	case in.Flow == isa.IndirectJump && !in.PCRelative():
		f := c.oldFunctionAt(in.addr)
		if f == nil || f.uses == nil {
			return flagsLost, next
		}
		return 0, append(next, pendingFlags{f.start, at.flags, atJumps})
	}
	return flagsLeave, next
}

// jumpFlags appends the tables by which an indirect jump may go. With no table or label in its function, it is a call.
func (c *checker) jumpFlags(f *function, flags isa.Flags, next []pendingFlags) (marks, []pendingFlags) {
	labels := map[uint64]bool{} // from which the code may reckon any distance, unless they are cases
	for _, m := range f.uses.mentions {
		if label := uint64(m.target); m.kind == operand && label != f.start && f.contains(label) {
			labels[label] = true
		}
	}
	trail := flagsLeave
	for _, table := range f.uses.tables {
		next = append(next, pendingFlags{uint64(table), flags, atTable})
		for target := range c.cases(uint64(table)) {
			trail = 0
			delete(labels, target)
			if len(labels) == 0 {
				break
			}
		}
	}
	if len(labels) > 0 {
		trail |= flagsLost
	}
	return trail, next
}
