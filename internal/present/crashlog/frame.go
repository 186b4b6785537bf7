package crashlog

// Frame is what a log says of one place in the code. Each form gives only some of the fields.
type Frame struct {
	// Line is the number of the frame's line, and LastLine that of the last line that belongs to it.
	Line, LastLine int
	// Text is the part of the line that was read, without colours.
	Text string
	Role Role
	// Number counts the frames of a stack from 0, if IsNumbered.
	Number     int
	IsNumbered bool
	// MayBeInCall says that the form is one that steps back from a return address, as the sanitizers do.
	MayBeInCall bool
	// HasSource says that the log gives a file and a line. It may then repeat the frame for each inlined call.
	HasSource bool

	// Module is the path or the name of the frame's file. Where glibc names the main program, this is whatever stands
	// in argv[0], so only its last word is known to belong to it. Lead then has the whole line up to its end.
	Module, Lead string
	// BuildID is that file's, in hex.
	BuildID string

	// PC is the address at run time, or zero.
	PC uint64
	// Offset counts from what From says.
	Offset uint64
	From   Anchor
	// Symbol goes with FromSymbol and FromGoFunction, and SourceLine with the latter.
	Symbol     string
	SourceLine int
	// MappingSize goes with FromMapping. Code has the bytes from the pc on, if the kernel has printed them.
	MappingSize uint64
	Code        []byte
}

// Role is what a frame's form tells of its address.
type Role uint8

// The roles.
const (
	// Unsure is for an address that came from an unwinder, which does not say where a signal has arrived.
	Unsure Role = iota
	// Stopped is for the address of an instruction that was about to run.
	Stopped
	// Announced is the same, on a line that stands before a stack, which may have the address again.
	Announced
	// Caller is for a return address, unless a Trampoline comes before it.
	Caller
	// Trampoline is the frame that the kernel puts between a signal's handler and the code that was interrupted.
	Trampoline
)

// Anchor is what an offset counts from.
type Anchor uint8

// The anchors.
const (
	NoOffset       Anchor = iota
	FromLinkedZero        // the offset is the address as linked
	FromSymbol            // a dynamic symbol
	FromGoFunction        // an entry in Go's function table
	FromFileStart         // the offset is a position in the file
	FromMapping           // the start of one of the file's executable mappings
)
