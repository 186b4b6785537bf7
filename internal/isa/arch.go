// Package isa describes machine instructions in terms that hold on every architecture.
//
// An [Arch] has the facts of one architecture and its decoder. A file's header chooses it, and the rest of Temper
// asks it rather than assume a register, a length or an opcode. Both the rewriter and the checker use this package,
// so it holds only what the processor's manual and the ABI say, and no reasoning about programs.
package isa

import "debug/elf"

// Arch is an architecture. It never changes, and goroutines may share it.
type Arch struct {
	Name    string // as users know it
	Machine elf.Machine
	Decoder Decoder
	Idioms  Idioms

	// MaxLen is the length of the longest instruction.
	MaxLen uint64
	// PCQuantum divides the address and the length of every instruction.
	PCQuantum uint64
	// PatchLen is the length of a jump that reaches any copy, such as the one that overwrites an old entry.
	PatchLen uint64
	// Filler is the byte of the trap that fills space where control never comes.
	Filler byte

	// Registers is how many general registers there are. They are numbered from zero.
	Registers                  Reg
	StackPointer, FramePointer Reg
	// CallerSaved holds the registers that the C ABI lets a callee change.
	CallerSaved Regs
	// ReturnAddressSize is how many bytes a call pushes. So at a function's entry, the frame's address is that far
	// above the stack pointer.
	ReturnAddressSize int32

	// PageSize is the unit in which segments are mapped.
	PageSize    uint64
	CFI         CFI
	Relocations Relocations
}

// Decoder reads the instructions of one architecture. The methods of [Inst] say what each answer means.
//
// Instructions are passed by value, since a pointer that goes through an interface would move them to the heap.
type Decoder interface {
	Decode(code []byte) (in Inst, ok bool)
	// Plain returns the same table each time.
	Plain() *PlainLengths

	Effects(in Inst) Effects
	FlagEffects(in Inst) FlagEffects
	Operation(in Inst) Operation
	Has(in Inst, trait Trait) bool
	Cost(in Inst) Cost
	Signature(in Inst, isAddress func(int64) bool) Signature

	// HoldsWhenNegative reports whether a condition tests for a negative result.
	HoldsWhenNegative(c Cond) bool
	// Text returns the assembly text of an instruction, which starts code and stands at addr.
	// name spells the target of a branch. The text is empty if the instruction has none that can be trusted.
	Text(in Inst, code []byte, addr uint64, name func(target uint64) string) string
}
