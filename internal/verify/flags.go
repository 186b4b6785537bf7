package verify

import (
	"context"
	"slices"
	"sync"

	"github.com/temper-opt/temper/internal/parallel"
	"github.com/temper-opt/temper/internal/x86"
)

// flagPassing says where the original departs from the ABI, and passes a value in the flags over a call or a return.
type flagPassing struct {
	readers  map[uint64]bool    // the calls after which the flags are read
	givers   map[*function]bool // the functions that may return to those
	anywhere bool               // a call through a pointer does it, so any function may
}

// flagTrail is what the ways from some place on do before they replace the flags.
type flagTrail struct {
	read    bool
	lost    bool // one cannot be followed
	returns bool
	leaves  bool // for an unknown callee
	crosses bool // a call after which they are read
}

// flagsLive reports whether the flags that the original has at addr may matter. owner is in the code that leads there.
func (c *checker) flagsLive(addr, owner uint64) bool {
	t := c.traceFlags(addr)
	isGiver := c.anywhere || len(c.givers) > 0 && c.givers[c.oldFunctionAt(owner)]
	return t.read || t.lost || t.returns && t.crosses || (t.returns || t.leaves) && isGiver
}

// findFlagPassing looks at the code after each call, and at the start of each function that a pointer may lead to.
func (c *checker) findFlagPassing(ctx context.Context) error {
	var mutex sync.Mutex
	var readers []uint64
	err := parallel.Each(ctx, len(c.originals), func() func(int) error {
		return func(i int) error {
			if c.originals[i].uses == nil {
				return nil
			}
			for _, addr := range c.originals[i].uses.calls {
				if call, _ := c.oldAt(uint64(addr)); c.traceFlags(call.end()).read {
					mutex.Lock()
					readers = append(readers, call.addr)
					mutex.Unlock()
				}
			}
			return nil
		}
	})
	c.readers, c.givers = map[uint64]bool{}, map[*function]bool{}
	for _, addr := range readers {
		call, _ := c.oldAt(addr)
		callee, known := c.destination(&call)
		if known && !c.mayReturn(callee) {
			continue // what follows the call belongs to another path
		}
		c.readers[addr], c.anywhere = true, c.anywhere || !known
		c.markGiver(c.oldFunctionAt(callee))
	}
	for m := range c.allMentions {
		f := c.oldFunctionAt(uint64(m.target))
		if m.kind >= operand && f != nil && f.start == uint64(m.target) && f.fde != nil && c.traceFlags(f.start).read {
			c.anywhere = c.anywhere || !c.startsMidFrame(f)
		}
	}
	return err
}

// mayReturn reports whether the code at an entry, or any that it jumps to, has a way back to its caller.
func (c *checker) mayReturn(entry uint64) bool {
	reached := []*function{c.oldFunctionAt(entry)}
	for i := 0; i < len(reached); i++ {
		f := reached[i]
		if f == nil || f.uses == nil {
			return true
		}
		runsOn := true
		for in, ok := c.oldAt(f.start); ok && in.addr < f.end; in, ok = c.oldAt(in.end()) {
			isCall := in.Flow == x86.Call || in.Flow == x86.IndirectCall
			if in.Flow == x86.Return || in.Flow == x86.IndirectJump {
				return true
			}
			if in.Flow.Direct() && !isCall && !slices.Contains(reached, c.oldFunctionAt(in.target())) {
				reached = append(reached, c.oldFunctionAt(in.target()))
			}
			if !in.IsPadding() {
				runsOn = in.Flow.Continues() && !isCall
			}
		}
		if runsOn {
			return true
		}
	}
	return false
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
			if in.Flow > x86.Call || in.Flow == x86.Call && in.end() < f.end && c.returnsAtOnce(in.end()) {
				work = append(work, c.oldFunctionAt(in.target()))
			}
		}
	}
}

// returnsAtOnce reports whether the code runs straight to a return, and leaves some flag as it was.
func (c *checker) returnsAtOnce(addr uint64) bool {
	in, ok := c.oldAt(addr)
	for ok && in.Flow == x86.Next && in.FlagsWritten() != x86.AllFlags && !in.IsPadding() {
		in, ok = c.oldAt(in.end())
	}
	return ok && in.Flow == x86.Return
}

// pendingFlags is a place in the original, and the flags that have come there unchanged.
type pendingFlags struct {
	addr  uint64
	flags x86.Flags
}

// traceFlags follows every way from addr, into callees too, for as long as some flag is unchanged.
func (c *checker) traceFlags(addr uint64) (t flagTrail) {
	var seen map[pendingFlags]bool
	var room [8]pendingFlags
	work := append(room[:0], pendingFlags{addr, x86.AllFlags})
	for len(work) > 0 && !t.read {
		at := work[len(work)-1]
		work = work[:len(work)-1]
		for _, next := range c.stepFlags(&at, &t) {
			if seen == nil {
				seen = map[pendingFlags]bool{}
			}
			if on := (pendingFlags{next, at.flags}); !seen[on] {
				seen[on], work = true, append(work, on)
			}
		}
	}
	return t
}

// stepFlags goes straight on to the next transfer, and returns where the flags that are still pending go from there.
func (c *checker) stepFlags(at *pendingFlags, t *flagTrail) []uint64 {
	if !c.touchesCode(at.addr) { // as when a weak function is missing, and its calls lead to zero
		t.leaves = true
		return nil
	}
	var in instruction
	for code := c.before.From(at.addr); ; at.addr, code = in.end(), code[in.Len:] {
		if !in.decode(code, at.addr) {
			t.lost = true
			return nil
		}
		t.read = t.read || in.FlagsRead()&at.flags != 0
		at.flags &^= in.FlagsWritten()
		if at.flags == 0 || in.Flow == x86.Trap {
			return nil
		}
		if in.Flow != x86.Next && in.Flow != x86.System {
			break
		}
	}
	target, known := c.destination(&in)
	switch {
	case in.Flow == x86.Return:
		t.returns = true
	case in.Flow == x86.Branch, in.Flow == x86.FixedBranch:
		return []uint64{target, in.end()}
	case in.Flow.Direct(), known && c.oldFunctionAt(target) != nil:
		t.crosses = t.crosses || c.readers[in.addr]
		return []uint64{target}
	case in.Flow == x86.IndirectJump && !in.RIPRelative():
		return c.jumpTargets(c.oldFunctionAt(in.addr), t)
	default:
		t.leaves = true
	}
	return nil
}

// jumpTargets returns where an indirect jump may go within its function. With no table or label there, it is a call.
func (c *checker) jumpTargets(f *function, t *flagTrail) []uint64 {
	if f == nil || f.uses == nil {
		t.lost = true
		return nil
	}
	cases := c.cases(f)
	t.leaves = t.leaves || len(cases) == 0
	t.lost = t.lost || slices.ContainsFunc(f.uses.mentions, func(m mention) bool {
		label := uint64(m.target) // from which the code may reckon any distance
		return m.kind == operand && label != f.start && f.contains(label) && !slices.Contains(cases, label)
	})
	return cases
}
