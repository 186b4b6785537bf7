package verify

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/object/elfimage"
)

// state is the part of one file's state that a dispatch computes.
type state struct {
	regs   [isa.NoReg + 1]value // only the known ones mean anything
	known  isa.Regs
	target value
}

// get returns the value of a known register. Any other, and NoReg, gives zero.
func (s *state) get(r isa.Reg) value {
	if !s.known.Has(r) {
		return value{}
	}
	return s.regs[r]
}

func (s *state) set(r isa.Reg, v value) {
	s.regs[r] = v
	s.known |= r.Set()
}

func (s *state) knows(regs isa.Regs) bool { return regs&^s.known == 0 }

// states holds the state of both files. It is large, so one serves for all the indexes of a table.
type states struct{ old, now state }

// differences returns the registers that may hold other values in one file than in the other.
func (s *states) differences() isa.Regs {
	regs := s.old.known ^ s.now.known
	for r := range eachRegister(s.old.known & s.now.known) {
		if s.old.regs[r] != s.now.regs[r] {
			regs |= r.Set()
		}
	}
	return regs
}

// compute takes both files from the load to the jump with one index, and overwrites both with the result.
func (c *checker) compute(both *states, comp *computation, index uint64) bool {
	old, now := &both.old, &both.now
	old.known, now.known = 0, 0
	old.target, now.target = value{}, value{}
	old.set(comp.index, c.number(index))
	now.set(comp.index, c.number(index))
	ok := true
	for i := range comp.steps[:comp.length] {
		switch s := &comp.steps[i]; s.kind {
		case assume:
			old.set(s.op.Dst, s.value)
			now.set(s.op.Dst, s.value)
		case forget:
			old.known &^= s.regs
			now.known &^= s.regs
		case inOld:
			ok = ok && c.execute(old, c.before, &s.op)
		case inNew:
			ok = ok && c.execute(now, c.after, &s.op)
		case inBoth:
			ok = ok && c.execute(old, c.before, &s.op) && c.execute(now, c.after, &s.op)
		}
	}
	return ok && c.isAddress(old.target) && c.isAddress(now.target)
}

// execute does one operation, and reports whether it knows the operation and all its inputs.
func (c *checker) execute(s *state, img *elfimage.Image, op *isa.Operation) bool {
	switch op.Op {
	case isa.LoadSigned32:
		slot, inFile := c.operandAddress(s, op.Mem)
		offset, ok := img.ConstantOffset(slot)
		s.set(op.Dst, c.number(uint64(offset)))
		return ok && inFile
	case isa.Load64, isa.JumpMem:
		slot, inFile := c.operandAddress(s, op.Mem)
		pointer, ok := img.ConstantPointer(slot)
		s.target = c.address(pointer)
		if op.Op == isa.Load64 {
			s.set(op.Dst, s.target)
		}
		return ok && inFile && !c.reaimedSlots[slot]
	case isa.JumpReg:
		s.target = s.get(op.Src)
		return s.knows(op.Src.Set())
	}
	x, y, constant, ok := op.Sum()
	ok = ok && s.knows(x.Set()|y.Set())
	s.set(op.Dst, s.get(x).plus(s.get(y)).plus(c.number(uint64(constant))))
	return ok
}

// operandAddress returns the address that a memory operand names, and whether it is known to be one of the file's.
func (c *checker) operandAddress(s *state, mem isa.Memory) (addr uint64, inFile bool) {
	index := s.get(mem.Index)
	offset := uint64(int64(mem.Disp)) + index.n*uint64(mem.Scale)
	slot := s.get(mem.Base).plus(c.number(offset))
	return slot.n, s.knows(mem.Base.Set()|mem.Index.Set()) && c.isAddress(slot) && index.addresses == 0
}
