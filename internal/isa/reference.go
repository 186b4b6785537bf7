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
)

// Len returns how many bytes hold the field.
func (k RefKind) Len() uint8 {
	switch k {
	case Rel8:
		return 1
	case Rel32:
		return 4
	}
	return 0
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
	return end + uint64(int64(i.Disp))
}
