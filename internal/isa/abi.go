package isa

import "debug/elf"

// CFI says how call frame information describes an architecture. A column is DWARF's number for a register.
type CFI struct {
	// Columns is how many columns Temper understands. They are numbered from zero, and there are at most 128.
	Columns                                   uint8
	StackPointer, FramePointer, ReturnAddress uint8
	// PC is the column that stands for the program counter in rules and expressions.
	PC uint8
	// SignState is the column that says whether the return address is signed. It is zero if none ever is.
	SignState uint8
	// CodeAlign and DataAlign are the factors of addresses and of offsets, as compilers give them.
	CodeAlign uint64
	DataAlign int64
	// Preserved has a bit for each column whose value in a caller's frame is known.
	Preserved uint64
	// FollowPatch is the end of a DWARF expression that yields a function's entry. If the function starts with a jump
	// such as the one at an old entry, it replaces that address by the jump's target.
	FollowPatch []byte
	// SFrameABI is the architecture's number in the header of .sframe.
	SFrameABI uint8
}

// SignsReturnAddresses reports whether the tables may have the extensions for pointer authentication and memory tags.
func (c *CFI) SignsReturnAddresses() bool { return c.SignState != 0 }

// RelocationType is the number of a kind of relocation, which differs between architectures.
type RelocationType uint32

// Relocations has the types of the dynamic relocations that store an address.
type Relocations struct {
	Relative  RelocationType // the load bias plus the addend
	IRelative RelocationType // what the resolver at such an address returns
	Absolute  RelocationType // a symbol's address plus the addend
	GlobDat   RelocationType // a symbol's address, in a slot of the GOT
	JumpSlot  RelocationType // the same, in a slot that only the PLT reads

	TLSDescriptor RelocationType // a function that finds a thread's variable, and its argument
}

// Extensions tells the features of a loader that Temper does not support. Each function returns the name of the one
// that its argument belongs to, or nothing.
type Extensions struct {
	OfTag        func(elf.DynTag) string
	OfRelocation func(RelocationType) string
}

// MappingSymbols has the names of the symbols that say where code and data start within a section. They are empty if
// the architecture has none. A name may go on with a dot and anything.
type MappingSymbols struct{ Code, Data string }
