package attach

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// Describe makes f the record of a graph, with the given counts if there are any. It reuses f's slices.
func Describe(f *profile.Function, program *lift.Program, g *lift.Graph, counts *Counts) {
	addr := g.Function.Addr
	*f = profile.Function{
		Addr:      addr,
		Name:      program.Symbol(addr),
		Signature: f.Signature,
		Blocks:    slices.Grow(f.Blocks[:0], len(g.Blocks)),
		Edges:     slices.Grow(f.Edges[:0], len(g.Edges)),
		Calls:     slices.Grow(f.Calls[:0], len(g.Calls)),
	}
	for _, b := range g.Blocks {
		f.Blocks = append(f.Blocks, profile.Block{Addr: b.Addr, Size: b.Len, Instrs: b.Instrs})
	}
	for _, e := range g.Edges {
		f.Edges = append(f.Edges, profile.Edge{From: e.From, To: e.To, Target: e.Addr})
	}
	for _, c := range g.Calls {
		f.Calls = append(f.Calls, profile.Call(c))
	}
	if counts == nil {
		return
	}
	f.Basis = counts.Basis
	f.Targets = slices.Clone(counts.Targets) // scaling a profile changes them
	for i, count := range counts.Blocks {
		f.Blocks[i].Count = count
	}
	for i, count := range counts.Edges {
		f.Edges[i].Count = count
	}
}
