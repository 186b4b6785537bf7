package target

// Code collects what a [Target] writes, so that the caller can give it origins and referents.
type Code struct {
	Bytes []byte
	Runs  []Run
	// Depth is how far the stack pointer is below the original's, for the runs that are added next.
	Depth uint8
}

// Run is one or more instructions in Code.Bytes, with at most one field.
type Run struct {
	Start, Len int32
	Depth      uint8
	Field      Field // counted from Start
	// Offset is added to the address to which the field refers.
	Offset int32
}

// Add ends a run. extended is Bytes with the run's instructions appended.
func (c *Code) Add(extended []byte, field Field) {
	start := len(c.Bytes)
	c.Runs = append(c.Runs, Run{Start: int32(start), Len: int32(len(extended) - start), Depth: c.Depth, Field: field})
	c.Bytes = extended
}

// Displace makes the field of the last run refer to an offset from its address.
func (c *Code) Displace(offset int32) { c.Runs[len(c.Runs)-1].Offset = offset }

// Field is a part of an instruction that refers to an address which is not known until the copies are placed.
// The zero Field stands for none.
type Field struct {
	At   uint32
	Kind FieldKind
	// Tail is how many bytes of the instruction follow the field.
	Tail uint8
}

// FieldKind says how a field holds its address.
type FieldKind uint8

// The kinds of field. All addresses lie below elfimage.AddressLimit, so a kind reaches all unless it says otherwise.
const (
	NoField FieldKind = iota
	Rel32             // four bytes that get the distance from the instruction's end
	Add32             // four bytes to which the address is added

	// The others are bit fields of the instruction at the field's offset.
	Branch26      // reaches as far as isa.Arch.Reach
	Cond19        // reaches 1 MiB
	Adr21         // likewise
	Page21        // the address's page
	PageOffset    // its offset in that page
	PageAndOffset // both, in this instruction and the next
)

// Routine is code that copies no function, such as the start-up routine of a counting copy, before it has an address.
type Routine struct {
	Code, Data []byte
	// WorkspaceSize is how much zeroed memory it needs right after the counters.
	WorkspaceSize uint64
	Fixups        []RoutineFixup
}

// RoutineFixup makes a field of a routine's code refer to an offset from a base.
type RoutineFixup struct {
	Field  Field
	Base   Base
	Offset uint64
}

// Base is a place that a routine refers to.
type Base uint8

// The bases.
const (
	InProgram  Base = iota // the offset is an old address
	InData                 // the routine's data
	InCounters             // the counters, and the workspace after them
	Bases
)
