package verify

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
)

// passInserted shows that the inserted code at in, whose first operation is op, leaves no trace in the program's state.
// It returns the end of that code.
func (c *checker) passInserted(in *newInstruction, op *isa.Operation, t *transfer) (uint64, error) {
	if op.Op == isa.Increment {
		return c.passIncrement(in, t)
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
	if !in.PCRelative() || !c.isCounterSlot(in.target()) || in.depth != 0 {
		return 0, violation(BadCounter, in.addr, "it adds to something else")
	}
	if c.flagsLive(t.old, c.origins.Spans[in.span].Described()) {
		return 0, violation(BadCounter, in.addr, "it changes flags that are read later")
	}
	return in.end(), nil
}

// passCounter checks a counter that keeps the flags. The origin map must give each of its instructions the same origin,
// and the true depth of the stack, since the unwind tables are checked against that.
func (c *checker) passCounter(first *newInstruction) (uint64, error) {
	const detail = "it does not keep the program's state"
	counter, ok := c.rules.ReadCounter(c.newFrom(first.addr), first.addr, c.isGoCode(first.old))
	addr := first.addr
	var in newInstruction
	for _, step := range counter.Steps[:counter.Count] {
		if !c.starts.has(addr) {
			return 0, violation(BadCounter, addr, detail)
		}
		c.readClaim(&in, addr, first.span)
		if in.kind != first.kind || in.old != first.old || in.depth != step.Depth {
			return 0, violation(BadCounter, addr, detail)
		}
		addr += uint64(step.Len)
	}
	if !ok {
		return 0, violation(BadCounter, addr, detail)
	}
	if !c.isCounterSlot(counter.Slot) {
		return 0, violation(BadCounter, first.addr, "it adds to something else")
	}
	return addr, nil
}

func (c *checker) isCounterSlot(addr uint64) bool {
	return c.counters != nil && c.counters.Contains(addr) && c.counters.Contains(addr+7)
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
