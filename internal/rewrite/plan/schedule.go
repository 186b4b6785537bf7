package plan

import (
	"github.com/temper-opt/temper/internal/base/reuse"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

// Schedule lists everything in the copy of one function, in order. It leaves no choice but the lengths of branches.
type Schedule struct {
	*Plan
	Pieces [Areas][]Piece
	// TakenBranches is how often the function's own code takes a branch in the copy, by the plan's counts.
	// InlinedBranches has the same for each function that is inlined there.
	TakenBranches   uint64
	InlinedBranches map[*lift.Function]uint64

	copied []bool      // by block
	stubs  []stubPlace // by edge
	areas  []Area      // by label
}

// Piece is one appearance of a block, or of a stub. A stub is the code that runs on an edge: a counter, or what
// restores registers after a jump table.
type Piece struct {
	Label Label
	// Onward is the edge by which the piece goes on, and Branch the one that its conditional branch takes.
	// Either may be NoEdge.
	Onward, Branch int32
	// NeedsJump says that Onward does not lead to the next piece.
	NeedsJump bool
	// IsRepeat marks a further appearance of a block, which nothing jumps to.
	IsRepeat bool

	// The rest is set only in the hot area of a copy that is fitted to cache lines.
	MayFollowGap bool
	// Runs is how often the piece runs, FallsIn how often the one before runs into it, and GoesOn the count of Onward.
	Runs, FallsIn, GoesOn float32

	share float64 // of the block's executions
}

// NoEdge stands for a missing edge.
const NoEdge = -1

// Label names a block by its index or, after all the blocks, a stub by its edge's.
type Label int32

// NoLabel stands for a place outside the copy.
const NoLabel Label = -1

// Labels returns how many labels there are.
func (s *Schedule) Labels() int { return len(s.Graph.Blocks) + len(s.Graph.Edges) }

// IsStub reports whether a label names a stub, and not a block.
func (s *Schedule) IsStub(l Label) bool { return int(l) >= len(s.Graph.Blocks) }

func (s *Schedule) stubOf(edge int32) Label { return Label(len(s.Graph.Blocks)) + Label(edge) }
func (s *Schedule) edgeOf(stub Label) int32 { return int32(stub) - int32(len(s.Graph.Blocks)) }

// ContextOf returns the context of a label. A stub is on an edge from a jump table, and so never inlined.
func (s *Schedule) ContextOf(l Label) origin.ContextID {
	if s.IsStub(l) {
		return origin.NoContext
	}
	return s.Role(int32(l)).Context
}

// IsCopied reports whether a block is in the copy.
func (s *Schedule) IsCopied(block int32) bool { return s.copied[block] }

// AreaOf returns where a block or a stub of the copy stands.
func (s *Schedule) AreaOf(l Label) Area { return s.areas[l] }

// Destination returns the piece that an edge leads to first: its stub if it has one, and else its [Schedule.Target].
func (s *Schedule) Destination(edge int32) Label {
	if s.stubs[edge] != noStub {
		return s.stubOf(edge)
	}
	return s.Target(edge)
}

// Target returns the block that an edge ends in, or NoLabel if that is not in the copy.
func (s *Schedule) Target(edge int32) Label {
	if to := s.Graph.Edges[edge].To; to != lift.Outside && s.copied[to] {
		return Label(to)
	}
	return NoLabel
}

// Scheduler makes one schedule after another. It reuses its memory, so that the schedules of a large program need
// never all exist at once. One goroutine may use it.
type Scheduler struct {
	Schedule
	program *lift.Program

	order     [Areas][]Label // the blocks and stubs, each once
	positions []int32        // by block, among the hot pieces, or -1
	inflow    []uint64       // by block
	outflow   []float64      // by block
}

// NewScheduler returns a scheduler for the functions of a program.
func NewScheduler(program *lift.Program) *Scheduler { return &Scheduler{program: program} }

// Next returns the schedule for a plan, which is valid until the next call.
func (s *Scheduler) Next(p *Plan) *Schedule {
	s.Plan = p
	s.markCopied()
	s.sumFlows()
	s.placeStubs()
	s.listPieces()
	s.repeatTails()
	s.chooseBranches()
	s.weighPieces()
	s.countTakenBranches()
	return &s.Schedule
}

func (s *Scheduler) markCopied() {
	s.copied = reuse.Zeroed(s.copied, len(s.Graph.Blocks))
	for area := range Areas {
		for _, block := range s.blocksIn(area) {
			s.copied[block] = true
		}
	}
}

// sumFlows sums the counts of the edges into and out of each block.
func (s *Scheduler) sumFlows() {
	s.inflow = reuse.Zeroed(s.inflow, len(s.Graph.Blocks))
	s.outflow = reuse.Zeroed(s.outflow, len(s.Graph.Blocks))
	if s.Counts == nil {
		return
	}
	for edge, e := range s.Graph.Edges {
		if e.To != lift.Outside {
			s.inflow[e.To] += s.count(int32(edge))
		}
		if e.From != lift.Outside {
			s.outflow[e.From] += float64(s.count(int32(edge)))
		}
	}
}

// listPieces gives each block and stub its one piece.
func (s *Scheduler) listPieces() {
	s.areas = reuse.Zeroed(s.areas, s.Labels())
	for area, labels := range s.order {
		s.Pieces[area] = s.Pieces[area][:0]
		for _, l := range labels {
			s.Pieces[area] = append(s.Pieces[area], Piece{Label: l, share: 1})
			s.areas[l] = Area(area)
		}
	}
}
