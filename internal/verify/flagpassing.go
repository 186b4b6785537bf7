package verify

import (
	"context"
	"slices"
	"sync"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// flagPassing says where the original departs from the ABI, and passes a value in the flags over a call or a return.
type flagPassing struct {
	flagCalls       map[uint64]bool    // the calls after which the flags are read
	returnsFlags    map[*function]bool // the functions that may return to those
	anyReturnsFlags bool               // a call through a pointer is one of them, so any function may

	flagFates *reachability[pendingFlags]
	// stopsAtLabelTables holds while the above are found. Only compilers write such tables, and they pass no flags from
	// a call through one. What follows a table would pass for more entries, and lead to any reader of the flags.
	stopsAtLabelTables bool
}

// findFlagPassing looks at the code after each call, and at the start of each function that a pointer may lead to.
func (c *checker) findFlagPassing(ctx context.Context) error {
	c.flagFates, c.stopsAtLabelTables = newReachability(c.stepFlags), true
	calls, err := c.callsBeforeFlagReads(ctx)
	if err != nil {
		return err
	}
	c.flagCalls, c.returnsFlags = map[uint64]bool{}, map[*function]bool{}
	returns := newReachability(c.stepToReturn)
	for _, addr := range calls {
		call, _ := c.oldAt(addr)
		callee, known := c.destination(&call)
		if known && returns.of(c.oldFunctionAt(callee)) == 0 {
			continue // what follows the call belongs to another path
		}
		c.flagCalls[addr] = true
		c.anyReturnsFlags = c.anyReturnsFlags || !known && !c.callsOtherModule(&call)
		c.markReturnsFlags(c.oldFunctionAt(callee))
	}
	c.flagFates = newReachability(c.stepFlags) // the earlier answers knew nothing of flagCalls
	for ref := range c.allReferences {
		if ref.kind < operandRef {
			continue
		}
		f := c.oldFunctionAt(uint64(ref.target))
		isEntry := f != nil && f.start == uint64(ref.target) && f.fde != nil
		if isEntry && c.traceFlags(f.start)&flagsRead != 0 && !c.startsMidFrame(f) {
			c.anyReturnsFlags = true
		}
	}
	if len(c.labelTables) > 0 {
		c.flagFates = newReachability(c.stepFlags)
	}
	c.stopsAtLabelTables = false
	return nil
}

// callsOtherModule reports whether a call goes through a GOT slot for a symbol that this file does not define.
func (c *checker) callsOtherModule(call *instruction) bool {
	if !call.PCRelative() || c.got == nil || !c.got.Contains(call.target()) {
		return false
	}
	relocations := c.before.RelocationsIn(call.target(), call.target()+1)
	isOwn := func(r elfimage.Relocation) bool {
		_, leadsHere := c.before.Pointee(r)
		return leadsHere
	}
	return len(relocations) > 0 && !slices.ContainsFunc(relocations, isOwn)
}

// callsBeforeFlagReads returns the calls after which the flags may be read before they are replaced.
func (c *checker) callsBeforeFlagReads(ctx context.Context) ([]uint64, error) {
	var mutex sync.Mutex
	var calls []uint64
	err := c.workers.Each(ctx, len(c.originals), func() func(int) error {
		return func(i int) error {
			if c.originals[i].summary == nil {
				return nil
			}
			for _, addr := range c.originals[i].summary.calls {
				call, _ := c.oldAt(uint64(addr))
				if c.traceFlags(call.end())&flagsRead != 0 {
					mutex.Lock()
					calls = append(calls, call.addr)
					mutex.Unlock()
				}
			}
			return nil
		}
	})
	return calls, err
}

// stepToReturn gives a fact to a function that may return by itself, and else appends those that it jumps to.
func (c *checker) stepToReturn(f *function, next []*function) (facts, []*function) {
	const mayReturn facts = 1
	if f == nil || f.summary == nil {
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

// markReturnsFlags also marks the functions whose flags the first hands on: those that it jumps to, or calls last.
func (c *checker) markReturnsFlags(first *function) {
	for work := []*function{first}; len(work) > 0; work = work[1:] {
		f := work[0]
		if f == nil || f.summary == nil || c.returnsFlags[f] {
			continue
		}
		c.returnsFlags[f] = true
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
	for ok && in.Flow == isa.Next && !in.IsPadding() && in.FlagEffects().Writes != isa.AllFlags {
		in, ok = c.oldAt(in.end())
	}
	return ok && in.Flow == isa.Return
}
