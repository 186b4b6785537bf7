package amd64

import (
	"encoding/binary"

	"github.com/temper-opt/temper/internal/isa"
)

// The lengths of branches with an 8-bit and a 32-bit distance.
const (
	ShortLen      = 2
	LongJumpLen   = 5
	LongBranchLen = 6
)

const (
	breakpoint = 0xcc // int3
	noTrack    = 0x3e
)

// AppendShortJump appends a jump to the given distance from its end.
func AppendShortJump(b []byte, distance int8) []byte { return append(b, 0xeb, byte(distance)) }

// AppendLongJump is AppendShortJump with a 32-bit distance.
func AppendLongJump(b []byte, distance int32) []byte { return append32(append(b, 0xe9), distance) }

// AppendCall appends a call to the given distance from its end.
func AppendCall(b []byte, distance int32) []byte { return append32(append(b, 0xe8), distance) }

// AppendShortBranch appends a conditional jump to the given distance from its end.
func AppendShortBranch(b []byte, c isa.Cond, distance int8) []byte {
	return append(b, 0x70|byte(c), byte(distance))
}

// AppendLongBranch is AppendShortBranch with a 32-bit distance.
func AppendLongBranch(b []byte, c isa.Cond, distance int32) []byte {
	return append32(append(b, 0x0f, 0x80|byte(c)), distance)
}

// AppendNops appends n bytes of no-operations, in as few instructions as all processors decode quickly.
func AppendNops(b []byte, n int) []byte {
	nops := [...]string{
		"\x90", "\x66\x90", "\x0f\x1f\x00", "\x0f\x1f\x40\x00", "\x0f\x1f\x44\x00\x00", "\x66\x0f\x1f\x44\x00\x00",
		"\x0f\x1f\x80\x00\x00\x00\x00", "\x0f\x1f\x84\x00\x00\x00\x00\x00", "\x66\x0f\x1f\x84\x00\x00\x00\x00\x00",
		"\x66\x2e\x0f\x1f\x84\x00\x00\x00\x00\x00",
	}
	for ; n > 0; n -= len(nops) {
		b = append(b, nops[min(n, len(nops))-1]...)
	}
	return b
}

// AppendLongPop appends a pop of two bytes, whatever its register.
func AppendLongPop(b []byte, r isa.Reg) []byte { return appendOpcodeReg(b, rexW, 0x58, r) }

// AppendBranchMarker appends endbr64.
func AppendBranchMarker(b []byte) []byte { return append(b, 0xf3, 0x0f, 0x1e, 0xfa) }

// AppendUntracked appends the prefix that exempts the indirect jump after it from endbr64.
func AppendUntracked(b []byte) []byte { return append(b, noTrack) }

// Later is a displacement that stands for one to be filled in. It always takes the instruction's last four bytes.
const Later = 1 << 30

// rip is the base of an operand that is relative to the instruction's end.
const rip = isa.NoReg + 1

// Relative returns a RIP-relative operand whose displacement is filled in later.
func Relative() isa.Memory { return isa.At(rip, Later) }

// Append appends the instruction for an operation. It encodes only those that a copy may need.
func Append(b []byte, o isa.Operation) []byte {
	switch o.Op {
	case isa.LoadAddress:
		return appendMemory(b, rexW, o.Dst, o.Mem, 0x8d)
	case isa.MoveImm:
		return appendMoveImm(b, o.Dst, o.Imm)
	case isa.Move:
		return appendRegisters(b, rexW, o.Src, o.Dst, 0x89)
	case isa.Load64:
		return appendMemory(b, rexW, o.Dst, o.Mem, 0x8b)
	case isa.LoadSigned32:
		return appendMemory(b, rexW, o.Dst, o.Mem, 0x63)
	case isa.Store64:
		return appendMemory(b, rexW, o.Src, o.Mem, 0x89)
	case isa.Add:
		return appendRegisters(b, rexW, o.Src, o.Dst, 0x01)
	case isa.CompareImm:
		return appendImmediateGroup(b, 7, o.Src, int32(o.Imm))
	case isa.Increment:
		return appendMemory(b, rexW, 0, o.Mem, 0xff)
	case isa.Push:
		return appendOpcodeReg(b, 0, 0x50, o.Src)
	case isa.Pop:
		return appendOpcodeReg(b, 0, 0x58, o.Dst)
	case isa.Compare:
		return appendRegisters(b, rexW, o.Src, o.Dst, 0x39)
	case isa.CompareMem:
		return appendMemory(b, rexW, o.Src, o.Mem, 0x39)
	case isa.PushImm:
		return append32(append(b, 0x68), int32(o.Imm))
	case isa.PopMem:
		return appendMemory(b, 0, 0, o.Mem, 0x8f)
	case isa.JumpReg:
		return appendRegisters(b, 0, 4, o.Src, 0xff)
	case isa.CallMem:
		return appendMemory(b, 0, 2, o.Mem, 0xff)
	case isa.JumpMem:
		return appendMemory(b, 0, 4, o.Mem, 0xff)
	}
	panic("amd64: an operation with no encoding")
}

func append32(b []byte, v int32) []byte { return binary.LittleEndian.AppendUint32(b, uint32(v)) }

func appendREX(b []byte, rex uint8) []byte {
	if rex == 0 {
		return b
	}
	return append(b, rexPresent|rex)
}

func appendOpcodeReg(b []byte, rex, op uint8, r isa.Reg) []byte {
	return append(appendREX(b, rex|uint8(r>>3)), op|uint8(r&7))
}

func appendMoveImm(b []byte, dst isa.Reg, v int64) []byte {
	switch v {
	case int64(uint32(v)):
		return append32(appendOpcodeReg(b, 0, 0xb8, dst), int32(v))
	case int64(int32(v)):
		return append32(appendRegisters(b, rexW, 0, dst, 0xc7), int32(v))
	}
	return binary.LittleEndian.AppendUint64(appendOpcodeReg(b, rexW, 0xb8, dst), uint64(v))
}

func appendImmediateGroup(b []byte, extension, r isa.Reg, v int32) []byte {
	if v == int32(int8(v)) {
		return append(appendRegisters(b, rexW, extension, r, 0x83), byte(v))
	}
	return append32(appendRegisters(b, rexW, extension, r, 0x81), v)
}

func appendRegisters(b []byte, rex uint8, reg, rm isa.Reg, opcode ...byte) []byte {
	b = append(appendREX(b, rex|uint8(reg>>3)*rexR|uint8(rm>>3)), opcode...)
	return append(b, 0xc0|byte(reg&7)<<3|byte(rm&7))
}

func appendMemory(b []byte, rex uint8, reg isa.Reg, m isa.Memory, opcode ...byte) []byte {
	const noIndex, noBase, usesSIB = 4, 5, 4
	rex |= uint8(reg>>3) * rexR
	if m.Base < isa.NoReg {
		rex |= uint8(m.Base>>3) * rexB
	}
	sib := byte(noIndex << 3)
	if m.Index != isa.NoReg {
		rex |= uint8(m.Index>>3) * rexX
		sib = [...]byte{1: 0, 2: 1, 4: 2, 8: 3}[m.Scale]<<6 | byte(m.Index&7)<<3
	}
	b = append(appendREX(b, rex), opcode...)
	modRM := byte(reg&7) << 3
	switch m.Base {
	case rip:
		return append32(append(b, modRM|noBase), m.Disp)
	case isa.NoReg:
		return append32(append(b, modRM|usesSIB, sib|noBase), m.Disp)
	}
	short := m.Disp == int32(int8(m.Disp))
	if short {
		modRM |= 0x40
	} else {
		modRM |= 0x80
	}
	if base := byte(m.Base & 7); m.Index != isa.NoReg || base == usesSIB {
		b = append(b, modRM|usesSIB, sib|base)
	} else {
		b = append(b, modRM|base)
	}
	if short {
		return append(b, byte(m.Disp))
	}
	return append32(b, m.Disp)
}
