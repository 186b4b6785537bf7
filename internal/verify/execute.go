package verify

import (
	"encoding/binary"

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
	start := value{n: index, isLowHalf: comp.indexBits < 64}
	old.set(comp.index, start)
	now.set(comp.index, start)
	ok := true
	for i := range comp.steps[:comp.length] {
		switch s := &comp.steps[i]; s.kind {
		case assume:
			old.set(s.op.Dst, s.value)
			now.set(s.op.Dst, s.value)
		case setInNew:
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
	case isa.Load8, isa.Load16, isa.Load32, isa.LoadSigned32:
		slot, inFile := c.operandAddress(s, op.Mem)
		entry, ok := constantEntry(img, slot, op.Op)
		s.set(op.Dst, c.number(entry))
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
	case isa.Move:
		ok := s.knows(op.Src.Set())
		s.set(op.Dst, s.get(op.Src))
		return ok
	case isa.LoadAddress:
		sum, ok := s.evaluate(op.Mem)
		s.set(op.Dst, sum)
		return ok && op.Mem.Base != isa.NoReg
	}
	x, y, constant, ok := op.Sum()
	ok = ok && s.knows(x.Set()|y.Set())
	s.set(op.Dst, s.get(x).plus(s.get(y)).plus(c.number(uint64(constant))))
	return ok
}

// setRegister does an instruction that puts a constant in a register, or adjusts one that is there.
// It reports false for any other.
func (c *checker) setRegister(s *state, in *instruction, op *isa.Operation) bool {
	v, ok := c.loadedConstant(in, op)
	switch from, offset, isOffset := offsetFrom(op); {
	case ok:
	case isOffset && from == op.Dst:
		v, ok = s.get(from).plus(c.number(offset)), s.known.Has(from)
	case op.Op == isa.MoveKeep:
		v = s.get(op.Dst)
		v.n = v.n&^(0xffff<<op.Shift) | uint64(op.Imm)<<op.Shift
		ok = s.known.Has(op.Dst) && v.addresses == 0
	}
	if ok {
		s.set(op.Dst, v)
	}
	return ok
}

// loadedSize returns how many bytes an operation that may read a jump table loads, and zero for any other.
func loadedSize(op isa.Op) uint64 {
	switch op {
	case isa.Load8:
		return 1
	case isa.Load16:
		return 2
	case isa.Load32, isa.LoadSigned32:
		return 4
	case isa.Load64, isa.JumpMem:
		return 8
	}
	return 0
}

// constantEntry returns the number that a load of at most 4 bytes finds at an address in every run.
func constantEntry(img *elfimage.Image, addr uint64, load isa.Op) (n uint64, ok bool) {
	size := loadedSize(load)
	if !img.Constant(addr, size) || len(img.RelocationsIn(addr, addr+size)) > 0 {
		return 0, false
	}
	var bytes [8]byte
	copy(bytes[:size], img.From(addr))
	n = binary.LittleEndian.Uint64(bytes[:])
	if load == isa.LoadSigned32 {
		n = isa.Signed32.Apply(n)
	}
	return n, true
}

// evaluate returns the sum that a memory operand stands for, and whether that is known.
func (s *state) evaluate(mem isa.Memory) (sum value, ok bool) {
	index := s.get(mem.Index)
	ok = s.knows(mem.Base.Set() | mem.Index.Set())
	if mem.Scale != 1 || mem.Extension != isa.Whole {
		ok = ok && index.addresses == 0
		index.n = mem.Extension.Apply(index.n) * uint64(mem.Scale)
		index.isLowHalf = index.isLowHalf && mem.Extension == isa.Whole
	}
	return s.get(mem.Base).plus(index).plus(value{n: uint64(int64(mem.Disp))}), ok
}

// operandAddress returns the address that a memory operand names, and whether it is known to be one of the file's.
func (c *checker) operandAddress(s *state, mem isa.Memory) (addr uint64, inFile bool) {
	slot, ok := s.evaluate(mem)
	return slot.n, ok && c.isAddress(slot)
}
