// Package emit turns block orders into the bytes of the copies, the patches to the old code, and the origin map.
//
// Assemble makes each function's copy on its own, with no addresses. Link then places the copies and joins them.
package emit

import (
	"context"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

// NoCounter marks an edge that is not counted.
const NoCounter = -1

// Plan says how to copy one function.
type Plan struct {
	Graph *lift.Graph
	// Hot and Cold together name each block at most once. Hot starts with the entry.
	// A block that is in neither stays behind: the edges to it go to the original.
	Hot, Cold []int
	// EdgeCounts says how often each edge is taken. It is nil when that is not known.
	EdgeCounts []uint64
	// Heat says which padding pays for each block. It is nil if none does.
	Heat []Heat
	// TailWorth is how many saved jumps make up for a byte of repeated code. Nothing is repeated if it is zero.
	TailWorth float64
	// Inlinable lets the function's fast path, if it has one, replace frequent calls of it.
	Inlinable bool
	// KeepsEntry leaves the old entry as it is, so that calls through a pointer run the original.
	KeepsEntry bool
	// Counters holds for each edge the index of the counter that it adds to. It is nil outside a counting copy.
	Counters []int32
}

// The areas of new code, in the order of their addresses.
const (
	hot = iota
	cold
	areas
)

// Copy is an assembled function.
type Copy struct {
	Function *lift.Function
	// TakenBranches is how many of the planned edge counts take a branch.
	TakenBranches uint64

	patch     uint64
	fragments [areas]Fragment
	entries   []mark // where other functions' calls and jumps go
	pads      []mark
	probes    []mark
	tables    []table
}

// HotSize returns the length of the copy's hot fragment.
func (c *Copy) HotSize() int { return len(c.fragments[hot].code) }

// Fragments yields the parts of the copy that have code, the hot one first.
func (c *Copy) Fragments(yield func(*Fragment) bool) {
	for area := range areas {
		if f := &c.fragments[area]; len(f.code) > 0 && !yield(f) {
			return
		}
	}
}

// Fragment is the code that a copy has in one area. Link uses up all of it but Addr.
type Fragment struct {
	Spans []origin.Span // with New counted from the fragment's start
	// Lead and Trail ask Link for bytes before and after the code, which no other fragment gets. The first run into it.
	Lead, Trail uint32
	Addr        uint64 // set by Link

	borrowed []origin.InlinedInst // counted like the spans
	code     []byte
	fixups   []fixup
	align    uint64
}

// Size returns the length of the code.
func (f *Fragment) Size() uint32 { return uint32(len(f.code)) }

// reference is a place whose address is not known until the copies are linked.
type reference struct {
	value uint32
	kind  referenceKind
}

type referenceKind uint8

const (
	inHot     referenceKind = hot // an offset in the copy's own fragment, as is the next
	inCold    referenceKind = cold
	oldByte   referenceKind = iota // an old address as it is
	oldEntry                       // an old address, or its copy if it has one that may be entered from outside
	counter                        // a counter's index
	tableAddr                      // the index of one of the copy's tables
)

// fixup is a 32-bit field. It gets the distance to its reference from the end of the instruction,
// or for a table, has the address added to it.
type fixup struct {
	at   uint32
	tail uint8 // bytes of the instruction after the field
	to   reference
}

// mark pairs an old address with its place in the copy.
type mark struct {
	old uint64
	at  reference
}

type table struct {
	origin  uint64
	entries []reference
	addr    uint64 // set by Link
}

// Assemble makes a copy for each plan.
func Assemble(ctx context.Context, program *lift.Program, plans []Plan) ([]*Copy, error) {
	copies := make([]*Copy, len(plans))
	paths := findFastPaths(program, plans)
	return copies, program.Workers.Each(ctx, len(plans), func() func(int) error {
		a := assembler{program: program, paths: paths}
		return func(i int) error {
			copies[i] = a.assemble(&plans[i])
			return nil
		}
	})
}

// assembler makes one copy after another, and reuses its slices.
type assembler struct {
	program *lift.Program
	paths   map[uint64]*fastPath
	plan    *Plan
	graph   *lift.Graph
	copy    *Copy

	copied    []bool      // by block
	stubs     []stubPlace // by edge
	pieces    [areas][]label
	places    [areas][]place // the pieces, with the repeated ones
	positions []int32        // by block, among the hot pieces
	share     float64        // of the present place
	items     []item
	bytes     []byte
	fixups    []itemFixup
	probes    []itemProbe
	landings  []landing
	inlined   []inlinedCall // those of the present fragment
	labels    []int32       // the item that each label stands at
	inflow    []uint64      // by block
	outflow   []float64
	scratch   Fragment
}

func (a *assembler) assemble(plan *Plan) *Copy {
	a.plan, a.graph, a.copy = plan, plan.Graph, &Copy{Function: plan.Graph.Function, patch: plan.Graph.Patch}
	if plan.KeepsEntry {
		a.copy.patch = 0
	}
	a.orderPieces()
	a.findFlows()
	a.repeatTails()
	a.translatePieces()
	a.relax()
	a.encode()
	a.recordPlaces()
	return a.copy
}

func (a *assembler) count(edge int32) uint64 {
	if a.plan.EdgeCounts == nil {
		return 0
	}
	return a.plan.EdgeCounts[edge]
}
