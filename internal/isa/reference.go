package isa

// Ref is the field by which an instruction names an address relative to its own: a branch's distance, or the
// displacement of a pc-relative operand. Whoever moves the instruction must write that field anew.
type Ref struct {
	Kind RefKind
	At   uint8 // the field's offset in the instruction
}

// RefKind says how such a field is encoded, and so how far it reaches.
type RefKind uint8

// The kinds of reference.
const (
	NoRef RefKind = iota
	Rel8          // a signed byte, counted from the instruction's end
	Rel32         // four signed bytes, counted from the instruction's end
	// The others are bit fields in a word of four bytes.
	Branch26  // reaches 128 MiB
	Cond19    // reaches 1 MiB
	Test14    // reaches 32 KiB
	Literal19 // a load that reaches 1 MiB
	Adr21     // forms an address within 1 MiB
	Page21    // forms the address of a page within 4 GiB, to which later instructions add an offset
)

// RefPageSize is the size of the pages that a Page21 reference counts, whatever size the kernel uses.
const RefPageSize = 4096

// Len returns how many bytes hold the field.
func (k RefKind) Len() uint8 {
	switch k {
	case Rel8:
		return 1
	case NoRef:
		return 0
	}
	return 4
}

// HasRef reports whether the instruction means something else at another address.
func (i *Inst) HasRef() bool { return i.Ref.Kind != NoRef }

// PCRelative reports whether the instruction has a memory operand that is relative to its own address.
func (i *Inst) PCRelative() bool { return i.HasRef() && !i.Flow.Direct() }

// Target returns the address that a direct branch or a pc-relative operand names, given the instruction's own.
func (i *Inst) Target(addr uint64) uint64 {
	end := addr + uint64(i.Len)
	if i.Flow.Direct() {
		return end + uint64(i.Imm)
	}
	if i.Ref.Kind == Page21 {
		return addr&^(RefPageSize-1) + uint64(int64(i.Disp))*RefPageSize
	}
	return end + uint64(int64(i.Disp))
}
