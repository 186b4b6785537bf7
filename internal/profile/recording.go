package profile

import "math"

// File is what one profile file holds.
type File struct {
	// Format is one of temper, pprof, perf.data, fdata, yaml and pre-aggregated.
	Format string
	// Parts has one part, unless the file was merged from profiles that cannot be added up without their program.
	Parts []Part
}

// Part is either counts on graphs or a recording.
type Part struct {
	// Weight multiplies the part's counts against others of its kind. Each kind gets an equal total, times the greatest
	// weight among its parts. So the sum of parts of one kind and weight has that weight too.
	Weight    float64
	Profile   *Profile
	Recording *Recording
}

// Recording is what a profiler saw, before it is set against a program.
type Recording struct {
	// Samples and Branches are the file's totals, in a module or not. A sample with a branch stack is
	// one sample, and each entry of the stack one branch.
	Samples, Branches uint64
	// Events names what triggered the samples, where the file says so.
	Events  []string
	Modules []*Module
}

// Space says what a module's places are.
type Space uint8

// The spaces. The values are part of the stored format.
const (
	FileOffsets Space = iota
	Addresses         // as linked; in a position-independent file, from its first segment
	Symbols           // see [InSymbol]
)

// Place is a byte of a module's code.
type Place uint64

// Elsewhere is the end of a branch that is not in the module.
const Elsewhere Place = math.MaxUint64

// InSymbol returns the place at an offset from one of a module's symbols.
func InSymbol(symbol int, offset uint32) Place { return Place(symbol)<<32 | Place(offset) }

// Symbol undoes InSymbol.
func (p Place) Symbol() (symbol int, offset uint32) { return int(p >> 32), uint32(p) }

// Pair is the two ends of a branch, of a straight run or of a link in a call chain.
type Pair struct{ From, To Place }

// State is a place where the program was interrupted, with the processor's status flags at that moment.
type State struct {
	Place Place
	Flags uint32 // as the architecture's register has them
}

// Module is what was seen of one program or library, summed over all the processes that mapped it.
type Module struct {
	Path string // empty if the file does not name it
	// BuildID may be cut short or padded with zeros, as perf does.
	BuildID []byte
	Space   Space
	Symbols []string // spelt as BOLT does

	// Samples counts where the program was interrupted.
	Samples map[Place]uint64
	// States counts those samples again that came with the status flags.
	States map[State]uint64
	// Callers counts the calls that were under way then, each by a byte of its call instruction.
	Callers map[Place]uint64
	// Links counts those calls again, each with the place that the frame below it had reached.
	Links map[Pair]uint64
	// Branches counts transfers from an instruction to another. In fdata they include those to the next instruction.
	Branches map[Pair]uint64
	// Runs counts straight runs from one instruction to another, in which no branch was taken before the last.
	Runs map[Pair]uint64

	// Sources repeats Samples and Callers by source position, where the file has that.
	Sources []Source
	// Outlines holds the functions of a file that describes blocks and not addresses.
	Outlines []Outline
}

// NewModule returns a module in which nothing has been seen.
func NewModule(path string, buildID []byte, space Space) *Module {
	return &Module{
		Path:     path,
		BuildID:  buildID,
		Space:    space,
		Samples:  map[Place]uint64{},
		States:   map[State]uint64{},
		Callers:  map[Place]uint64{},
		Links:    map[Pair]uint64{},
		Branches: map[Pair]uint64{},
		Runs:     map[Pair]uint64{},
	}
}

// Source is an instruction's position in the source, with what was seen there.
type Source struct {
	Place            Place   // Elsewhere if the file has no address for it
	Frames           []Frame // the innermost inlined call first, and the function that holds the code last
	Samples, Callers uint64
	// Callees divides Callers by the function of the frame below, where that has a name. It is nil if there are none.
	Callees map[string]uint64
}

// AddCallee adds to the count of one of the source's callees.
func (s *Source) AddCallee(function string, count uint64) {
	if s.Callees == nil {
		s.Callees = map[string]uint64{}
	}
	s.Callees[function] = Plus(s.Callees[function], count)
}

// Frame is a line of a function. FirstLine is where the function starts, or zero.
type Frame struct {
	Function        string
	Line, FirstLine int32
}

// Outline is a function as BOLT's YAML describes it.
type Outline struct {
	Name       string // spelt as BOLT does
	Entered    uint64
	AllBlocks  int            // Blocks leaves out those with no counts
	DepthFirst bool           // the ids are in depth-first order, and not in that of addresses
	Blocks     []OutlineBlock // by id
}

// OutlineBlock is a block of an outline.
type OutlineBlock struct {
	ID     int32
	Instrs uint32
	// Offset is the low 16 bits of the distance from the function's start, or -1 if the file has no block hashes.
	Offset     int32
	Samples    uint64
	Entered    uint64 // from outside the function, as a landing pad is
	Calls      []OutlineCall
	Successors []OutlineEdge
}

// OutlineCall is a call from an offset in its block. Callee is empty if the file does not describe that function.
type OutlineCall struct {
	Offset uint32
	Callee string
	Count  uint64
}

// OutlineEdge leads to the block with an id.
type OutlineEdge struct {
	To    int32
	Count uint64
}

// Plus adds two counts, and stops at the largest.
func Plus(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }
