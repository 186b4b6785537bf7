// Package amd64 decodes and encodes the x86-64 instructions that a rewriter needs to understand.
// It is the only package that knows an x86 opcode.
package amd64

import (
	"debug/elf"

	"github.com/temper-opt/temper/internal/isa"
)

// Arch returns the facts of x86-64.
func Arch() *isa.Arch {
	return &isa.Arch{
		Name:    "x86-64",
		Machine: elf.EM_X86_64,
		Plain:   plainLengths,

		MaxLen:           maxLen,
		PCQuantum:        1,
		PatchLen:         LongJumpLen,
		Reach:            1 << 31,
		ConditionalReach: 1 << 31,
		Filler:           breakpoint,

		Negative: Negative,
		Equal:    Equal,
		Rarest:   0, // overflow
		AsFlags:  func(c isa.Cond) isa.Cond { return c },
		Holds:    holds,

		Registers:         R15 + 1,
		StackPointer:      RSP,
		FramePointer:      RBP,
		Link:              isa.NoReg,
		CallerSaved:       callerSaved,
		Arguments:         callerSaved &^ RAX.Set(),
		Result:            RAX,
		Results:           1<<RAX | 1<<RDX,
		CallScratch:       R11,
		GoScratch:         R12,
		GoSpare:           R13.Set() | R15.Set(),
		GoTemporary:       isa.NoReg,
		ShadowStack:       isa.Property{Type: 0xc0000002, Bit: 2}, // GNU_PROPERTY_X86_FEATURE_1_AND and its SHSTK
		ReturnAddressSize: 8,

		PageSize:    4096,
		MinPageSize: 4096,
		CFI: isa.CFI{
			Columns:       33, // the general registers, the return address, and xmm0 to xmm15
			StackPointer:  7,
			FramePointer:  6,
			ReturnAddress: 16,
			PC:            16,
			CodeAlign:     1,
			DataAlign:     -8,
			Preserved:     1<<3 | 1<<6 | 1<<7 | 0b1111<<12 | 1<<16, // rbx, rbp, rsp, r12 to r15, and the pc
			FollowPatch:   followPatch(),
			SFrameABI:     3,
		},
		Relocations: isa.Relocations{
			Relative:  isa.RelocationType(elf.R_X86_64_RELATIVE),
			IRelative: isa.RelocationType(elf.R_X86_64_IRELATIVE),
			Absolute:  isa.RelocationType(elf.R_X86_64_64),
			GlobDat:   isa.RelocationType(elf.R_X86_64_GLOB_DAT),
			JumpSlot:  isa.RelocationType(elf.R_X86_64_JMP_SLOT),

			TLSDescriptor: isa.RelocationType(36), // R_X86_64_TLSDESC
		},
		Extensions: isa.Extensions{
			OfTag:        func(elf.DynTag) string { return "" },
			OfRelocation: func(isa.RelocationType) string { return "" },
		},
		Idioms: idioms(),
	}
}

// maxLen is the length of the longest instruction.
const maxLen = 15

// The general registers, by their numbers in the encoding.
const (
	RAX isa.Reg = iota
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
)

const (
	allRegs     isa.Regs = 0xffff
	callerSaved isa.Regs = 1<<RAX | 1<<RCX | 1<<RDX | 1<<RSI | 1<<RDI | 1<<R8 | 1<<R9 | 1<<R10 | 1<<R11
)

// The conditions that generated code uses.
const (
	Below      isa.Cond = 2
	NotBelow   isa.Cond = 3
	Equal      isa.Cond = 4
	NotEqual   isa.Cond = 5
	NotAbove   isa.Cond = 6
	Above      isa.Cond = 7
	Negative   isa.Cond = 8
	NotGreater isa.Cond = 14
)
