package arrange

import (
	"math"

	"github.com/temper-opt/temper/internal/attach"
	"github.com/temper-opt/temper/internal/emit"
)

// MarkBusy marks the most frequent blocks, which together run nearly all the instructions.
func MarkBusy(plans []emit.Plan, counts []*attach.Counts) {
	const busyShare = 0.99
	// Classes of counts, four to each doubling, spare sorting them. They are a float's first bits.
	class := func(count uint64) int { return int(math.Float64bits(float64(count)+1)>>50 - math.Float64bits(1)>>50) }
	var executed [4*64 + 1]float64
	total := 0.0
	for i, plan := range plans {
		for _, b := range plan.Hot {
			if counts[i] != nil {
				count := counts[i].Blocks[b].Value
				instrs := float64(count) * float64(plan.Graph.Blocks[b].Instrs)
				executed[class(count)], total = executed[class(count)]+instrs, total+instrs
			}
		}
	}
	lowest := len(executed)
	for covered := 0.0; covered < busyShare*total && lowest > 1; covered += executed[lowest] {
		lowest--
	}
	for i := range plans {
		plan := &plans[i]
		for _, b := range plan.Hot {
			if counts[i] != nil && class(counts[i].Blocks[b].Value) >= lowest {
				if plan.Busy == nil {
					plan.Busy = make([]bool, len(plan.Graph.Blocks))
				}
				plan.Busy[b] = true
			}
		}
	}
}
