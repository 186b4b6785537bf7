package amd64

import (
	"bytes"
	"encoding/binary"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/verify/machine"
)

// ReadSelector knows cmp %reg, limit(%rip).
func (*rules) ReadSelector(first machine.Site, _ []byte) (selector machine.Counter, limit uint64, ok bool) {
	if !first.PCRelative() || first.Operation().Op != isa.CompareMem {
		return selector, 0, false
	}
	selector.Steps[0].Len, selector.Count = first.Len, 1
	return selector, first.Target(first.Addr), true
}

// ReadCountdown knows subl $N, slot(%rip), and this sequence:
//
//	imul $N, %any, %reg32
//	shr  $shift, %reg32           # or, for this and the next, and $mask, %reg32
//	imul $stride, %reg32, %reg32
//	add  line(%rip), %reg         # or nothing
//	subb $1, offset(%reg)         # or subl $N
//
// The sequence may stand between the saving and the restoring of its register, as a counter's does.
func (r *rules) ReadCountdown(code []byte, addr uint64, inGo bool) (machine.Countdown, bool) {
	reader := counterReader{arch: r.arch, code: code, addr: addr}
	reader.next()
	if slot := reader.in.Target(addr); reader.acceptBytes("\x81\x2d", 8) {
		reader.counter.Slot, reader.counter.Size = slot, 4
		return machine.Countdown{Counter: reader.counter, Scratch: isa.NoReg, IsForSampler: true}, true
	}
	isSaved, reg, ok := reader.enterBank(inGo)
	if !ok {
		return machine.Countdown{}, false
	}
	c := machine.Countdown{Scratch: reg}
	switch {
	case reader.acceptInBank("\x80", 5, reg, 1, 1):
	case reader.acceptInBank("\x81", 5, reg, 4, 4):
		c.IsForSampler = true
	default:
		return machine.Countdown{}, false
	}
	if isSaved {
		c.Scratch, ok = isa.NoReg, reader.restore(reg, inGo)
	}
	c.Counter = reader.counter
	c.Spent = c.Scratch.Set()
	return c, ok
}

// ReadRefill knows one sequence. If the countdown has restored its register, this finds the bank again in the same way.
//
//	cmpl   $N, slot(%rip)
//	adcb   $0, offset(%reg)
//	movzbl offset(%reg), %reg32
//	inc    %reg32
//	add    %reg, slot(%rip)
func (r *rules) ReadRefill(code []byte, addr uint64, after *machine.Countdown, inGo bool) (machine.Counter, bool) {
	reader := counterReader{arch: r.arch, code: code, addr: addr}
	reader.next()
	reg := after.Scratch
	reader.counter.Banks = after.Banks
	if reg == isa.NoReg {
		isSaved, saved, ok := reader.enterBank(inGo)
		if !ok || !isSaved {
			return reader.counter, false
		}
		reg = saved
	}
	slot := reader.in.Target(reader.addr)
	reader.counter.Slot, reader.counter.Size = slot, word
	ok := reader.acceptBytes("\x81\x3d", 8) &&
		reader.acceptInBank("\x80", 2, reg, 1, 1) && reader.acceptInBank("\x0f\xb6", reg, reg, 1, 0) &&
		reader.acceptBytes(narrow("\xff", 3, 0, reg), 0) &&
		reader.in.Target(reader.addr) == slot && reader.acceptRelative(0x01, reg) &&
		(after.Scratch != isa.NoReg || reader.restore(reg, inGo))
	return reader.counter, ok
}

// enterBank passes the instructions that leave the address of a bank in a register, and any that save it first.
func (r *counterReader) enterBank(inGo bool) (isSaved bool, reg isa.Reg, ok bool) {
	isSaved = inGo && r.op.Op == isa.Push || !inGo && r.moveStack(-redZone)
	saved := r.op.Src
	if isSaved && !r.push(saved) {
		return false, 0, false
	}
	reg, source, ok := r.readMultiplication()
	// As a base, the stack pointer and R12 have another encoding.
	if !ok || isSaved && reg != saved || reg&7 == amd64.RSP || !r.acceptBytes(narrow("\x69", 3, reg, source), 4) {
		return false, 0, false
	}
	banks := &r.counter.Banks
	banks.Spread, ok = r.boundOffset(reg)
	if line := r.in.Target(r.addr); r.acceptRelative(0x03, reg) {
		banks.Line, banks.IsFromLine = line, true
	}
	return isSaved, reg, ok
}

// boundOffset passes the instructions that make a bank's offset of any number, and returns the most that it can be.
func (r *counterReader) boundOffset(reg isa.Reg) (most uint64, ok bool) {
	first := uint64(uint32(r.in.Imm))
	if r.acceptBytes(narrow("\x81", 3, 4, reg), 4) {
		return first, true
	}
	if !r.acceptBytes(narrow("\xc1", 3, 5, reg), 1) {
		return 0, false
	}
	stride := uint64(uint32(r.in.Imm))
	most = (1<<(32-first%32) - 1) * stride // an overflow only makes it less
	return most, r.acceptBytes(narrow("\x69", 3, reg, reg), 4)
}

// readMultiplication returns the registers that the present instruction would have as imul $N, %source, %reg.
func (r *counterReader) readMultiplication() (reg, source isa.Reg, ok bool) {
	code, rex := r.code, byte(0)
	if len(code) > 0 && code[0]&0xf0 == 0x40 {
		code, rex = code[1:], code[0]
	}
	if len(code) < 2 {
		return 0, 0, false
	}
	return isa.Reg(rex&4<<1 | code[1]>>3&7), isa.Reg(rex&1<<3 | code[1]&7), true
}

func (r *counterReader) restore(reg isa.Reg, inGo bool) bool {
	return r.pop(reg) && (inGo || r.moveStack(redZone))
}

// acceptInBank passes an instruction that names some bytes at offset(%bank), and ends in an immediate of some length.
// All those of one sequence must name the same bytes.
func (r *counterReader) acceptInBank(opcode string, reg, bank isa.Reg, size uint64, immediateLen int) bool {
	start := narrow(opcode, 2, reg, bank)
	operands, _ := bytes.CutPrefix(r.code, []byte(start))
	if !r.acceptBytes(start, 4+immediateLen) {
		return false
	}
	banks, offset := &r.counter.Banks, int64(int32(binary.LittleEndian.Uint32(operands)))
	if banks.Size == 0 {
		banks.Offset, banks.Size = offset, size
	}
	return banks.Offset == offset && banks.Size == size
}

// acceptRelative passes an instruction of 64 bits between a register and a RIP-relative operand.
func (r *counterReader) acceptRelative(opcode byte, reg isa.Reg) bool {
	return r.acceptBytes(string([]byte{0x48 | byte(reg>>3)<<2, opcode, byte(reg&7)<<3 | 5}), 4)
}

// narrow returns the start of an instruction of less than 64 bits, up to its ModRM byte.
func narrow(opcode string, mod byte, reg, rm isa.Reg) string {
	rest := opcode + string([]byte{mod<<6 | byte(reg&7)<<3 | byte(rm&7)})
	if reg < 8 && rm < 8 {
		return rest
	}
	return string([]byte{0x40 | byte(reg>>3)<<2 | byte(rm>>3)}) + rest
}
