package triage

import (
	"context"

	"github.com/temper-opt/temper/internal/lift"
)

// shareJumpedTo says how badly the branches are laid out. It looks at the samples in blocks whose only way in is a
// conditional branch, and returns the share for which that branch was taken and did not fall through. Each such sample
// is evidence by itself, so fewer samples make the figure less exact, but neither larger nor smaller.
//
// The samples must all be in functions that may be copied.
func shareJumpedTo(ctx context.Context, p *lift.Program, samples map[uint64]uint64) (float64, error) {
	byFunction := map[*lift.Function][]uint64{}
	var functions []*lift.Function
	var total uint64
	for addr, n := range samples {
		total += n
		f := p.FunctionAt(addr)
		if byFunction[f] == nil {
			functions = append(functions, f)
		}
		byFunction[f] = append(byFunction[f], addr)
	}
	graphs, err := p.Graphs(ctx, functions, lift.ForLayout)
	if err != nil {
		return 0, err
	}
	// A few samples must not make a module look well laid out, so the count starts as if it had no profile.
	jumpedTo, all := 3.0, 10.0
	// Nor must one hot loop speak for all the code.
	mostForBlock := max(1, float64(total)/100)
	for _, g := range graphs {
		counts := make([]float64, len(g.Blocks))
		for _, addr := range byFunction[g.Function] {
			if block, holds := g.BlockAtOrAfter(addr); holds {
				counts[block] += float64(samples[addr])
			}
		}
		for block, edge := range onlyEntrances(g) {
			if edge == nil || edge.From == lift.Outside || g.Blocks[edge.From].Ending != lift.Branches {
				continue
			}
			n := min(counts[block], mostForBlock)
			all += n
			if edge.Jumps > 0 {
				jumpedTo += n
			}
		}
	}
	return jumpedTo / all, nil
}

// onlyEntrances returns for each block the edge that leads to it, or nil if several do.
func onlyEntrances(g *lift.Graph) []*lift.Edge {
	only := make([]*lift.Edge, len(g.Blocks))
	entered := make([]bool, len(g.Blocks))
	for i, edge := range g.Edges {
		switch {
		case edge.To == lift.Outside:
		case entered[edge.To]:
			only[edge.To] = nil
		default:
			entered[edge.To] = true
			only[edge.To] = &g.Edges[i]
		}
	}
	return only
}
