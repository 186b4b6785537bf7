package isa

// Idioms describes the code that an architecture's compilers and linkers write for fixed purposes.
// Each function is given the bytes from some instruction on. An architecture that lacks an idiom reports false.
type Idioms struct {
	// CallsMoreStack reports whether the two instructions before a return are those of a split-stack prologue.
	// Either slice is empty where the function has no such instruction.
	CallsMoreStack func(secondLast, last []byte) bool
	// StartsPatchable reports whether a function starts with room that a tracer may overwrite.
	StartsPatchable func(code []byte) bool
	// ReturnsCallersPC reports whether a function of size bytes does nothing but return its own return address.
	ReturnsCallersPC func(code []byte, size uint64) bool
	// ReadLinkageEntry reads the PLT entry that starts code and stands at addr.
	ReadLinkageEntry func(code []byte, addr uint64) (entry LinkageEntry, ok bool)
	// MayCallDescriptor reports whether the indirect call after an instruction may go through a TLS descriptor.
	MayCallDescriptor func(before, call []byte) bool
	// FindConstant returns an offset within the first instruction that holds or completes a constant of 64 bits, or -1.
	FindConstant func(code []byte, constant uint64) int
	// CanReaim reports whether a call or branch with such a reference has the architecture's whole reach.
	CanReaim func(kind RefKind) bool

	// AddressLen is the fewest bytes in which code that is not position-independent holds an address, and
	// MinLenWithAddress is the length of the shortest instruction that has such a field.
	AddressLen, MinLenWithAddress uint8
	// OperandReach is how far below itself an instruction can name memory.
	OperandReach int64
	// MostAfterCompare is how many instructions a proof passes between a bounds check and its branch.
	MostAfterCompare int32
}

// LinkageEntry is an entry of the PLT.
type LinkageEntry struct {
	Slot uint64 // in the GOT
	Jump uint64 // the address of the instruction that goes where the slot says
	// OnlyJumps says that the entry does nothing else, so that a caller may as well go through the slot itself.
	OnlyJumps bool
}
