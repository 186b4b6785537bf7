package emit

import (
	"slices"

	"github.com/temper-opt/temper/internal/rewrite/plan"
)

// A processor predicts and fetches code one cache line at a time, so running over the end of a line costs about what a
// taken branch does. This file sizes the gaps of a hot fragment, and chooses where in a line it starts, so that few
// frequent runs of code cross such an end. It does that by dynamic programming, from the last item to the first.
//
// A phase is an offset within a line. Costs are in crossings.

// byPhase holds the least cost of the code from some item on, for each phase at which that item may start.
type byPhase [plan.LineSize]float32

// gapSizes holds a gap's best size for each phase at which it may start.
type gapSizes [plan.LineSize]uint8

func phaseAfter(phase, size int32) int32 { return (phase + size) & (plan.LineSize - 1) }

// fitLines fills a.gaps, with the first gap last, and sets the phase of the hot fragment.
func (a *Assembler) fitLines() {
	a.gaps = a.gaps[:0]
	var costs byPhase
	for i, it := range slices.Backward(a.items) {
		switch {
		case it.area != plan.HotArea:
		case it.kind == gap:
			costs = a.costsFromGap(&it, &costs)
		case it.kind == branchPadding:
			costs = a.costsFromBranchPadding(i, &costs)
		case it.size > 0:
			costs = costsFromCode(&it, &costs)
		}
	}
	step := max(a.padding.Alignment, int32(a.graph.Function.PointerAlignment))
	a.phase = 0
	for phase := step; phase < plan.LineSize; phase += step {
		if costs[phase] < costs[a.phase] {
			a.phase = phase
		}
	}
}

// costsFromCode adds the crossings into and within an item. Those that it has at every phase are left out.
func costsFromCode(it *item, next *byPhase) (costs byPhase) {
	shift := phaseAfter(0, it.size)
	wrapped := copy(costs[:], next[shift:])
	copy(costs[wrapped:], next[:])
	costs[0] += it.fallsIn
	for phase := plan.LineSize - min(it.size, plan.LineSize) + 1; phase < plan.LineSize; phase++ {
		costs[phase] += it.runs
	}
	return costs
}

func (a *Assembler) costsFromBranchPadding(index int, next *byPhase) (costs byPhase) {
	it := &a.items[index]
	for phase := range int32(plan.LineSize) {
		size := a.branchPaddingSize(phase, a.items[index+1:][:it.kept])
		costs[phase] = next[phaseAfter(phase, size)]
		if size > 0 {
			costs[phase] += it.runs
		}
	}
	return costs
}

// costsFromGap notes a gap's best sizes. Its bytes have a price, and so has running them.
func (a *Assembler) costsFromGap(it *item, next *byPhase) (costs byPhase) {
	var sizes gapSizes
	// Running a no-operation costs as much as a crossing.
	step, nopsPerByte := int32(a.program.Arch.PCQuantum), 1/float32(a.padding.NopLen)
	perByte := float32(a.schedule.PaddingPrice()) + float32(it.fallsIn*nopsPerByte)
	perStep := float32(perByte * float32(step))
	// The first round through the line finds the best gap that goes on into the next line.
	least, size := next[0], uint8(0)
	for at := 2*plan.LineSize - step; at >= 0; at -= step {
		phase := phaseAfter(at, 0)
		least += perStep
		size += uint8(step)
		if phase == 0 {
			least += it.fallsIn
		}
		costs[phase], sizes[phase] = next[phase], 0
		if padded := least + it.fallsIn; padded < next[phase] {
			costs[phase], sizes[phase] = padded, size
		}
		if next[phase] <= least {
			least, size = next[phase], 0
		}
	}
	a.gaps = append(a.gaps, sizes)
	return costs
}

// weighItems says how often the items of a piece run, and how often control falls into each.
func weighItems(p *plan.Piece, items []item) {
	fallsIn := p.FallsIn
	for i := range items {
		it := &items[i]
		it.runs, it.fallsIn = p.Runs, fallsIn
		if it.size > 0 || it.kind == branch {
			fallsIn = p.Runs
		}
	}
	isJump := func(it item) bool { return it.kind == branch && !it.form.Conditional }
	if last := slices.IndexFunc(items, isJump); last >= 0 && p.Branch != plan.NoEdge {
		items[last].runs, items[last].fallsIn = p.GoesOn, p.GoesOn
	}
}
