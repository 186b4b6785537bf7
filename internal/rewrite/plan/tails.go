package plan

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
)

// maxTail is how many bytes may be repeated in place of one jump.
const maxTail = 48

// repeatTails replaces the frequent jumps of the hot area by a second copy of the few blocks that they lead to,
// where those end in a taken branch anyway. Compilers call this tail duplication.
func (s *Scheduler) repeatTails() {
	if s.ByteWorth == 0 || !mayRepeatBlocks(s.program, s.Graph.Function) {
		return
	}
	order := s.order[HotArea]
	s.positions = slices.Repeat([]int32{-1}, len(s.Graph.Blocks))
	s.notePositions(s.Pieces[HotArea])

	pieces := s.Pieces[HotArea][:0]
	left := slices.Repeat([]float64{1}, len(s.Graph.Blocks)) // the share that no repeat has taken, by block
	for i, l := range order {
		pieces = append(pieces, Piece{Label: l, share: 1})
		next := labelAt(order, i+1)
		for _, repeat := range s.bestTail(s.jumpAfter(l, next), next) {
			pieces = append(pieces, repeat)
			left[repeat.Label] = max(0, left[repeat.Label]-repeat.share)
		}
	}
	for i, p := range pieces {
		if s.isFirstOfBlock(p) {
			pieces[i].share = left[p.Label]
		}
	}
	if len(pieces) > len(order) {
		pieces = s.withoutUnreached(pieces)
	}
	s.Pieces[HotArea] = pieces
}

// isFirstOfBlock reports whether a piece is the appearance of a block that jumps lead to.
func (s *Scheduler) isFirstOfBlock(p Piece) bool { return !p.IsRepeat && !s.IsStub(p.Label) }

func (s *Scheduler) notePositions(pieces []Piece) {
	for i, p := range pieces {
		if s.isFirstOfBlock(p) {
			s.positions[p.Label] = int32(i)
		}
	}
}

func labelAt(labels []Label, i int) Label {
	if i < len(labels) {
		return labels[i]
	}
	return NoLabel
}

// jumpAfter returns the edge that needs a jump after a block that is followed by next, or NoEdge.
func (s *Scheduler) jumpAfter(l, next Label) int32 {
	if s.IsStub(l) || s.Role(int32(l)).isExit() {
		return NoEdge
	}
	switch s.Graph.Blocks[l].Ending {
	case lift.Falls, lift.Jumps, lift.Branches:
		if edge, _ := s.waysOut(int32(l), next); !s.leadsTo(edge, next) {
			return edge
		}
	}
	return NoEdge
}

// bestTail returns the blocks from a jump's target on, in their hot order, that save the most jumps beyond their
// worth if they are repeated in place of the jump, and so before next.
func (s *Scheduler) bestTail(jump int32, next Label) []Piece {
	if jump == NoEdge {
		return nil
	}
	to := s.Destination(jump)
	if to == NoLabel || s.IsStub(to) || s.positions[to] < 0 {
		return nil
	}
	var (
		tail     []Piece
		size     uint32
		bestGain float64
		bestLen  int
	)
	order, jumps := s.order[HotArea], s.weight(jump)
	flow := jumps // what is left of it at the present block
	for i := int(s.positions[to]); ; i++ {
		block := int32(order[i])
		b := &s.Graph.Blocks[block]
		size += b.Size
		if size > maxTail || !s.mayRepeat(block) || block == s.Graph.Edges[jump].From {
			break
		}
		share := min(1, flow/max(float64(s.inflow[block]), 1))
		tail = append(tail, Piece{Label: Label(block), IsRepeat: true, share: share})

		// If the tail ends here, what used to run on needs a jump, and what goes to next no longer does.
		total := s.weightOut(block)
		runsOn := s.flowInto(block, labelAt(order, i+1)) / total
		saved := jumps - float64(flow*runsOn) + flow*s.flowInto(block, next)/total
		if gain := saved - float64(s.ByteWorth*float64(size)); gain > bestGain {
			bestGain, bestLen = gain, len(tail)
		}
		flow *= runsOn
		if flow == 0 || s.IsStub(order[i+1]) {
			break
		}
	}
	return tail[:bestLen]
}

// weightOut returns the weight of a block's edges, and at least one.
func (s *Scheduler) weightOut(block int32) float64 {
	if s.Counts == nil {
		first, end := s.Graph.Out(block)
		return float64(max(end-first, 1))
	}
	return max(s.outflow[block], 1)
}

// flowInto returns the weight that runs from a block into the piece after it, with no branch taken.
func (s *Scheduler) flowInto(block int32, next Label) float64 {
	for edge, end := s.Graph.DirectOut(block); edge < end; edge++ {
		if kind := s.Graph.Edges[edge].Kind; (kind == lift.Fall || kind == lift.Taken) && s.leadsTo(edge, next) {
			return s.weight(edge)
		}
	}
	return 0
}

// withoutUnreached drops the hot blocks whose repeats have taken all their ways in.
// Nothing can be proved about dead code.
func (s *Scheduler) withoutUnreached(pieces []Piece) []Piece {
	s.notePositions(pieces)
	reached := make([]bool, len(pieces))
	var work []int32
	reach := func(position int32) {
		if position >= 0 && !reached[position] {
			reached[position] = true
			work = append(work, position)
		}
	}
	follow := func(edge int32) {
		if to := s.Target(edge); to != NoLabel {
			reach(s.positions[to])
		}
	}
	for edge, e := range s.Graph.Edges {
		if e.From == lift.Outside || s.copied[e.From] && s.positions[e.From] < 0 { // not from a hot piece
			follow(int32(edge))
		}
	}
	for _, block := range s.InnerEntries {
		reach(s.positions[block])
	}
	for ; len(work) > 0; work = work[1:] {
		position, intoRepeat := work[0], int32(NoEdge)
		block := int32(pieces[position].Label)
		if int(position)+1 < len(pieces) && pieces[position+1].IsRepeat {
			intoRepeat, _ = s.waysOut(block, pieces[position+1].Label)
			reach(position + 1)
		}
		for edge, end := s.Graph.DirectOut(block); edge < end; edge++ {
			if edge != intoRepeat {
				follow(edge)
			}
		}
	}
	kept := pieces[:0]
	for i, p := range pieces {
		if reached[i] || s.IsStub(p.Label) {
			kept = append(kept, p)
		}
	}
	return kept
}
