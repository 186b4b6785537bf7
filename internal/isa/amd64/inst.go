// Package amd64 decodes and encodes the x86-64 instructions that a rewriter needs to understand.
// It is the only package that knows an opcode.
package amd64

// MaxLen is the length of the longest instruction.
const MaxLen = 15

// Flow says where control goes after an instruction.
type Flow uint8

// The kinds of control flow. Those up to Trap have no target in the instruction.
const (
	Next         Flow = iota // on to the next instruction
	System                   // into the kernel, which may come back once, twice or never
	IndirectCall             // call through a register or memory
	IndirectJump             // jump through a register or memory
	Return                   // near return
	Trap                     // ud2 and the like: on only if a signal handler says so
	Call                     // direct call
	Jump                     // direct jump
	Branch                   // conditional jump on flags
	FixedBranch              // jrcxz, loop and xbegin, which have one size and no opposite
)

// Direct reports whether instructions of this kind hold their target.
func (f Flow) Direct() bool { return f >= Call }

// Continues reports whether the next instruction normally runs after one of this kind.
func (f Flow) Continues() bool {
	return f != Jump && f != IndirectJump && f != Return && f != Trap
}

// Cond is the condition of a Branch.
type Cond uint8

// The conditions that generated code uses.
const (
	Below      Cond = 2
	NotBelow   Cond = 3
	Equal      Cond = 4
	NotEqual   Cond = 5
	NotAbove   Cond = 6
	Above      Cond = 7
	Negative   Cond = 8
	NotGreater Cond = 14
)

// Opposite returns the condition that holds exactly when c does not.
func (c Cond) Opposite() Cond { return c ^ 1 }

// Reg is a general register.
type Reg uint8

// The general registers, by their numbers in the encoding.
const (
	RAX Reg = iota
	RCX
	RDX
	RBX
	RSP
	RBP
	RSI
	RDI
	R8
	R9
	R10
	R11
	R12
	R13
	R14
	R15
	NoReg
)

// Regs is a set of general registers.
type Regs uint16

// AllRegs holds every general register, and CallerSaved those that the System V ABI lets a callee change.
const (
	AllRegs     Regs = 0xffff
	CallerSaved Regs = 1<<RAX | 1<<RCX | 1<<RDX | 1<<RSI | 1<<RDI | 1<<R8 | 1<<R9 | 1<<R10 | 1<<R11
)

// Set returns the set of r alone, which is empty for NoReg.
func (r Reg) Set() Regs { return Regs(1) << r }

// Has reports whether r is in the set.
func (s Regs) Has(r Reg) bool { return s&r.Set() != 0 }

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

// Inst is one decoded instruction.
type Inst struct {
	Imm  int64 // the immediate, sign-extended, or a direct branch's distance from its end
	Disp int32 // the memory operand's displacement
	Len  uint8
	Flow Flow
	// RelAt is the offset of the field that counts from the instruction's end: a RIP-relative
	// displacement or a branch distance. It is zero when there is none. RelLen is 1 or 4.
	RelAt, RelLen uint8
	ImmLen        uint8

	prefixes                    prefixes
	opMap, op, modRM, sib, vvvv uint8
	rex                         uint8
}

// RIPRelative reports whether the instruction has a memory operand that is relative to its own end.
func (i *Inst) RIPRelative() bool { return i.RelAt != 0 && !i.Flow.Direct() }

// Target returns the address that a direct branch or RIP-relative operand names, given the instruction's own.
func (i *Inst) Target(addr uint64) uint64 {
	if i.Flow.Direct() {
		return addr + uint64(i.Len) + uint64(i.Imm)
	}
	return addr + uint64(i.Len) + uint64(int64(i.Disp))
}

// IsPlainReturn reports whether the instruction is a near return that pops its return address and nothing more.
func (i *Inst) IsPlainReturn() bool {
	return i.opMap == mapOneByte && i.op == 0xc3 && !i.has(operandSize)
}

// ScalesIndex reports whether the instruction may have a memory operand whose index is scaled by 4 or 8.
func (i *Inst) ScalesIndex() bool { return i.sib>>6 >= 2 }

// Cond returns the condition of a Branch.
func (i *Inst) Cond() Cond { return Cond(i.op & 15) }

// Memory is a memory operand: Base + Index*Scale + Disp.
type Memory struct {
	Base, Index Reg
	Scale       uint8
	Disp        int32
}

// At returns the operand disp(base).
func At(base Reg, disp int32) Memory { return Memory{Base: base, Index: NoReg, Scale: 1, Disp: disp} }

func (i *Inst) has(p prefixes) bool { return i.prefixes&p != 0 }
func (i *Inst) wide() bool          { return i.rex&rexW != 0 }
func (i *Inst) hasMemory() bool     { return i.has(hasModRM) && i.modRM < 0xc0 }
func (i *Inst) extension() uint8    { return i.modRM >> 3 & 7 }
func (i *Inst) regField() Reg       { return Reg(i.extension() | i.rex&rexR<<1) }
func (i *Inst) opcodeReg() Reg      { return Reg(i.op&7 | i.rex&rexB<<3) }

// rmField returns the register that the r/m field names, or NoReg when it names memory.
func (i *Inst) rmField() Reg {
	if i.modRM < 0xc0 {
		return NoReg
	}
	return Reg(i.modRM&7 | i.rex&rexB<<3)
}

// memory returns the memory operand. A RIP-relative one has neither base nor index.
func (i *Inst) memory() Memory {
	m := At(NoReg, i.Disp)
	base := i.modRM & 7
	if base == 4 {
		base = i.sib & 7
		if index := Reg(i.sib>>3&7 | i.rex&rexX<<2); index != RSP {
			m.Index, m.Scale = index, 1<<(i.sib>>6)
		}
	}
	if base != 5 || i.modRM >= 0x40 {
		m.Base = Reg(base | i.rex&rexB<<3)
	}
	return m
}
