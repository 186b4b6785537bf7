package plan

import (
	"github.com/temper-opt/temper/internal/base/portable"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/origin"
)

// chooseBranches decides for each piece which edge it branches by, and whether it needs a jump to go on.
func (s *Scheduler) chooseBranches() {
	for _, pieces := range s.Pieces {
		for i := range pieces {
			p := &pieces[i]
			next := NoLabel
			if i+1 < len(pieces) {
				next = pieces[i+1].Label
			}
			if s.IsStub(p.Label) {
				p.Onward, p.Branch = s.edgeOf(p.Label), NoEdge
				p.NeedsJump = next == NoLabel || s.Target(p.Onward) != next
			} else {
				p.Onward, p.Branch = s.waysOut(int32(p.Label), next)
				p.NeedsJump = p.Onward != NoEdge && !s.leadsTo(p.Onward, next)
			}
		}
	}
}

// leadsTo reports whether an edge runs straight into the next piece.
func (s *Scheduler) leadsTo(edge int32, next Label) bool {
	return next != NoLabel && s.Destination(edge) == next
}

// waysOut returns the edge by which a block that is followed by next goes on, and the one that it branches by.
func (s *Scheduler) waysOut(block int32, next Label) (onward, branch int32) {
	fall, taken := int32(NoEdge), int32(NoEdge)
	for edge, end := s.Graph.DirectOut(block); edge < end; edge++ {
		switch s.Graph.Edges[edge].Kind {
		case lift.Fall:
			fall = edge
		case lift.Taken:
			taken = edge
		}
	}
	switch s.Graph.Blocks[block].Ending {
	case lift.Jumps, lift.BranchesFixed: // a fixed branch cannot be turned round, so its fall-through gets the jump
		return taken, fall
	case lift.Branches:
		if far, near, isFrequent := s.frequentWayOut(taken, fall); isFrequent {
			return far, near
		}
		fallIsDearer := s.Destination(fall) != next && s.count(fall) > s.count(taken)
		if s.leadsTo(taken, next) || fallIsDearer {
			return taken, fall
		}
	}
	return fall, taken
}

// frequentWayOut reports whether the more frequent of a branch's edges leaves the copy, and returns that one first.
// Where conditions are short it needs a jump in any case, which should be its only one.
func (s *Scheduler) frequentWayOut(taken, fall int32) (far, near int32, isFrequent bool) {
	far, near = taken, fall
	if s.count(fall) > s.count(taken) {
		far, near = fall, taken
	}
	isFrequent = s.count(far) > s.count(near) && s.Destination(far) == NoLabel
	return far, near, isFrequent && s.program.Arch.HasShortConditions()
}

// GuardEdge returns the edge by which the guard of a block's table load leaves for the original, or NoEdge.
func (s *Schedule) GuardEdge(block int32) int32 {
	if d := s.Graph.Blocks[block].Dispatch; d < 0 || !s.Graph.Dispatches[d].Guarded {
		return NoEdge
	}
	for edge, end := s.Graph.Out(block); edge < end; edge++ {
		if s.Graph.Edges[edge].Kind == lift.OutOfRange {
			return edge
		}
	}
	return NoEdge
}

func (s *Scheduler) countTakenBranches() {
	s.TakenBranches, s.InlinedBranches = 0, nil
	if s.Counts == nil {
		return
	}
	if s.Expansion != nil {
		s.InlinedBranches = map[*lift.Function]uint64{}
	}
	for _, pieces := range s.Pieces {
		for i := range pieces {
			p := &pieces[i]
			if s.ContextOf(p.Label) == origin.NoContext {
				s.TakenBranches += s.takenBy(p)
			} else {
				s.InlinedBranches[s.program.FunctionAt(s.Graph.Blocks[p.Label].Addr)] += s.takenBy(p)
			}
		}
	}
}

// takenBy returns how often a piece takes a branch.
func (s *Scheduler) takenBy(p *Piece) (taken uint64) {
	add := func(count float64) { taken += portable.Uint64(min(p.share*count, 1<<63) + 0.5) }
	if p.NeedsJump {
		add(s.weight(p.Onward))
	}
	if p.Branch != NoEdge {
		add(s.weight(p.Branch))
	}
	if s.IsStub(p.Label) {
		return taken
	}
	block := int32(p.Label)
	if guard := s.GuardEdge(block); guard != NoEdge {
		add(s.weight(guard))
	}
	if s.Graph.Blocks[block].Ending == lift.Leaves {
		add(s.outflow[block])
	}
	return taken
}
