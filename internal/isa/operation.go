package isa

// Op names the few instructions whose values the analyses follow.
type Op uint8

// The operations. Registers are written whole, and memory operands have no segment.
const (
	Other        Op = iota
	LoadAddress     // Dst = the address of Mem
	MoveImm         // Dst = Imm
	Move            // Dst = Src
	Load64          // Dst = the 8 bytes at Mem
	LoadSigned32    // Dst = the 4 bytes at Mem, sign-extended
	Store64         // the 8 bytes at Mem = Src
	Add             // Dst += Src
	AddImm          // Dst += Imm
	Mask            // Dst = something that has only the bits of Imm
	CompareImm      // flags from Src - Imm
	Increment       // the 8 bytes at Mem += 1
	Push            // push Src
	Pop             // pop Dst
	Reserve         // the stack pointer -= Imm
	JumpReg         // jump to Src
	JumpMem         // jump to the 8 bytes at Mem
	CallMem         // call the 8 bytes at Mem
	CallReg         // call Src
	Compare         // flags from Dst - Src
	CompareMem      // flags from the 8 bytes at Mem - Src
	PushImm         // push Imm
	PushMem         // push the 8 bytes at Mem
	PopMem          // pop to Mem, whose address counts from the raised stack pointer
	LeaveFrame      // the stack pointer = the frame pointer, and then pop that
	Load8           // Dst = the byte at Mem
	Load16          // Dst = the 2 bytes at Mem
	Load32          // Dst = the 4 bytes at Mem
	MoveKeep        // the 16 bits of Dst from bit Shift on = Imm, and the others stay
)

// Operation is what an instruction computes. The Mem of a pc-relative instruction has no registers.
type Operation struct {
	Op       Op
	Dst, Src Reg
	Shift    uint8
	Mem      Memory
	Imm      int64
}

// Sum returns the terms of an operation that sets Dst to x + y + constant. A missing register is NoReg.
func (o Operation) Sum() (x, y Reg, constant int64, ok bool) {
	switch o.Op {
	case Add:
		return o.Dst, o.Src, 0, true
	case AddImm:
		return o.Dst, NoReg, o.Imm, true
	case LoadAddress:
		isPlain := o.Mem.Scale == 1 && o.Mem.Extension == Whole
		return o.Mem.Base, o.Mem.Index, int64(o.Mem.Disp), isPlain && o.Mem.Base != NoReg
	}
	return NoReg, NoReg, 0, false
}

// Memory is a memory operand: Base + Index*Scale + Disp.
type Memory struct {
	Base, Index Reg
	Scale       uint8
	Extension   Extension // of the index
	Disp        int32
}

// At returns the operand disp(base).
func At(base Reg, disp int32) Memory { return Memory{Base: base, Index: NoReg, Scale: 1, Disp: disp} }

// Extension says which low bits of a register count, and how they are widened.
type Extension uint8

// The extensions.
const (
	Whole Extension = iota
	Unsigned8
	Unsigned16
	Unsigned32
	Signed8
	Signed16
	Signed32
)

// Bits returns how many bits count.
func (e Extension) Bits() uint8 { return [...]uint8{64, 8, 16, 32, 8, 16, 32}[e] }

// Apply returns the value that a register stands for.
func (e Extension) Apply(value uint64) uint64 {
	unused := 64 - e.Bits()
	if e >= Signed8 {
		return uint64(int64(value<<unused) >> unused)
	}
	return value << unused >> unused
}

// Access is a plain load or store of one register or two, on an architecture that has no push and no pop.
type Access struct {
	Mem Memory
	// Regs holds the general registers, in the order of their addresses. Any other is NoReg.
	Regs [2]Reg
	// Count is how many registers there are, and Size how many bytes each takes.
	Count, Size uint8
	IsStore     bool
	// Advance is added to the base register afterwards.
	Advance int32
}
