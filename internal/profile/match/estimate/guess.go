package estimate

import (
	"math"
	"strings"

	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
)

// A trait is something about a branch's edge that makes it more or less likely than its sibling.
type trait uint8

const (
	fallsThrough trait = iota
	leavesLoop
	entersLoop
	opensArm // nothing else leads to its target
	armCalls // and that makes a call
	// outOfLine is a jump to an arm that the compiler put after the function's first return.
	outOfLine
	whenNegative
	traits
)

// odds are rounded from a logistic regression on the exact counts of GCC, SQLite, CPython and esbuild.
func (t trait) odds() float64 {
	return [traits]float64{fallsThrough: 1.3, leavesLoop: 0.6, entersLoop: 1.6, opensArm: 1.3, armCalls: 0.7, outOfLine: 0.6, whenNegative: 0.45}[t]
}

// The shares that an edge starts with when its target is known to be rare.
const (
	failing   = 1e-4 // every path from it ends in a call that does not return
	exception = 1e-5
	setAside  = 3e-3 // the path that grows a Go stack, or one that the compiler moved to a cold part
	barrier   = 0.1  // Go's write barrier, which runs while the collector does
)

// guess returns the edges of the function with their priors, and then the returns.
func (f *function) guess(p *lift.Program) []fit.Edge {
	g := f.graph
	const strength = 0.5 // in samples; below 1, since most branches always go the same way
	facts := f.gatherFacts(p)
	ways := make([]fit.Edge, len(g.Edges), len(g.Edges)+4)
	for i, e := range g.Edges {
		if ways[i] = (fit.Edge{From: e.From, To: e.To, Prior: 1}); e.Kind == lift.Land {
			ways[i].Prior = exception
		} else if e.From == lift.Outside && e.To > 0 {
			ways[i].Prior = setAside
		}
	}
	for b := range g.Blocks {
		first, end := g.Out(int32(b))
		total := 0.0
		for i := first; i < end; i++ {
			ways[i].Prior = facts.rarity(&g.Edges[i])
			if g.Blocks[b].Ending == lift.Branches {
				for t, holds := range facts.traits(&g.Edges[i]) {
					if holds {
						ways[i].Prior *= trait(t).odds()
					}
				}
			}
			total += ways[i].Prior
		}
		for i := first; i < end; i++ {
			if ways[i].Prior *= strength * math.Sqrt(float64(end-first)/2) / total; f.odds != nil {
				ways[i].Prior = ways[i].Prior/2 + f.odds[i]
			}
		}
	}
	return ways
}

// facts holds what the code alone says of each block.
type facts struct {
	*function
	arch        *isa.Arch
	rare        []float64 // the share with which the block is entered, or 1
	waysIn      []int32
	calls       []bool
	part        []uint64
	firstReturn uint64
}

func (f *function) gatherFacts(p *lift.Program) *facts {
	g, n := f.graph, len(f.graph.Blocks)
	x := &facts{f, p.Arch, make([]float64, n), make([]int32, n), make([]bool, n), make([]uint64, n), math.MaxUint64}
	for i, b := range g.Blocks {
		if x.rare[i], x.part[i] = failing, p.PartStart(b.Addr); b.Ending == lift.Leaves && x.part[i] == x.part[0] {
			x.firstReturn = min(x.firstReturn, b.Addr)
		}
	}
	for _, e := range g.Edges {
		if e.To != lift.Outside {
			x.waysIn[e.To]++
		}
	}
	// A block goes on if it returns, lies in a loop, or leads to one that does.
	for i := len(f.order) - 1; i >= 0; i-- {
		b := f.order[i]
		first, end := g.Out(b)
		goesOn := first == end || f.inLoop(b)
		for _, e := range g.Edges[first:end] {
			goesOn = goesOn || e.To != lift.Outside && x.rare[e.To] > failing || e.To == lift.Outside && e.Kind != lift.Fall && p.Returns(e.Addr)
		}
		if goesOn {
			x.rare[b] = 1
		}
	}
	for _, call := range g.Calls {
		if x.calls[call.Block] = true; g.Function.Go != nil {
			x.rare[call.Block] = min(x.rare[call.Block], rarityOfGoCall(p.Symbol(call.Target)))
		}
	}
	return x
}

func rarityOfGoCall(callee string) float64 {
	switch name := strings.TrimPrefix(callee, "runtime."); {
	case strings.HasPrefix(name, "morestack"):
		return setAside
	case strings.HasPrefix(name, "gcWriteBarrier"), name == "wbMove", name == "wbZero":
		return barrier
	}
	return 1
}

func (x *facts) rarity(e *lift.Edge) float64 {
	switch {
	case e.Kind == lift.OutOfRange:
		return failing
	case e.Kind == lift.Unresolved && x.graph.Blocks[e.From].Dispatch >= 0:
		return setAside
	case e.To == lift.Outside:
		return 1
	case x.graph.Blocks[e.To].Len > 0 && x.part[e.To] != x.part[0] && x.part[e.From] != x.part[e.To]:
		return min(setAside, x.rare[e.To])
	}
	return x.rare[e.To]
}

func (x *facts) traits(e *lift.Edge) (has [traits]bool) {
	g, from := x.graph, &x.graph.Blocks[e.From]
	cond := from.Cond
	if has[fallsThrough] = e.Kind == lift.Fall; has[fallsThrough] {
		cond = cond.Opposite()
	}
	if has[whenNegative] = x.arch.Decoder.HoldsWhenNegative(cond); e.To == lift.Outside {
		return has
	}
	to := &g.Blocks[e.To]
	has[leavesLoop] = x.leavesLoop(e.From, e.To)
	has[entersLoop] = x.leavesLoop(e.To, e.From)
	if has[opensArm] = x.waysIn[e.To] == 1; has[opensArm] {
		has[armCalls] = x.calls[e.To]
		has[outOfLine] = e.Kind == lift.Taken && from.Addr < x.firstReturn && to.Addr > x.firstReturn
	}
	return has
}
