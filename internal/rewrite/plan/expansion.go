package plan

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile/match/attach"
)

// Expansion describes a plan's graph that has more than its function's own blocks, since calls were inlined or
// promoted. Such a graph is in the order of the code, with each callee in the place of its call.
type Expansion struct {
	Roles    []Role // by block
	Contexts []origin.Context
	Calls    ChangedCalls

	firstOf []int32 // for each block of the function's own graph, the first that stands for it
}

// ChangedCalls counts the places where a call is inlined, and where one is promoted.
type ChangedCalls struct{ Inlined, Promoted int }

// CountChangedCalls sums those of all the plans.
func CountChangedCalls(plans []Plan) (sum ChangedCalls) {
	for i := range plans {
		if e := plans[i].Expansion; e != nil {
			sum.Inlined += e.Calls.Inlined
			sum.Promoted += e.Calls.Promoted
		}
	}
	return sum
}

// Role says what a block of an expanded graph stands for. One that is not Code has no instructions of the original,
// and has the address of its call.
type Role struct {
	Kind RoleKind
	// Scratch is a register that the block may change, or isa.NoReg.
	Scratch isa.Reg
	// Context is that of the block, and Inner that of the frame which it opens or leaves.
	Context, Inner origin.ContextID
	// Target is the old address that the block calls or tests for.
	Target uint32
	// Closer is the ClosesFrame block of the frame that the block opens or leaves.
	Closer int32
	// Depth is how many bytes the frame of a CallsThunk block has below its return address.
	Depth int32
}

// isExit reports whether the block calls the rest of an inlined callee. It then goes on where the frame's Closer does.
func (r Role) isExit() bool { return r.Kind == CallsRest || r.Kind == CallsThunk }

// RoleKind is the work of a block. All but Code have the names of the spans that they make; see package origin.
type RoleKind uint8

// The kinds.
const (
	Code RoleKind = iota
	OpensFrame
	ClosesFrame
	CallsRest
	CallsThunk
	TestsTarget // its Taken edge is for the target, and its Fall edge for any other
	Promoted
)

// Role returns what a block of the plan's graph stands for.
func (p *Plan) Role(block int32) Role {
	if p.Expansion == nil {
		return Role{}
	}
	return p.Expansion.Roles[block]
}

// blockFor returns the first block of the plan's graph that stands for one of the function's own.
func (p *Plan) blockFor(own int32) int32 {
	if p.Expansion == nil {
		return own
	}
	return p.Expansion.firstOf[own]
}

// Own is a function as the program has it.
type Own struct {
	Graph *lift.Graph
	// Counts is nil if the function did not run, or if there is no profile.
	Counts *attach.Counts
}

// OwnBlocksIn returns the function's own blocks that start in an area, in their order there.
func (p *Plan) OwnBlocksIn(area Area) []int {
	if p.Expansion == nil {
		return p.blocksIn(area)
	}
	owners := make(map[int]int, len(p.Expansion.firstOf))
	for own, block := range p.Expansion.firstOf {
		owners[int(block)] = own
	}
	var blocks []int
	for _, block := range p.blocksIn(area) {
		if own, ok := owners[block]; ok {
			blocks = append(blocks, own)
		}
	}
	return blocks
}
