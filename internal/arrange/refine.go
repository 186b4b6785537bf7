package arrange

import (
	"math"

	"github.com/temper-opt/temper/internal/attach"
	"github.com/temper-opt/temper/internal/emit"
	"github.com/temper-opt/temper/internal/profile"
)

// Shares of all the instructions that the profile ran.
const (
	busyShare = 0.99 // what the busy blocks run together
	tailShare = 1e-7 // the jumps that a byte of repeated code must save
	loopShare = 1e-5 // the rounds of a loop that is worth staying in the copy for
)

// Refine makes the choices that weigh a function against the whole program: what is padded, repeated, inlined and left behind.
func Refine(plans []emit.Plan, counts []*attach.Counts, cold ColdBlocks, inline bool) {
	executed, leastBusy := weigh(plans, counts)
	muchIsCold := coldBytes(plans) > muchCold
	for i, c := range counts {
		plan, rare := &plans[i], uint64(0)
		leaves := cold == ColdLeave
		plan.Inlinable = inline
		if c != nil {
			markBusy(plan, c, leastBusy)
			plan.TailWorth, plan.KeepsEntry = executed*tailShare, isBrief(plan, c)
			measured := c.Basis == profile.Measured
			if measured {
				rare = uint64(executed * loopShare)
			}
			// In Go, a copy's tables are as large as its code.
			leaves = leaves || cold != ColdCopy && (plan.Graph.Function.Go != nil || measured && muchIsCold)
		}
		if leaves {
			leaveBehind(plan, rare)
		}
	}
}

// class sorts counts, four classes to each doubling, by a float's first bits.
func class(count uint64) int {
	return int(math.Float64bits(float64(count)+1)>>50 - math.Float64bits(1)>>50)
}

// weigh returns how many instructions ran, and the lowest class of the blocks that together ran nearly all of them.
func weigh(plans []emit.Plan, counts []*attach.Counts) (executed float64, leastBusy int) {
	var byClass [4*64 + 1]float64
	for i, plan := range plans {
		for _, b := range plan.Hot {
			if counts[i] != nil {
				count := counts[i].Blocks[b].Value
				instrs := float64(count) * float64(plan.Graph.Blocks[b].Instrs)
				byClass[class(count)], executed = byClass[class(count)]+instrs, executed+instrs
			}
		}
	}
	leastBusy = len(byClass)
	for covered := 0.0; covered < busyShare*executed && leastBusy > 1; covered += byClass[leastBusy] {
		leastBusy--
	}
	return executed, leastBusy
}

func markBusy(plan *emit.Plan, counts *attach.Counts, leastBusy int) {
	for _, b := range plan.Hot {
		if class(counts.Blocks[b].Value) >= leastBusy {
			if plan.Busy == nil {
				plan.Busy = make([]bool, len(plan.Graph.Blocks))
			}
			plan.Busy[b] = true
		}
	}
}
