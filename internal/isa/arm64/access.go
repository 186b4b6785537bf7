package arm64

import "github.com/temper-opt/temper/internal/isa"

// Access returns what a plain load or store moves. A prefetch counts as a load of no register.
// The Mem of a literal load has no registers.
func Access(in *isa.Inst) (a isa.Access, ok bool) {
	a, ok = wordOf(in).access()
	if in.Ref.Kind == isa.Literal19 {
		a.Mem.Disp = in.Disp
	}
	return a, ok
}

func (w word) access() (a isa.Access, ok bool) {
	a = isa.Access{Mem: isa.At(w.orSP(rn), 0), Regs: [2]isa.Reg{w.general(rd), isa.NoReg}, Count: 1}
	switch {
	case w.isSingle():
		return a, w.readSingle(&a)
	case w.isPair():
		return a, w.readPair(&a)
	case w.isLiteralLoad():
		w.readLiteral(&a)
		return a, true
	case w.isOrdered() && w.bit(23) && !w.bit(21): // ldar and stlr
		a.Size, a.IsStore = 1<<w.bits(30, 2), !w.bit(22)
		return a, true
	}
	return a, false
}

func (w word) movesVectors() bool { return w.bit(26) }

// general returns the register in a field of a load or store, or NoReg if that is a vector register.
func (w word) general(field int) isa.Reg {
	if w.movesVectors() {
		return isa.NoReg
	}
	return w.reg(field)
}

func (w word) readLiteral(a *isa.Access) {
	const prefetch = 3
	opcode := w.bits(30, 2)
	a.Mem.Base = isa.NoReg
	switch {
	case w.movesVectors():
		a.Size = 4 << opcode
	case opcode == prefetch:
		a.Size, a.Regs[0] = 1, isa.NoReg
	default:
		a.Size = 4 << (opcode & 1)
	}
}

func (w word) readSingle(a *isa.Access) (ok bool) {
	const after, before, byRegister = 1, 3, 2
	scale, opcode := w.bits(30, 2), w.bits(22, 2)
	a.IsStore = opcode == 0
	switch {
	case w.movesVectors():
		scale |= opcode & 2 << 1
		a.IsStore = opcode&1 == 0
	case scale == 3 && opcode >= 2: // prfm
		a.Regs[0] = isa.NoReg
	}
	a.Size = 1 << scale

	switch mode := w.bits(10, 2); {
	case w.bit(24):
		a.Mem.Disp = int32(w.bits(10, 12) << scale)
	case w.bit(21):
		a.Mem.Index, a.Mem.Extension = w.reg(rm), w.extension()
		a.Mem.Scale = 1 << (scale * w.bits(12, 1))
		return mode == byRegister
	case mode == after:
		a.Advance = w.signed(12, 9)
	case mode == before:
		a.Mem.Disp, a.Advance = w.signed(12, 9), w.signed(12, 9)
	default:
		a.Mem.Disp = w.signed(12, 9)
	}
	return true
}

func (w word) readPair(a *isa.Access) (ok bool) {
	const after, before = 1, 3
	opcode := w.bits(30, 2)
	a.Regs[1], a.Count, a.IsStore = w.general(ra), 2, !w.bit(22)
	a.Size = 4 << (opcode >> 1)
	if w.movesVectors() {
		a.Size = 4 << min(opcode, 2)
	}
	offset := w.signed(15, 7) * int32(a.Size)
	if !w.movesVectors() && opcode == 1 && a.IsStore { // stgp
		a.Size = 8
		offset *= 4
	}
	switch w.bits(23, 2) {
	case after:
		a.Advance = offset
	case before:
		a.Mem.Disp, a.Advance = offset, offset
	default:
		a.Mem.Disp = offset
	}
	return true
}

// extension reads the option field of an index or of an extended operand.
func (w word) extension() isa.Extension {
	return [8]isa.Extension{
		isa.Unsigned8, isa.Unsigned16, isa.Unsigned32, isa.Whole, isa.Signed8, isa.Signed16, isa.Signed32, isa.Whole,
	}[w.bits(13, 3)]
}

// Memory returns the operand by which an instruction names memory. As on other architectures, a sum that forms an
// address counts too.
func Memory(in *isa.Inst) (m isa.Memory, ok bool) {
	w := wordOf(in)
	if w.group() != loadStore {
		op := Operation(in)
		return op.Mem, op.Op == isa.LoadAddress
	}
	if a, isPlain := Access(in); isPlain {
		return a.Mem, true
	}
	return isa.At(w.orSP(rn), 0), true
}
