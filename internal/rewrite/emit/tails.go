package emit

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
)

// maxTail is how many bytes may be repeated in place of one jump.
const maxTail = 48

// A place is one appearance of a piece in the copy.
type place struct {
	label
	repeat bool    // nothing jumps to it
	share  float64 // of the piece's executions
}

// repeatTails replaces the frequent jumps of the hot area by a second copy of the few blocks that they lead to,
// where those end in a taken branch anyway.
func (a *assembler) repeatTails() {
	for area, pieces := range a.pieces {
		a.places[area] = a.places[area][:0]
		for _, l := range pieces {
			a.places[area] = append(a.places[area], place{label: l, share: 1})
		}
	}
	if a.plan.TailWorth == 0 || a.program.HasProbes(a.graph.Function) {
		return
	}
	pieces := a.pieces[hot]
	a.positions = slices.Repeat([]int32{-1}, len(a.graph.Blocks))
	for i, l := range pieces {
		if a.stubEdge(l) < 0 {
			a.positions[l] = int32(i)
		}
	}
	places, left := a.places[hot][:0], slices.Repeat([]float64{1}, len(a.graph.Blocks))
	for i, l := range pieces {
		places = append(places, place{label: l})
		if edge := a.closingEdge(l, labelAt(pieces, i+1)); edge >= 0 {
			for _, p := range a.bestTail(edge, labelAt(pieces, i+1)) {
				places, left[p.label] = append(places, p), max(0, left[p.label]-p.share)
			}
		}
	}
	for i := range places {
		if p := &places[i]; a.stubEdge(p.label) >= 0 {
			p.share = 1
		} else if !p.repeat {
			p.share = left[p.label]
		}
	}
	if len(places) > len(pieces) {
		places = a.withoutUnreached(places)
	}
	a.places[hot] = places
}

// withoutUnreached drops the hot blocks whose repeats have taken all their ways in. Nothing can be proved about dead code.
func (a *assembler) withoutUnreached(places []place) []place {
	for i, p := range places {
		if !p.repeat && a.stubEdge(p.label) < 0 {
			a.positions[p.label] = int32(i)
		}
	}
	reached := make([]bool, len(places))
	var work []int32
	reach := func(i int32) {
		if i >= 0 && !reached[i] {
			reached[i], work = true, append(work, i)
		}
	}
	follow := func(edge int32) {
		if to := a.target(edge); to != noLabel {
			reach(a.positions[to])
		}
	}
	for edge, e := range a.graph.Edges {
		if e.From == lift.Outside || a.copied[e.From] && a.positions[e.From] < 0 {
			follow(int32(edge))
		}
	}
	for e := range a.sideDoors {
		reach(a.positions[e.To])
	}
	for ; len(work) > 0; work = work[1:] {
		i, intoRepeat := work[0], int32(-1)
		block := int32(places[i].label)
		if int(i)+1 < len(places) && places[i+1].repeat {
			intoRepeat, _ = a.waysOut(block, places[i+1].label)
			reach(i + 1)
		}
		for edge, end := a.graph.DirectOut(block); edge < end; edge++ {
			if edge != intoRepeat {
				follow(edge)
			}
		}
	}
	kept := places[:0]
	for i, p := range places {
		if reached[i] || a.stubEdge(p.label) >= 0 {
			kept = append(kept, p)
		}
	}
	return kept
}

func labelAt(pieces []label, i int) label {
	if i < len(pieces) {
		return pieces[i]
	}
	return noLabel
}

// closingEdge returns the edge that needs a jump after a block that is followed by next, or -1.
func (a *assembler) closingEdge(block, next label) int32 {
	if a.stubEdge(block) >= 0 {
		return -1
	}
	switch a.graph.Blocks[block].Ending {
	case lift.Falls, lift.Jumps, lift.Branches:
		if edge, _ := a.waysOut(int32(block), next); next == noLabel || a.destination(edge) != next {
			return edge
		}
	}
	return -1
}

// bestTail returns the blocks from an edge's target on, in their hot order, that save the most jumps beyond their
// worth if they are repeated before next.
func (a *assembler) bestTail(edge int32, next label) []place {
	to := a.destination(edge)
	if to == noLabel || a.stubEdge(to) >= 0 || a.positions[to] < 0 {
		return nil
	}
	var tail []place
	pieces, jumps := a.pieces[hot], a.plan.weight(edge)
	flow, size, best, length := jumps, uint32(0), 0.0, 0
	for i := int(a.positions[to]); ; i++ {
		block := int32(pieces[i])
		b := &a.graph.Blocks[block]
		if size += b.Size; size > maxTail || b.Ending == lift.BranchesFixed || block == a.graph.Edges[edge].From {
			break
		}
		total := a.weightOut(block)
		tail = append(tail, place{label(block), true, min(1, flow/max(float64(a.inflow[block]), 1))})
		onward := a.flowInto(block, labelAt(pieces, i+1)) / total
		saved := jumps - flow*onward + flow*a.flowInto(block, next)/total
		if gain := saved - a.plan.TailWorth*float64(size); gain > best {
			best, length = gain, len(tail)
		}
		if flow *= onward; flow == 0 || a.stubEdge(pieces[i+1]) >= 0 {
			break
		}
	}
	return tail[:length]
}

// weight is an edge's count, or one if there are no counts.
func (p *Plan) weight(edge int32) float64 {
	if p.EdgeCounts == nil {
		return 1
	}
	return float64(p.EdgeCounts[edge])
}

// weightOut returns the weight of a block's edges, and at least one.
func (a *assembler) weightOut(block int32) float64 {
	if a.plan.EdgeCounts == nil {
		first, end := a.graph.Out(block)
		return float64(max(end-first, 1))
	}
	return max(a.outflow[block], 1)
}

// flowInto returns the weight that runs from a block into the piece after it, with no branch taken.
func (a *assembler) flowInto(block int32, next label) float64 {
	for edge, end := a.graph.DirectOut(block); edge < end && next != noLabel; edge++ {
		if kind := a.graph.Edges[edge].Kind; (kind == lift.Fall || kind == lift.Taken) && a.destination(edge) == next {
			return a.plan.weight(edge)
		}
	}
	return 0
}
