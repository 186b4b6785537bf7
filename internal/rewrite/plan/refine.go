package plan

import (
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/emit"
)

// Shares of all the instructions that the profile ran.
const (
	busyShare = 0.99 // what the busy blocks run together
	tailShare = 1e-7 // the jumps that a byte of repeated code must save
	loopShare = 1e-5 // the rounds of a loop that is worth staying in the copy for
)

// busiestBytes is some times what a processor's cache of decoded instructions holds, since programs have phases.
// Padding more branches only makes the code larger.
const busiestBytes = 32 << 10

// Refine makes the choices that weigh a function against the whole program: what is padded, repeated, inlined and left behind.
func Refine(plans []emit.Plan, counts []*attach.Counts, cold ColdBlocks, inline bool) {
	executed, least := weigh(plans, counts)
	muchIsCold := coldBytes(plans) > muchCold
	for i, c := range counts {
		plan, rare := &plans[i], uint64(0)
		leaves := cold == ColdLeave
		plan.Inlinable = inline
		if c != nil {
			markHeat(plan, c, least)
			plan.TailWorth, plan.KeepsEntry = executed*tailShare, isBrief(plan, c)
			measured := c.Basis == profile.Measured
			if measured {
				rare = uint64(executed * loopShare)
			}
			// In Go, a copy's tables are as large as its code.
			leaves = leaves || cold != ColdCopy && (plan.Graph.Function.Go != nil || measured && muchIsCold)
		}
		switch {
		case plan.Graph.Function.OnePiece:
			plan.Hot, plan.Cold, plan.KeepsEntry = append(slices.Clip(plan.Hot), plan.Cold...), nil, false
		case leaves:
			leaveBehind(plan, rare)
		}
	}
}

// class sorts counts, four classes to each doubling, by a float's first bits.
func class(count uint64) int {
	return int(math.Float64bits(float64(count)+1)>>50 - math.Float64bits(1)>>50)
}

// leastClasses are the lowest classes that have each heat.
type leastClasses struct{ busy, busiest int }

// weigh returns how many instructions ran. The busy blocks together ran nearly all of them.
func weigh(plans []emit.Plan, counts []*attach.Counts) (executed float64, least leastClasses) {
	var byClass [4*64 + 1]struct {
		instrs float64
		bytes  uint32
	}
	for i, plan := range plans {
		for _, b := range plan.Hot {
			if counts[i] != nil {
				count, block := counts[i].Blocks[b].Value, &plan.Graph.Blocks[b]
				sum, instrs := &byClass[class(count)], float64(count)*float64(block.Instrs)
				sum.instrs, sum.bytes, executed = sum.instrs+instrs, sum.bytes+block.Size, executed+instrs
			}
		}
	}
	least = leastClasses{len(byClass), len(byClass)}
	for covered, bytes := 0.0, uint32(0); covered < busyShare*executed && least.busy > 1; {
		least.busy--
		covered, bytes = covered+byClass[least.busy].instrs, bytes+byClass[least.busy].bytes
		if bytes <= busiestBytes {
			least.busiest = least.busy
		}
	}
	return executed, least
}

func markHeat(plan *emit.Plan, counts *attach.Counts, least leastClasses) {
	for _, b := range plan.Hot {
		c := class(counts.Blocks[b].Value)
		if c < least.busy {
			continue
		}
		if plan.Heat == nil {
			plan.Heat = make([]emit.Heat, len(plan.Graph.Blocks))
		}
		if plan.Heat[b] = emit.Busy; c >= least.busiest {
			plan.Heat[b] = emit.Busiest
		}
	}
}
