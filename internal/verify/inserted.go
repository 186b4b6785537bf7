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
	if c.rules.IsCountdown(in.bytes) {
		return c.passCountdown(in, t)
	}
	if c.rules.StartsCounter(*op) {
		return c.passCounter(in)
	}
	if v, isConstant := c.loadedConstant(in, op); isConstant && t.restore != nil && t.restore(op.Dst, v) {
		return in.end(), nil
	}
	return 0, violation(BadInstruction, in.addr, "it was inserted, and does more than it may")
}

// passIncrement checks a counter of one instruction, which may change the flags.
func (c *checker) passIncrement(in *newInstruction, t *transfer) (uint64, error) {
	if !in.PCRelative() || !c.inCounters(in.target(), 8) || in.depth != 0 {
		return 0, violation(BadCounter, in.addr, "it adds to something else")
	}
	if c.flagsLive(t.old, c.origins.Spans[in.span].Described()) {
		return 0, violation(BadCounter, in.addr, "it changes flags that are read later")
	}
	return in.end(), nil
}

// passCountdown checks a countdown, the branch after it, and the sampler to which that leads and which must jump back.
// They all stand right before the call whose target the sampler reads.
func (c *checker) passCountdown(countdown *newInstruction, t *transfer) (uint64, error) {
	const detail = "it does not come back from its sampler"
	branch, err := c.passIncrement(countdown, t)
	if err != nil {
		return 0, err
	}
	in, ok := c.newAt(branch, countdown.span)
	if !ok || in.Flow != isa.Branch || in.span != countdown.span || !c.starts.has(in.target()) {
		return 0, violation(BadCounter, branch, detail)
	}
	site, ok := c.oldAt(countdown.old)
	if !ok || !c.equivalent(site.addr, t.old) {
		return 0, violation(BadCounter, countdown.addr, "it stands before another instruction than its origin")
	}
	start, inGo := in.target(), c.isGoCode(site.addr)
	sampler, ok := c.rules.ReadSampler(c.newFrom(start), start, machine.Site{Inst: site.Inst, Addr: site.addr}, inGo)
	end, err := c.passSteps(countdown, start, &sampler, ok)
	if err != nil {
		return 0, err
	}
	back, ok := c.newAt(end, countdown.span)
	if !ok || back.Flow != isa.Jump || back.target() != in.end() || !back.hasOriginOf(countdown) || back.depth != 0 {
		return 0, violation(BadCounter, end, detail)
	}
	return in.end(), nil
}

// passCounter checks a counter that keeps the flags.
func (c *checker) passCounter(first *newInstruction) (uint64, error) {
	counter, ok := c.rules.ReadCounter(c.newFrom(first.addr), first.addr, c.isGoCode(first.old))
	return c.passSteps(first, first.addr, &counter, ok)
}

// passSteps checks a counter or a sampler that has been read from start on, and returns its end. The origin map must give
// each instruction the origin of first, and the true depth of the stack, since the unwind tables are checked against that.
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
	if !c.inCounters(read.Slot, read.Size) {
		return 0, violation(BadCounter, start, "it adds to something else")
	}
	return addr, nil
}

func (in *newInstruction) hasOriginOf(other *newInstruction) bool {
	return in.kind == other.kind && in.old == other.old
}

func (c *checker) inCounters(addr, size uint64) bool {
	return c.counters != nil && c.counters.Contains(addr) && c.counters.Contains(addr+size-1)
}

// isGuard reports whether an instruction, whose operation is op, starts the bounds check of a dispatch: a comparison
// and a branch, right before what stands for the load from the table. checkDispatches proves the rest.
func (c *checker) isGuard(in *newInstruction, op isa.Op) bool {
	if in.kind != origin.Inserted || op != isa.CompareImm {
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
	// A call or jump through a fixed slot is no dispatch, so nothing would check where the branch goes.
	return load.Flow == isa.Next || !load.PCRelative()
}
