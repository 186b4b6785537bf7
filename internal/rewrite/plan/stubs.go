package plan

import (
	"slices"

	"github.com/temper-opt/temper/internal/base/groups"
	"github.com/temper-opt/temper/internal/base/reuse"
	"github.com/temper-opt/temper/internal/lift"
)

// stubPlace says where an edge's stub stands.
type stubPlace uint8

const (
	noStub stubPlace = iota
	unplaced
	afterSource
	beforeTarget
	outOfLine
)

// StubPrecedesTarget reports whether an edge has a stub that stands right before the edge's target.
func (s *Schedule) StubPrecedesTarget(edge int32) bool { return s.stubs[edge] == beforeTarget }

// placeStubs puts the stubs among the blocks, where each costs the fewest jumps.
func (s *Scheduler) placeStubs() {
	s.findStubs()
	leading, incoming := s.chooseLeadingStubs(), s.countedEdgesByTarget()
	for area := range Areas {
		s.order[area] = s.order[area][:0]
		for _, index := range s.blocksIn(area) {
			block := int32(index)
			if s.Graph.Blocks[block].Ending == lift.Selects {
				continue // a table has no code
			}
			if s.Counters != nil && block > 0 {
				s.placeCountersBefore(area, incoming.Of(index))
			} else if leading != nil && leading[block] != NoEdge && !s.runsInto(s.order[area], block, leading[block]) {
				s.placeStub(area, leading[block], beforeTarget)
			}
			s.order[area] = append(s.order[area], Label(block))
			// A loop's stub goes before the stub of the way out, so that an iteration takes one branch, not two.
			first, end := s.Graph.Out(block)
			for edge := end - 1; edge >= first; edge-- {
				if s.followsSource(edge) {
					s.placeStub(area, edge, afterSource)
				}
			}
		}
	}
	for edge := range int32(len(s.stubs)) {
		if s.stubs[edge] == unplaced {
			s.placeStub(s.areaOfStub(edge), edge, outOfLine)
		}
	}
}

// countedEdgesByTarget groups the edges of a counting copy. Those that leave it come after those of the last block.
func (s *Scheduler) countedEdgesByTarget() groups.Groups {
	g := s.Graph
	if s.Counters == nil {
		return groups.Groups{}
	}
	return groups.By(len(g.Blocks)+1, len(g.Edges), func(edge int) int {
		if to := g.Edges[edge].To; to != lift.Outside {
			return int(to)
		}
		return len(g.Blocks)
	})
}

// placeCountersBefore puts the stubs of a block's incoming edges right before it. Any of them may be frequent, and a
// short jump over the others costs less than a visit to another cache line.
func (s *Scheduler) placeCountersBefore(area Area, incoming []int32) {
	for _, edge := range incoming {
		if !s.followsSource(edge) {
			s.placeStub(area, edge, beforeTarget)
		}
	}
}

// placeStub puts an edge's stub at the present end of an area, if it has one that is still unplaced.
func (s *Scheduler) placeStub(area Area, edge int32, where stubPlace) {
	if s.stubs[edge] == unplaced {
		s.stubs[edge] = where
		s.order[area] = append(s.order[area], s.stubOf(edge))
	}
}

func (s *Scheduler) areaOfStub(edge int32) Area {
	if s.Counts != nil && s.count(edge) == 0 && !s.Graph.Function.Unsplittable {
		return ColdArea
	}
	return HotArea
}

// findStubs marks the edges that need a stub.
func (s *Scheduler) findStubs() {
	g := s.Graph
	s.stubs = reuse.Zeroed(s.stubs, len(g.Edges))
	for edge, index := range s.Counters {
		if index != NoCounter {
			s.stubs[edge] = unplaced
		}
	}
	for _, t := range g.Tables {
		for edge := range t.Restores {
			if s.copied[g.Edges[edge].From] {
				s.stubs[edge] = unplaced
			}
		}
	}
}

// chooseLeadingStubs returns for each block the edge whose stub most deserves to stand before it, or NoEdge.
// It returns nil if no block has one.
func (s *Scheduler) chooseLeadingStubs() (leading []int32) {
	for edge := range int32(len(s.stubs)) {
		if s.stubs[edge] == noStub {
			continue
		}
		to := s.Target(edge)
		if to == NoLabel || s.followsSource(edge) {
			continue
		}
		if leading == nil {
			leading = slices.Repeat([]int32{NoEdge}, len(s.Graph.Blocks))
		}
		if leading[to] == NoEdge || s.count(edge) > s.count(leading[to]) {
			leading[to] = edge
		}
	}
	return leading
}

// followsSource reports whether an edge's stub belongs right after its source. That holds for a fall-through, for a
// jump, and for a branch that goes backwards, as a loop's does.
func (s *Scheduler) followsSource(edge int32) bool {
	e := &s.Graph.Edges[edge]
	if e.Kind != lift.Taken {
		return e.Kind == lift.Fall
	}
	return s.Graph.Blocks[e.From].Ending == lift.Jumps || e.To != lift.Outside && e.To <= e.From
}

// runsInto reports whether the last of the labels would run straight into a block, at least as often as the rival edge
// enters it.
func (s *Scheduler) runsInto(labels []Label, block, rival int32) bool {
	if len(labels) == 0 {
		return false
	}
	first, end := s.edgesOut(labels[len(labels)-1])
	for edge := first; edge < end; edge++ {
		if s.Graph.Edges[edge].To == block && edge != rival && s.count(edge) >= s.count(rival) {
			return true
		}
	}
	return false
}

// edgesOut returns the range of the edges that leave a block or a stub.
func (s *Scheduler) edgesOut(l Label) (first, end int32) {
	if s.IsStub(l) {
		return s.edgeOf(l), s.edgeOf(l) + 1
	}
	return s.Graph.Out(int32(l))
}
