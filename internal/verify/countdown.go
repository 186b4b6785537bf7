package verify

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// This file checks the inserted code of a counting copy that has a branch.

// passCountdown checks a countdown, the branch after it, and the code to which that leads and which must jump back.
func (c *checker) passCountdown(first *newInstruction, countdown *machine.Countdown, t *transfer) (uint64, error) {
	const detail = "it does not come back from its detour"
	end, err := c.passSteps(first, first.addr, &countdown.Counter, true)
	if err != nil {
		return 0, err
	}
	if err := c.requireDeadFlags(first, t); err != nil {
		return 0, err
	}
	if countdown.Scratch != isa.NoReg && !c.isFreeAt(first, t, countdown.Scratch) {
		return 0, violation(BadCounter, first.addr, "it changes a register that is read later")
	}
	branch, ok := c.insertedAfter(first, end, isa.Branch)
	if !ok || !c.starts.has(branch.target()) {
		return 0, violation(BadCounter, end, detail)
	}
	detour, ok := c.readDetour(first, countdown, branch.target(), t)
	end, err = c.passSteps(first, branch.target(), &detour, ok)
	if err != nil {
		return 0, err
	}
	if back, ok := c.insertedAfter(first, end, isa.Jump); !ok || back.target() != branch.end() {
		return 0, violation(BadCounter, end, detail)
	}
	return branch.end(), nil
}

// readDetour reads a refill or a sampler. A sampler must stand right before the call whose operand it reads.
func (c *checker) readDetour(
	first *newInstruction, countdown *machine.Countdown, start uint64, t *transfer,
) (machine.Counter, bool) {
	code, inGo := c.newFrom(start), c.isGoCode(first.old)
	if !countdown.IsForSampler {
		return c.rules.ReadRefill(code, start, countdown, inGo)
	}
	site, ok := c.oldAt(first.old)
	if !ok || !c.equivalent(site.addr, t.old) {
		return machine.Counter{}, false
	}
	return c.rules.ReadSampler(code, start, machine.Site{Inst: site.Inst, Addr: site.addr}, inGo)
}

// insertedAfter returns the instruction at addr, if it has a flow, the origin of first and a depth of zero.
func (c *checker) insertedAfter(first *newInstruction, addr uint64, flow isa.Flow) (in newInstruction, ok bool) {
	ok = c.readNew(&in, addr, first.span)
	return in, ok && in.Flow == flow && in.hasOriginOf(first) && in.depth == 0
}

// A selector compares a register with the second word of the line after the banks, and branches to another copy
// of the same code.

func isSelector(in *newInstruction, op *isa.Operation) bool {
	return op.Op == isa.CompareMem && in.kind == origin.Inserted && in.PCRelative()
}

// passSelector goes on where the branch is not taken. checkIfSelector follows the other way, once for all transfers.
func (c *checker) passSelector(in *newInstruction, t *transfer) (uint64, error) {
	branch, ok := c.insertedAfter(in, in.end(), isa.Branch)
	namesLimit := c.bankLine() != 0 && in.target() == c.bankLine()+8
	if !ok || t.isSelected || !namesLimit || !c.equivalent(in.old, t.old) {
		return 0, violation(BadCounter, in.addr, "it does not choose between two copies")
	}
	return branch.end(), c.requireDeadFlags(in, t)
}

func (c *checker) checkIfSelector(in *newInstruction) error {
	if op := in.Operation(); !isSelector(in, &op) {
		return nil
	}
	branch, ok := c.insertedAfter(in, in.end(), isa.Branch)
	if !ok {
		return violation(BadCounter, in.addr, "it does not choose between two copies")
	}
	t := transfer{kind: BadCounter, from: branch.addr, to: branch.target(), old: in.old, near: in.span}
	t.context, t.isSelected = in.context, true
	_, err := c.follow(t)
	return err
}
