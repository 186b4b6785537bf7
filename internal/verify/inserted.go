package verify

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// passInserted shows that the inserted code at in, whose first operation is op, leaves no trace in the program's state.
// It returns the end of that code.
func (c *checker) passInserted(in *newInstruction, op *isa.Operation, t *transfer) (uint64, error) {
	if op.Op == isa.Increment {
		return c.passIncrement(in, t)
	}
	if selector, ok := c.readSelector(in); ok {
		return c.passSelector(in, &selector, t)
	}
	if countdown, ok := c.rules.ReadCountdown(c.newFrom(in.addr), in.addr, c.isGoCode(in.old)); ok {
		return c.passCountdown(in, &countdown, t)
	}
	if c.rules.StartsCounter(*op, c.restOfSpan(in)) {
		return c.passCounter(in, t)
	}
	if t.restore != nil && c.rules.MayDispatch(in.bytes) && t.restore(in) {
		return in.end(), nil
	}
	return 0, violation(BadInstruction, in.addr, "it was inserted, and does more than it may")
}

// passIncrement checks a counter of one instruction, which may change the flags.
func (c *checker) passIncrement(in *newInstruction, t *transfer) (uint64, error) {
	if !in.PCRelative() || !c.inCounters(in.target(), 8) || in.depth != 0 {
		return 0, violation(BadCounter, in.addr, "it adds to something else")
	}
	return in.end(), c.requireDeadFlags(in, t)
}

func (c *checker) requireDeadFlags(in *newInstruction, t *transfer) error {
	if t.old != endlessLoop && c.flagsLive(t.old, c.origins.Spans[in.span].Described()) {
		return violation(BadCounter, in.addr, "it changes flags that are read later")
	}
	return nil
}

// passCounter checks a counter that keeps the flags.
func (c *checker) passCounter(first *newInstruction, t *transfer) (uint64, error) {
	counter, ok := c.rules.ReadCounter(c.newFrom(first.addr), first.addr, c.isGoCode(first.old))
	end, err := c.passSteps(first, first.addr, &counter, ok)
	if err != nil {
		return 0, err
	}
	return end, c.requireFree(first, t, counter.Spent)
}

// requireFree shows that inserted code may change some registers on the way of a transfer.
func (c *checker) requireFree(in *newInstruction, t *transfer, regs isa.Regs) error {
	for reg := range eachRegister(regs) {
		if !c.isFreeAt(in, t, reg) {
			return violation(BadCounter, in.addr, "it changes a register that is read later")
		}
	}
	return nil
}

// passSteps checks a counter or a sampler that has been read from start on, and returns its end. The origin map must
// give each instruction the origin of first, and the true depth of the stack, since the unwind tables are checked
// against that.
func (c *checker) passSteps(first *newInstruction, start uint64, read *machine.Counter, isWhole bool) (uint64, error) {
	const detail = "it does not keep the program's state"
	addr := start
	in := newInstruction{span: first.span}
	for _, step := range read.Steps[:read.Count] {
		if !c.starts.has(addr) {
			return 0, violation(BadCounter, addr, detail)
		}
		c.readClaim(&in, addr, in.span)
		if !in.hasOriginOf(first) || in.depth != step.Depth {
			return 0, violation(BadCounter, addr, detail)
		}
		addr += uint64(step.Len)
	}
	if !isWhole {
		return 0, violation(BadCounter, addr, detail)
	}
	if read.Size > 0 && !c.inCounters(read.Slot, read.Size) || read.Banks.Size > 0 && !c.inBanks(read.Banks) {
		return 0, violation(BadCounter, start, "it adds to something else")
	}
	return addr, nil
}

func (in *newInstruction) hasOriginOf(other *newInstruction) bool {
	return in.kind == other.kind && in.old == other.old
}

// bankLine returns the address of the last line of the counters, which only the start-up routine may write.
func (c *checker) bankLine() uint64 {
	const lineSize = 64
	if c.counters == nil || c.counters.Size < lineSize {
		return 0
	}
	return c.counters.Addr + c.counters.Size - lineSize
}

func (c *checker) inBanks(b machine.Banks) bool {
	isKnown := b.IsRelative || b.IsFromLine && b.Line == c.bankLine() || !b.IsFromLine && !c.after.Movable()
	return isKnown && c.inCounters(b.Line+uint64(b.Offset), b.Spread+b.Size)
}

func (c *checker) inCounters(addr, size uint64) bool {
	return addr < c.bankLine() && addr >= c.counters.Addr && size <= c.bankLine()-addr
}

// isGuard reports whether an instruction starts the bounds check of a dispatch: a comparison and a branch, right before
// what stands for the load from the table. checkDispatches proves the rest.
func (c *checker) isGuard(in *newInstruction) bool {
	if in.kind != origin.Inserted || in.Limit().Kind != isa.Tests {
		return false
	}
	branch, ok := c.newAt(in.end(), in.span)
	if !ok || branch.Flow != isa.Branch || branch.span != in.span {
		return false
	}
	load, ok := c.newAt(branch.end(), in.span)
	if !ok || load.kind != origin.Recoded || load.old != in.old || load.Flow.Direct() {
		return false
	}
	// Before anything but a dispatch, nothing would check where the branch goes.
	old, ok := c.oldAt(load.old)
	return ok && readsTable(old.Operation())
}

// countdownEnd returns where a counter goes on, if one that takes a detour starts at an instruction. The transfer that
// leads to it shows that the detour comes back there.
func (c *checker) countdownEnd(in *newInstruction) (end uint64, ok bool) {
	if !in.inserted() {
		return 0, false
	}
	countdown, ok := c.rules.ReadCountdown(c.newFrom(in.addr), in.addr, c.isGoCode(in.old))
	if !ok || countdown.IsForSampler {
		return 0, false
	}
	f, ok := c.forkAfter(in, in.addr+countdown.Len())
	return f.onward, ok
}
