// Package isa describes machine instructions in terms that hold on every architecture.
//
// An [Arch] has the facts of one architecture. A file's header chooses it, and the rest of Temper asks it rather than
// assume a register, a length or an opcode. Package decode reads instructions.
//
// Both the rewriter and the checker use this package, so it holds only facts about the processor, the ABI and
// compilers, and no reasoning about programs.
package isa

import "debug/elf"

// Arch is an architecture. It never changes, and goroutines may share it.
type Arch struct {
	Name    string // as users know it
	Machine elf.Machine
	// Plain returns the table of plain instructions, which is the same each time.
	Plain  func() *PlainLengths
	Idioms Idioms

	// MaxLen is the length of the longest instruction.
	MaxLen uint64
	// PCQuantum divides the address and the length of every instruction.
	PCQuantum uint64
	// PatchLen is the length of the longest direct jump, such as the one that overwrites an old entry.
	PatchLen uint64
	// Reach is how far such a jump or a direct call gets: less than that forwards, and that far backwards.
	Reach uint64
	// ConditionalReach is the same for the longest conditional branch.
	ConditionalReach uint64
	// HasPages says that no instruction holds a whole address. Code forms that of a page, and adds an offset.
	HasPages bool
	// PadsStrings says that compilers fill each string up to a whole word, so that its end often looks like an address.
	PadsStrings bool
	// FavorsDensity says that no gain from padding or from repeated code has been measured on its processors. So the
	// code that runs gets no padding, and grows little.
	FavorsDensity bool
	// Filler is the byte of the trap that fills space where control never comes.
	Filler byte

	// Negative is the condition that tests for a negative result.
	Negative Cond
	// Equal is the condition that two compared values are equal.
	Equal Cond
	// Rarest is the condition below 16 that branches have least often, if ever.
	Rarest Cond
	// AsFlags returns the condition on the flags, below 16, that a branch would have after a comparison of its own.
	AsFlags func(Cond) Cond
	// Holds reports whether a condition holds when the register of the status flags has a value. It is nil where Linux
	// puts no such register in a sample.
	Holds func(c Cond, flags uint32) bool

	// Registers is how many general registers there are. They are numbered from zero.
	Registers                  Reg
	StackPointer, FramePointer Reg
	// Link is the register in which a call leaves its return address. It is NoReg if a call pushes that.
	Link Reg
	// CallerSaved holds the registers that the C ABI lets a callee change.
	CallerSaved Regs
	// Arguments holds the registers in which a callee may get a pointer.
	Arguments Regs
	// Result is the register in which the C ABI returns a pointer.
	Result Reg
	// Results holds the registers in which the C ABI returns integers.
	Results Regs
	// CallScratch is the register that the C ABI lets the way to a function destroy, as the PLT does.
	// GoScratch is one that holds nothing at a call or return of compiled Go code.
	CallScratch, GoScratch Reg
	// VeneerScratch holds the registers that the C ABI lets a linker's code destroy on the way of any call to another
	// section or module, apart from a call through a TLS descriptor.
	VeneerScratch Regs
	// GoSpare holds registers that pass no value to or from a compiled Go function, and that it need not keep.
	// It passes one in them to assembly only from where it has put it there itself.
	GoSpare Regs
	// GoUnsaved holds the registers that a goroutine loses when a signal preempts it.
	GoUnsaved Regs
	// GoTemporary is one of those that Go's assembler uses within a block, or NoReg.
	GoTemporary Reg
	// ShadowStack is the property by which a file says that it may run with a shadow stack.
	ShadowStack Property
	// MarkedTargets is the property by which a file has Linux enforce its branch markers. It is zero if there is none.
	MarkedTargets Property
	// ReturnAddressSize is how many bytes a call pushes. So at a function's entry, the frame's address is that far
	// above the stack pointer.
	ReturnAddressSize int32

	// PageSize is the largest unit in which a kernel maps segments, and MinPageSize the smallest.
	PageSize, MinPageSize uint64
	CFI                   CFI
	Relocations           Relocations
	Extensions            Extensions
	MappingSymbols        MappingSymbols
}

// Reaches reports whether a direct jump or call at one address can lead to another.
func (a *Arch) Reaches(from, to uint64) bool { return to-from+a.Reach < 2*a.Reach }

// HasShortConditions reports whether a conditional branch needs the help of a jump to get far.
func (a *Arch) HasShortConditions() bool { return a.ConditionalReach < a.Reach }

// Property is a bit in a word of a file's GNU property note.
type Property struct{ Type, Bit uint32 }
