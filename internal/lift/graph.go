package lift

import (
	"slices"
	"sort"
	"sync"

	"github.com/temper-opt/temper/internal/isa"
)

// Outside stands for a block at the end of an edge that is not in the function.
const Outside = -1

// Graph is the control flow of one function, as far as its entries lead.
//
// The graph is closed: a copy is entered only by the Enter and Land edges, and whatever leaves it does not come back
// by any other way. So what holds on all paths of the graph holds in the copy, whatever the original can do.
type Graph struct {
	Function   *Function
	Blocks     []Block // the entry's part, then the cold parts, each by address, and then one for each table
	Edges      []Edge  // by source, those from Outside first
	Calls      []Call
	Tables     []Table
	Dispatches []Dispatch
	PadSites   []PadSite // by address
	// TargetSites is set for counting alone.
	TargetSites []TargetSite
	// Patch is where a jump to the copy can safely overwrite the original, or zero.
	Patch uint64
	// PatchSkips is the length of a first instruction that the original runs before that jump, and that the copy must
	// not run again.
	PatchSkips uint8
	// Bypassed says that the original may be entered although there is a copy.
	Bypassed bool

	firstLower int // the first block that stands below the one before it, as a cold part may, or zero

	jumpsListed sync.Once
	jumpedTo    []uint64 // see IsJumpedTo
}

// Block is a straight run of instructions, or stands for a jump table and has none.
type Block struct {
	Addr      uint64
	Len       uint32 // in the original
	Body      uint32 // bytes before the direct branch that ends it, if one does
	Size      uint32 // Len, less padding
	Instrs    uint32
	FirstEdge int32
	Dispatch  int32 // the one whose load is here, or -1
	Ending    Ending
	Cond      isa.Cond
	// MayStop says that control can leave, or come twice, between its start and its end: by a call, for instance.
	MayStop         bool
	HasBranchMarker bool // starts with a branch marker
	// InExclusive says that some edge into it or out of it is so.
	InExclusive bool
	// JumpsWithFlags says that it ends in an indirect jump which no table explains, and that the flags may be read if
	// that is no tail call after all.
	JumpsWithFlags bool
}

// Ending says how a block ends.
type Ending uint8

// The endings, with the edges that each has.
const (
	Falls         Ending = iota // Fall
	Jumps                       // Taken
	Branches                    // Fall and Taken
	BranchesFixed               // Fall and Taken, by an instruction that is copied as it is
	Leaves                      // a return or an indirect jump: any number of ToTable, and perhaps Unresolved
	Selects                     // a table's block: Case
)

// EdgeKind says how control takes an edge.
type EdgeKind uint8

// The kinds of edge.
const (
	Enter      EdgeKind = iota // from another function
	Land                       // from the unwinder
	Fall                       // to the next instruction
	Taken                      // by a direct branch
	ToTable                    // by an indirect jump
	Case                       // by an entry of a table
	OutOfRange                 // to the original's load, with an index beyond the known entries, or with another table
	Unresolved                 // by an indirect jump that may land in the original
)

// Edge is a way between blocks. It passes over padding and lone jumps.
type Edge struct {
	Addr     uint64 // where the original goes first
	From, To int32
	Kind     EdgeKind
	Jumps    uint8 // how many taken branches it costs in the original
	// FlagsLive says that the status flags may be read before they are next replaced. It is set for counting alone.
	FlagsLive bool
	// InExclusive says that it lies between a load-exclusive and its store, where no code may be added.
	InExclusive bool
}

// Call is a call instruction. Target is zero when it is not known.
type Call struct {
	Addr, Target uint64
	Block        int32
}

// PadSite is a range of code whose exceptions enter a landing pad.
type PadSite struct{ Start, End, Pad uint64 }

// PadSitesIn returns the sites that overlap a range of addresses.
func (g *Graph) PadSitesIn(start, end uint64) []PadSite {
	first := sort.Search(len(g.PadSites), func(i int) bool { return g.PadSites[i].End > start })
	sites := g.PadSites[first:]
	count := sort.Search(len(sites), func(i int) bool { return sites[i].Start >= end })
	return sites[:count]
}

