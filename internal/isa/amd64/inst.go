package amd64

import "github.com/temper-opt/temper/internal/isa"

// inst is an instruction whose Encoding can be read.
type inst isa.Inst

// Where the decoder keeps each field in Encoding.
const (
	prefixesByte = iota
	mapByte
	opByte
	modRMByte
	sibByte
	vvvvByte
	rexByte
	firstByte
)

func (i *inst) prefixes() prefixes { return prefixes(i.Encoding[prefixesByte]) }
func (i *inst) opMap() uint8       { return i.Encoding[mapByte] }
func (i *inst) op() uint8          { return i.Encoding[opByte] }
func (i *inst) modRM() uint8       { return i.Encoding[modRMByte] }
func (i *inst) sib() uint8         { return i.Encoding[sibByte] }
func (i *inst) vvvv() uint8        { return i.Encoding[vvvvByte] }
func (i *inst) rex() uint8         { return i.Encoding[rexByte] }

type prefixes uint8

const (
	operandSize prefixes = 1 << iota
	addressSize
	repeat        // f3
	repeatNot     // f2
	locked        // f0
	threadSegment // fs or gs; the other segments mean nothing in 64-bit mode
	vector        // VEX, EVEX or XOP
	hasModRM
)

const (
	rexB = 1 << iota
	rexX
	rexR
	rexW
	rexPresent = 0x40
)

func (i *inst) add(p prefixes)      { i.Encoding[prefixesByte] |= uint8(p) }
func (i *inst) condition() isa.Cond { return isa.Cond(i.op() & 15) }
func (i *inst) has(p prefixes) bool { return i.prefixes()&p != 0 }
func (i *inst) wide() bool          { return i.rex()&rexW != 0 }
func (i *inst) hasMemory() bool     { return i.has(hasModRM) && i.modRM() < 0xc0 }
func (i *inst) extension() uint8    { return i.modRM() >> 3 & 7 }
func (i *inst) regField() isa.Reg   { return isa.Reg(i.extension() | i.rex()&rexR<<1) }
func (i *inst) opcodeReg() isa.Reg  { return isa.Reg(i.op()&7 | i.rex()&rexB<<3) }

// rmField returns the register that the r/m field names, or NoReg when it names memory.
func (i *inst) rmField() isa.Reg {
	if i.modRM() < 0xc0 {
		return isa.NoReg
	}
	return isa.Reg(i.modRM()&7 | i.rex()&rexB<<3)
}

// memory returns the memory operand. A RIP-relative one has neither base nor index.
func (i *inst) memory() isa.Memory {
	m := isa.At(isa.NoReg, i.Disp)
	base := i.modRM() & 7
	if base == 4 {
		base = i.sib() & 7
		if index := isa.Reg(i.sib()>>3&7 | i.rex()&rexX<<2); index != RSP {
			m.Index = index
			m.Scale = 1 << (i.sib() >> 6)
		}
	}
	if base != 5 || i.modRM() >= 0x40 {
		m.Base = isa.Reg(base | i.rex()&rexB<<3)
	}
	return m
}
