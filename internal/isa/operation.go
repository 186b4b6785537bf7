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
)

// Operation is what an instruction computes. The Mem of a pc-relative instruction has no registers.
type Operation struct {
	Op       Op
	Dst, Src Reg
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
		return o.Mem.Base, o.Mem.Index, int64(o.Mem.Disp), o.Mem.Scale == 1 && o.Mem.Base != NoReg
	}
	return NoReg, NoReg, 0, false
}

// Memory is a memory operand: Base + Index*Scale + Disp.
type Memory struct {
	Base, Index Reg
	Scale       uint8
	Disp        int32
}

// At returns the operand disp(base).
func At(base Reg, disp int32) Memory { return Memory{Base: base, Index: NoReg, Scale: 1, Disp: disp} }