// Table is a jump table as one kind of dispatch uses it. The copy gets a private one, and the old is never changed.
type Table struct {
	Addr uint64
	// Origin is what the private table's entries count from.
	// They are addresses of 8 bytes if it is zero, and else offsets of 4.
	Origin  uint64
	Shift   uint8   // how many low bits an offset leaves out
	Entries []int32 // edges
	// Restores gives for some of those edges the registers that must get the values they have in the original.
	Restores map[int32][]Restore
}

// Restore is a register and its value.
type Restore struct {
	Reg       isa.Reg
	IsAddress bool
	Value     int64
}

// Dispatch is an instruction that reads a jump table.
type Dispatch struct {
	Addr        uint64
	Load        isa.Operation // a load, or JumpMem
	Base        uint64        // the value of the operand's base register, or zero
	Table       int32
	Guarded     bool // it may leave for the old load, after one of the next two
	ChecksIndex bool // the index is not proved to be within the entries
	ChecksBase  bool // Base is a guess, which Comparand gets
	Untracked   bool
	// Narrowed says that the table of addresses becomes one of offsets, which needs no relocations.
	// The index register is spent on the offset if Load has no destination of its own.
	Narrowed bool
	// KeepsFlags says that adding such an offset must not change the status flags.
	KeepsFlags bool

	// The rest is for an architecture with pages. Scratch is NoReg on any other.
	// Scratch gets the private table's address. If it is the base register, that may need its value back.
	Scratch      isa.Reg
	RestoresBase bool
	Comparand    isa.Reg
	// NarrowSum is the address of a sum in the same block that takes fewer bits than a private entry has, or zero.
	NarrowSum uint64
}

// SpendsIndex reports whether the copy overwrites the index register.
func (d *Dispatch) SpendsIndex() bool {
	return d.Narrowed && d.Scratch == isa.NoReg && (d.Load.Dst == isa.NoReg || d.Load.Dst == d.Load.Mem.Base)
}

// Out returns the range of a block's edges.
func (g *Graph) Out(block int32) (first, end int32) {
	if int(block)+1 < len(g.Blocks) {
		return g.Blocks[block].FirstEdge, g.Blocks[block+1].FirstEdge
	}
	return g.Blocks[block].FirstEdge, int32(len(g.Edges))
}

// DirectOut is Out for a block that goes on by itself or by a direct branch, and else an empty range.
// An indirect jump may have an edge for each of thousands of tables.
func (g *Graph) DirectOut(block int32) (first, end int32) {
	if g.Blocks[block].Ending >= Leaves {
		return 0, 0
	}
	return g.Out(block)
}

// Restores returns the registers that must get their values back on an edge.
func (g *Graph) Restores(edge int32) []Restore {
	if e := &g.Edges[edge]; e.Kind == Case {
		firstTable := len(g.Blocks) - len(g.Tables)
		return g.Tables[int(e.From)-firstTable].Restores[edge]
	}
	return nil
}

// BlockAtOrAfter returns the block that holds addr or else the next by address, if any, and whether it holds addr.
func (g *Graph) BlockAtOrAfter(addr uint64) (block int32, holds bool) {
	block = Outside
	ascending := [...]struct{ first, end int }{{0, g.firstLower}, {g.firstLower, len(g.Blocks) - len(g.Tables)}}
	for _, run := range ascending {
		code := g.Blocks[run.first:run.end]
		i := sort.Search(len(code), func(i int) bool { return code[i].Addr+uint64(code[i].Len) > addr })
		if i < len(code) && (block == Outside || code[i].Addr < g.Blocks[block].Addr) {
			block = int32(run.first + i)
		}
	}
	return block, block != Outside && g.Blocks[block].Addr <= addr
}

// IsJumpedTo reports whether an edge other than a fall-through goes to addr first.
func (g *Graph) IsJumpedTo(addr uint64) bool {
	g.jumpsListed.Do(func() {
		for _, e := range g.Edges {
			if e.Kind != Fall {
				g.jumpedTo = append(g.jumpedTo, e.Addr)
			}
		}
		slices.Sort(g.jumpedTo)
	})
	_, found := slices.BinarySearch(g.jumpedTo, addr)
	return found
}
