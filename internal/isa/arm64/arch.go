// Package arm64 decodes and encodes the AArch64 instructions that a rewriter needs to understand.
package arm64

import (
	"debug/elf"

	"github.com/temper-opt/temper/internal/isa"
)

// Arch returns the facts of AArch64.
func Arch() *isa.Arch {
	const features = 0xc0000000 // GNU_PROPERTY_AARCH64_FEATURE_1_AND
	return &isa.Arch{
		Name:    "AArch64",
		Machine: elf.EM_AARCH64,
		Plain:   plainLengths,

		MaxLen:           Len,
		PCQuantum:        Len,
		PatchLen:         Len,
		Reach:            1 << 27,
		ConditionalReach: 1 << 20,
		HasPages:         true,
		PadsStrings:      true,
		FavorsDensity:    true,
		Filler:           0, // four make udf #0

		Negative: Negative,
		Equal:    Equal,
		Rarest:   always,
		AsFlags:  asFlags,

		Registers:     SP + 1,
		StackPointer:  SP,
		FramePointer:  FP,
		Link:          LR,
		CallerSaved:   callerSaved,
		Arguments:     1<<9 - 1, // x8 points at a large result
		Result:        X0,
		Results:       1<<X0 | 1<<X1,
		CallScratch:   X17,
		GoScratch:     X17,
		VeneerScratch: 1<<X16 | 1<<X17,
		GoSpare:       1<<X18 | 1<<X27,
		GoUnsaved:     1<<X18 | 1<<X27,
		GoTemporary:   X27,
		ShadowStack:   isa.Property{Type: features, Bit: 4}, // GCS
		MarkedTargets: isa.Property{Type: features, Bit: 1}, // BTI

		PageSize:    64 << 10,
		MinPageSize: 4 << 10,
		CFI:         cfi(),
		Relocations: isa.Relocations{
			Relative:      isa.RelocationType(elf.R_AARCH64_RELATIVE),
			IRelative:     isa.RelocationType(elf.R_AARCH64_IRELATIVE),
			Absolute:      isa.RelocationType(elf.R_AARCH64_ABS64),
			GlobDat:       isa.RelocationType(elf.R_AARCH64_GLOB_DAT),
			JumpSlot:      isa.RelocationType(elf.R_AARCH64_JUMP_SLOT),
			TLSDescriptor: isa.RelocationType(elf.R_AARCH64_TLSDESC),
		},
		Extensions:     extensions(),
		MappingSymbols: isa.MappingSymbols{Code: "$x", Data: "$d"},
		Idioms:         idioms(),
	}
}

// Len is the length of every instruction.
const Len = 4

// The general registers that have a purpose. An encoding's number 31 means SP in some fields, and zero in the others.
// The zero register is isa.NoReg.
const (
	X0  isa.Reg = 0
	X1  isa.Reg = 1
	X16 isa.Reg = 16
	X17 isa.Reg = 17
	X18 isa.Reg = 18 // Linux gives it no purpose, and Go leaves it alone
	X27 isa.Reg = 27 // the temporary of Go's assembler
	X28 isa.Reg = 28 // Go's g
	FP  isa.Reg = 29
	LR  isa.Reg = 30
	SP  isa.Reg = 31
)

const (
	allRegs     = ^isa.Regs(0)
	callerSaved = isa.Regs(1<<(X18+1)-1) | 1<<LR
)
