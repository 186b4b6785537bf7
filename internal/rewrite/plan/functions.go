package plan

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/rewrite/emit"
	"github.com/temper-opt/temper/layout"
)

// Functions returns the copies in a new order. The three slices have the same indexes.
func Functions(plans []emit.Plan, counts []*attach.Counts, copies []*emit.Copy, opts layout.FunctionOptions) ([]*emit.Copy, error) {
	index := make(map[uint64]int, len(plans))
	for i, plan := range plans {
		index[plan.Graph.Function.Addr] = i
	}
	calls := &layout.CallGraph{Functions: make([]layout.Function, len(plans))}
	for i, plan := range plans {
		if calls.Functions[i].Size = copies[i].HotSize(); counts[i] == nil {
			continue
		}
		g := plan.Graph
		calls.Functions[i].Count = counts[i].Blocks[0].Value
		offsets, offset := make([]int, len(g.Blocks)), 0
		for _, b := range plan.Hot {
			offsets[b], offset = offset, offset+int(g.Blocks[b].Size)
		}
		add := func(block int32, target, count uint64) {
			if to, copied := index[target]; copied && count > 0 {
				calls.Calls = append(calls.Calls, layout.Call{From: i, To: to, Offset: offsets[block], Count: count})
			}
		}
		for _, call := range g.Calls {
			add(call.Block, call.Target, counts[i].Blocks[call.Block].Value)
		}
		for j, e := range g.Edges {
			if e.To == lift.Outside && e.Kind == lift.Taken {
				add(e.From, e.Addr, counts[i].Edges[j].Value)
			}
		}
	}
	order, err := layout.Functions(calls, opts)
	ordered := make([]*emit.Copy, len(order))
	for place, i := range order {
		ordered[place] = copies[i]
	}
	return ordered, err
}
