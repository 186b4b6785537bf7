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
	f, ok := c.forkAfter(first, end)
	if !ok || !c.starts.has(f.away) {
		return 0, violation(BadCounter, end, detail)
	}
	detour, ok := c.readDetour(first, countdown, f.away, t)
	end, err = c.passSteps(first, f.away, &detour, ok)
	if err != nil {
		return 0, err
	}
	if back, ok := c.insertedAfter(first, end, isa.Jump); !ok || back.target() != f.onward {
		return 0, violation(BadCounter, end, detail)
	}
	return f.onward, c.requireFree(first, t, countdown.Spent|detour.Spent)
}

// fork is the two ways on from an inserted branch.
type fork struct{ away, onward uint64 }

// forkAfter reads the branch at addr, which has the origin of first. One that would not reach skips a jump instead.
func (c *checker) forkAfter(first *newInstruction, addr uint64) (_ fork, ok bool) {
	branch, ok := c.insertedAfter(first, addr, isa.Branch)
	if !ok {
		return fork{}, false
	}
	if c.arch.HasShortConditions() && branch.target() == branch.end()+c.arch.PatchLen {
		if jump, ok := c.insertedAfter(first, branch.end(), isa.Jump); ok {
			return fork{away: jump.target(), onward: jump.end()}, true
		}
	}
	return fork{away: branch.target(), onward: branch.end()}, true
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
	ok = ok && in.Flow == flow && in.hasOriginOf(first) && in.depth == 0
	return in, ok && (flow != isa.Branch || c.rules.RunsAnywhere(in.bytes))
}

// selector is code that reads the line after the banks from its second word on, and then branches to another copy of
// the same code.
type selector struct {
	machine.Counter
	limit uint64
}

const choosesNoCopy = "it does not choose between two copies"

func (c *checker) readSelector(in *newInstruction) (s selector, ok bool) {
	if in.kind == origin.Inserted && in.depth == 0 {
		s.Counter, s.limit, ok = c.rules.ReadSelector(machine.Site{Inst: in.Inst, Addr: in.addr}, c.newFrom(in.addr))
	}
	return s, ok
}

// passSelector goes on where the branch is not taken. checkIfSelector follows the other way, once for all transfers.
func (c *checker) passSelector(in *newInstruction, s *selector, t *transfer) (uint64, error) {
	end, err := c.passSteps(in, in.addr, &s.Counter, true)
	if err != nil {
		return 0, err
	}
	branch, ok := c.insertedAfter(in, end, isa.Branch)
	namesLimit := c.bankLine() != 0 && s.limit == c.bankLine()+8
	usesGoStack := s.Steps[s.Count-1].Depth > 0 && c.isGoCode(in.old)
	if !ok || t.isSelected || !namesLimit || usesGoStack || !c.equivalent(in.old, t.old) {
		return 0, violation(BadCounter, in.addr, choosesNoCopy)
	}
	if err := c.requireDeadFlags(in, t); err != nil {
		return 0, err
	}
	return branch.end(), c.requireFree(in, t, s.Spent)
}

func (c *checker) checkIfSelector(in *newInstruction) error {
	s, ok := c.readSelector(in)
	if !ok {
		return nil
	}
	branch, ok := c.insertedAfter(in, in.addr+s.Len(), isa.Branch)
	if !ok {
		return violation(BadCounter, in.addr, choosesNoCopy)
	}
	t := transfer{kind: BadCounter, from: branch.addr, to: branch.target(), old: in.old, near: in.span}
	t.context, t.isSelected = in.context, true
	_, err := c.follow(t)
	return err
}
