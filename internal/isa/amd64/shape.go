package amd64

// Shape is an instruction as it compares across builds, at three strengths. None tells a branch from its opposite.
type Shape struct {
	Exact   [2]uint64 // all but addresses
	Operand uint64    // the opcode, with its constant or its offset into something other than the stack
	Opcode  uint32
	// Incidental marks what comes and goes with the allocation of registers and the order of blocks:
	// moves among registers and the stack, and direct jumps.
	Incidental bool
}

// Shape returns the instruction's shape. isAddress says which absolute numbers are addresses.
func (i *Inst) Shape(isAddress func(int64) bool) Shape {
	op, imm, disp := i.op, i.Imm, i.Disp
	if i.Flow.Direct() || isAddress(imm) {
		imm = 0
	}
	if i.RIPRelative() || isAddress(int64(disp)) {
		disp = 0
	}
	if i.Flow == Branch {
		code := 0x70 | uint32(i.Cond())&^1
		return Shape{Exact: [2]uint64{uint64(code)}, Operand: uint64(code), Opcode: code}
	}
	oneByte, extension := i.opMap == mapOneByte, uint8(0)
	onStack := i.hasMemory() && i.memory().Base == RSP
	switch {
	case !oneByte:
	case op&0xf0 == 0x50, op&0xf0 == 0xb0:
		op &^= 7
	case op&0xfc == 0x80:
		op, extension = 0x80, i.extension() // whatever the size of the constant
	case op&0xfe == 0xc0, op&0xfc == 0xd0, op&0xfe == 0xf6, op&0xfe == 0xfe:
		extension = i.extension()
	}
	s := Shape{Opcode: uint32(extension)<<16 | uint32(i.opMap)<<8 | uint32(op)}
	s.Exact[0] = uint64(i.prefixes)<<48 | uint64(i.opMap)<<40 | uint64(i.op)<<32 | uint64(i.modRM)<<24 | uint64(i.sib)<<16 | uint64(i.vvvv)<<8 | uint64(i.rex)
	s.Exact[1] = uint64(imm) + uint64(disp)<<32
	if onStack {
		disp = 0
	}
	s.Operand = uint64(s.Opcode) + uint64(imm)<<20 + uint64(disp)<<42
	isMove := oneByte && op&0xfc == 0x88 && (onStack || !i.hasMemory())
	s.Incidental = isMove || oneByte && op&0xf0 == 0x50 || i.Flow == Jump
	return s
}
