package amd64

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
)

// Operation is what an instruction computes. The Mem of a RIP-relative instruction has no registers.
type Operation struct {
	Op       Op
	Dst, Src Reg
	Mem      Memory
	Imm      int64
}

// Operation returns the instruction's operation, which is Other for all but a few.
func (i *Inst) Operation() Operation {
	o := Operation{Dst: NoReg, Src: NoReg, Mem: At(NoReg, 0), Imm: i.Imm}
	if i.has(operandSize | addressSize | threadSegment | locked | vector) {
		return o
	}
	reg, rm := i.regField(), i.rmField()
	if i.hasMemory() {
		o.Mem = i.memory()
	}
	switch op := i.op; {
	case i.opMap == map0F && op == 0xb6:
		o.Op, o.Dst, o.Imm = Mask, reg, 0xff
	case i.opMap != mapOneByte:
	case i.Flow == IndirectJump && rm != NoReg:
		o.Op, o.Src = JumpReg, rm
	case i.Flow == IndirectJump:
		o.Op = JumpMem
	case i.Flow == IndirectCall && rm == NoReg:
		o.Op = CallMem
	case op&0xf8 == 0x50:
		o.Op, o.Src = Push, i.opcodeReg()
	case op&0xf8 == 0x58:
		o.Op, o.Dst = Pop, i.opcodeReg()
	case op&0xf8 == 0xb8:
		o.Op, o.Dst = MoveImm, i.opcodeReg()
		if !i.wide() {
			o.Imm = int64(uint32(i.Imm))
		}
	case op == 0x05 && i.wide():
		o.Op, o.Dst = AddImm, RAX
	case op == 0x25 && i.Imm >= 0:
		o.Op, o.Dst = Mask, RAX
	case (op == 0x81 || op == 0x83) && i.extension() == 4 && rm != NoReg && i.Imm >= 0:
		o.Op, o.Dst = Mask, rm
	case i.wide():
		i.wideOperation(&o, reg, rm)
	}
	return o
}

func (i *Inst) wideOperation(o *Operation, reg, rm Reg) {
	op, immediateGroup := i.op, i.op == 0x81 || i.op == 0x83
	if rm == NoReg {
		switch {
		case op == 0x8d:
			o.Op, o.Dst = LoadAddress, reg
		case op == 0x8b:
			o.Op, o.Dst = Load64, reg
		case op == 0x63:
			o.Op, o.Dst = LoadSigned32, reg
		case op == 0x89:
			o.Op, o.Src = Store64, reg
		case op == 0xff && i.extension() == 0:
			o.Op = Increment
		}
		return
	}
	switch {
	case op == 0x89:
		o.Op, o.Dst, o.Src = Move, rm, reg
	case op == 0x8b:
		o.Op, o.Dst, o.Src = Move, reg, rm
	case op == 0x01:
		o.Op, o.Dst, o.Src = Add, rm, reg
	case op == 0x03:
		o.Op, o.Dst, o.Src = Add, reg, rm
	case op == 0xc7 && i.extension() == 0:
		o.Op, o.Dst = MoveImm, rm
	case immediateGroup && i.extension() == 0:
		o.Op, o.Dst = AddImm, rm
	case immediateGroup && i.extension() == 7:
		o.Op, o.Src = CompareImm, rm
	case immediateGroup && i.extension() == 5 && rm == RSP:
		o.Op = Reserve
	}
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

// IsNop reports whether the instruction is one of the no-operations that serve as padding.
func (i *Inst) IsNop() bool {
	if i.has(repeat | repeatNot | locked | vector) {
		return false
	}
	return i.opMap == mapOneByte && i.op == 0x90 && i.rex&rexB == 0 ||
		i.opMap == map0F && i.op == 0x1f && i.extension() == 0
}

// IsPadding reports whether the instruction is a no-operation or the int3 that linkers put between functions.
func (i *Inst) IsPadding() bool { return i.IsNop() || i.opMap == mapOneByte && i.op == Breakpoint }

// IsBranchMarker reports whether the instruction is endbr64.
func (i *Inst) IsBranchMarker() bool {
	return i.opMap == map0F && i.op == 0x1e && i.modRM == 0xfa && i.has(repeat) && !i.has(vector)
}

// OnlyFormsAddress reports whether the instruction names memory without touching it.
func (i *Inst) OnlyFormsAddress() bool {
	return i.opMap == mapOneByte && i.op == 0x8d ||
		i.opMap == map0F && !i.has(vector) && (i.op == 0x0d || i.op == 0x18 || i.op == 0x1f)
}

// FormsImmediate reports whether the immediate ends up whole in a register or memory, or is compared with,
// which is how code that is not position-independent uses an address.
func (i *Inst) FormsImmediate() bool {
	if i.opMap != mapOneByte || i.ImmLen < 4 {
		return false
	}
	return i.op&0xf8 == 0xb8 || i.op == 0xc7 || i.op == 0x68 || i.op == 0x3d || i.op == 0x81 && i.extension() == 7
}

// ChecksSplitStack reports whether the instruction compares with the stack limit that -fsplit-stack keeps at %fs:0x70.
func (i *Inst) ChecksSplitStack() bool {
	return i.opMap == mapOneByte && i.op == 0x3b && i.has(threadSegment) && i.hasMemory() && i.memory() == At(NoReg, 0x70)
}

// Untracked reports whether an indirect jump, given its bytes, has the notrack prefix that exempts it from endbr64.
func Untracked(code []byte) bool { return code[0] == noTrack }

// Fuses reports whether processors may decode the instruction as one with a conditional jump after it.
func (i *Inst) Fuses() bool {
	const add, and, sub, cmp = 0, 4, 5, 7
	if i.opMap != mapOneByte || i.RelAt != 0 || i.hasMemory() && i.ImmLen > 0 {
		return false
	}
	family := i.op >> 3
	switch i.op {
	case 0x84, 0x85, 0xa8, 0xa9:
		return true
	case 0xf6, 0xf7:
		return i.extension() == 0
	case 0xfe, 0xff:
		return i.extension() < 2 && !i.hasMemory()
	case 0x80, 0x81, 0x83:
		family = i.extension()
	}
	return family == cmp || (family == add || family == and || family == sub) && (!i.hasMemory() || i.op&2 != 0)
}

// arithmeticFamily returns which of add, or, adc, sbb, and, sub, xor and cmp the instruction is, or else 8.
func (i *Inst) arithmeticFamily() uint8 {
	switch {
	case i.opMap != mapOneByte:
	case i.op < 0x40:
		return i.op >> 3
	case i.op&0xfc == 0x80:
		return i.extension()
	}
	return 8
}

// Compares reports whether the instruction is cmp.
func (i *Inst) Compares() bool { return i.arithmeticFamily() == 7 }

// Calculates reports whether the instruction adds, subtracts or masks, as is done to find a place in or around an object.
func (i *Inst) Calculates() bool {
	const add, and, sub = 0, 4, 5
	family := i.arithmeticFamily()
	return family == add || family == and || family == sub || i.opMap == mapOneByte && i.op == 0x8d
}
