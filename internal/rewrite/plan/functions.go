package plan

import (
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/layout"
)

// OrderFunctions returns the indexes of the plans in the order of their copies.
// hotSizes has the length of each copy's hot code.
func OrderFunctions(plans []Plan, hotSizes []int, order layout.FunctionOrder) ([]int, error) {
	indexes := make(map[uint64]int, len(plans))
	for i, p := range plans {
		indexes[p.Graph.Function.Addr] = i
	}
	graph := &layout.CallGraph{Functions: make([]layout.Function, len(plans))}
	for i := range plans {
		p := &plans[i]
		graph.Functions[i].Size = hotSizes[i]
		if p.Counts == nil {
			continue
		}
		graph.Functions[i].Count = p.Counts.Blocks[0].Value
		offsets := hotOffsets(p)
		for call, count := range p.calls {
			if callee, copied := indexes[call.Target]; copied && count > 0 {
				edge := layout.Call{From: i, To: callee, Offset: offsets[call.Block], Count: count}
				graph.Calls = append(graph.Calls, edge)
			}
		}
		for _, target := range p.Counts.Targets {
			if callee, copied := indexes[target.Addr]; copied {
				edge := layout.Call{From: i, To: callee, Offset: hotSizes[i] / 2, Count: target.Count}
				graph.Calls = append(graph.Calls, edge)
			}
		}
	}
	return layout.Functions(graph, layout.FunctionOptions{Order: order})
}

// hotOffsets returns roughly where each hot block will start in the copy.
func hotOffsets(p *Plan) []int {
	offsets := make([]int, len(p.Graph.Blocks))
	offset := 0
	for _, b := range p.Hot {
		offsets[b] = offset
		offset += int(p.Graph.Blocks[b].Size)
	}
	return offsets
}

// calls yields the function's calls and then its tail calls, each with its count.
func (p *Plan) calls(yield func(lift.Call, uint64) bool) {
	for _, call := range p.Graph.Calls {
		if !yield(call, p.Counts.Blocks[call.Block].Value) {
			return
		}
	}
	for i, e := range p.Graph.Edges {
		isTailCall := e.To == lift.Outside && e.Kind == lift.Taken
		if isTailCall && !yield(lift.Call{Target: e.Addr, Block: e.From}, p.count(int32(i))) {
			return
		}
	}
}
