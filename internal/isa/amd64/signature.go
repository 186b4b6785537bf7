package amd64

import "github.com/temper-opt/temper/internal/isa"

// Signature returns an instruction as it compares across builds.
func Signature(in *isa.Inst, isAddress func(int64) bool) isa.Signature {
	i := (*inst)(in)
	op, imm, disp := i.op(), i.Imm, i.Disp
	if i.Flow.Direct() || isAddress(imm) {
		imm = 0
	}
	if in.PCRelative() || isAddress(int64(disp)) {
		disp = 0
	}
	if i.Flow == isa.Branch {
		code := 0x70 | uint32(i.condition())&^1
		return isa.Signature{Exact: [2]uint64{uint64(code)}, Operand: uint64(code), Opcode: code}
	}
	oneByte, extension := i.opMap() == mapOneByte, uint8(0)
	onStack := i.hasMemory() && i.memory().Base == RSP
	switch {
	case !oneByte:
	case op&0xf0 == 0x50, op&0xf0 == 0xb0:
		op &^= 7
	case op&0xfc == 0x80:
		op = 0x80 // whatever the size of the constant
		extension = i.extension()
	case op&0xfe == 0xc0, op&0xfc == 0xd0, op&0xfe == 0xf6, op&0xfe == 0xfe:
		extension = i.extension()
	}
	s := isa.Signature{Opcode: uint32(extension)<<16 | uint32(i.opMap())<<8 | uint32(op)}
	for _, field := range i.Encoding[prefixesByte : rexByte+1] {
		s.Exact[0] = s.Exact[0]<<8 | uint64(field)
	}
	s.Exact[1] = uint64(imm) + uint64(disp)<<32
	if onStack {
		disp = 0
	}
	s.Operand = uint64(s.Opcode) + uint64(imm)<<20 + uint64(disp)<<42
	isMove := oneByte && op&0xfc == 0x88 && (onStack || !i.hasMemory())
	s.Incidental = isMove || oneByte && op&0xf0 == 0x50 || i.Flow == isa.Jump
	return s
}
