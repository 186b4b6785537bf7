package attach

import (
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// Trace sums branch records on a graph. What they do not show stays unknown.
type Trace struct {
	*Counts
	program *lift.Program
	edgeFinder
	// implied counts fall-throughs by the branches that follow them. Some formats list those fall-throughs
	// as well, so an edge gets the greater of the two counts.
	implied map[int32]uint64
}

// NewTrace returns a trace of no records.
func NewTrace(p *lift.Program, g *lift.Graph) *Trace {
	return &Trace{Counts: NewCounts(g), program: p, edgeFinder: edgeFinder{graph: g}, implied: map[int32]uint64{}}
}

func (t *Trace) addToEdge(edge int32, n uint64) {
	t.Edges[edge] = profile.Sum(t.Edges[edge], cfg.Known(n))
}

// fallTo returns the edge by which a block runs on to addr, or -1.
func (t *Trace) fallTo(addr uint64) int32 {
	if block, holds := t.graph.BlockAtOrAfter(addr - 1); holds {
		if edge, end := t.graph.Out(block); edge < end {
			if e := &t.graph.Edges[edge]; e.Kind == lift.Fall && e.Addr == addr && e.To != lift.Outside {
				return edge
			}
		}
	}
	return -1
}

// EndsInTwoJumps reports whether a fall-through leads from a conditional jump to a lone jump that nothing else leads
// to. BOLT has no edge there.
func EndsInTwoJumps(p *lift.Program, g *lift.Graph, fall *lift.Edge) bool {
	if b := &g.Blocks[fall.From]; b.Ending == lift.Falls || !locate.IsJumpPair(p, b.Addr+uint64(b.Body)) {
		return false
	}
	return !g.IsJumpedTo(fall.Addr)
}

// Branch counts a transfer from an instruction of the function. It reports whether that is accounted for,
// as a call or a return is not.
func (t *Trace) Branch(from, to, n uint64) bool {
	g := t.graph
	in := locate.Decode(t.program, from)
	flow := in.Flow
	if edge := t.fallTo(from); flow == isa.Jump && edge >= 0 && EndsInTwoJumps(t.program, g, &g.Edges[edge]) {
		t.implied[edge] = profile.Plus(t.implied[edge], n)
	}
	block, holds := g.BlockAtOrAfter(from)
	if !holds {
		return true // padding or a lone jump, which the edge before it passes over
	}
	if flow == isa.IndirectCall || flow == isa.IndirectJump {
		t.addTarget(block, from, to, n)
	}
	b := &g.Blocks[block]
	switch {
	case flow == isa.Return:
		return false
	case flow.IsCall() && (t.fallTo(to) < 0 || to != b.Addr+uint64(b.Len)):
		return false // a real call, and not the fall-through after one
	case flow.IsDirectBranch() && (to == locate.Elsewhere || to == g.Function.Addr):
		// BOLT has no address for the PLT, and gives a function's start for a jump back from its cold part.
		to = in.Target(from)
	}
	if edge := t.edgeTo(block, to); edge >= 0 {
		t.addToEdge(edge, n)
		return true
	}
	toTable, entry := t.throughTable(block, to)
	if toTable >= 0 {
		t.addToEdge(toTable, n)
		t.addToEdge(entry, n)
	}
	return toTable >= 0
}

// Arrive counts a transfer that is no edge of a block, if it enters the function, or returns to the end of a block.
func (t *Trace) Arrive(from, to, n uint64) {
	flow := locate.Decode(t.program, from).Flow
	if edge := t.entryAt(to); edge >= 0 && flow != isa.Return {
		t.addToEdge(edge, n)
		return
	}
	mayReturn := flow == isa.Return || from == locate.Elsewhere
	if edge := t.fallTo(to); edge >= 0 && mayReturn && locate.IsCall(t.program, t.program.InstructionAt(to-1)) {
		t.implied[edge] = profile.Plus(t.implied[edge], n)
	}
}

// Run counts the fall-throughs from one instruction up to another, unless the code cannot make that run.
func (t *Trace) Run(from, to, n uint64) {
	g := t.graph
	first, _ := g.BlockAtOrAfter(from)
	if first == lift.Outside || g.Blocks[first].Addr > to {
		return
	}
	if !locate.CanRun(t.program, locate.Pair{From: from, To: to}) {
		return
	}
	t.Blocks[first] = cfg.Known(1)
	for block := first; ; {
		edge := t.fallTo(g.Blocks[block].Addr + uint64(g.Blocks[block].Len))
		if edge < 0 || g.Edges[edge].Addr > to {
			return
		}
		t.addToEdge(edge, n)
		if g.Edges[edge].Jumps > 0 {
			return
		}
		block = g.Edges[edge].To
	}
}

// Finish gives each block the greatest of its inflow, its outflow and its indirect calls. It returns how many busy
// blocks have both flows, and in how many of those they are equal, as they are when every branch was counted.
func (t *Trace) Finish() (busy, balanced int) {
	const minBusyCount = 100
	g := t.graph
	for edge, n := range t.implied {
		t.Edges[edge] = cfg.Known(max(t.Edges[edge].Value, n))
	}
	in, out := make([]uint64, len(g.Blocks)), make([]uint64, len(g.Blocks))
	for i, e := range g.Edges {
		if e.To != lift.Outside {
			in[e.To] = profile.Plus(in[e.To], t.Edges[i].Value)
		}
		if e.From != lift.Outside {
			out[e.From] = profile.Plus(out[e.From], t.Edges[i].Value)
		}
	}
	t.Targets = profile.SumTargets(t.Targets)
	called := t.targetFlows()
	for b := range g.Blocks {
		n := max(in[b], out[b], called[b], t.Blocks[b].Value)
		t.Blocks[b] = cfg.Count{Value: n, Known: n > 0}
		if min(in[b], out[b]) < minBusyCount {
			continue
		}
		busy++
		if in[b] == out[b] {
			balanced++
		}
	}
	return busy, balanced
}

// Ran reports whether a finished trace passed through the function.
func (t *Trace) Ran() bool {
	return slices.ContainsFunc(t.Blocks, func(c cfg.Count) bool { return c.Value > 0 })
}

// TrustZeros makes a known zero of what the records do not show, unless they show control going in and not on.
// BOLT counts the calls of a function that it cannot instrument, and nothing within it.
func (t *Trace) TrustZeros() {
	hasOutflow := make([]bool, len(t.Blocks))
	for i, e := range t.graph.Edges {
		if e.From != lift.Outside && t.Edges[i].Value > 0 {
			hasOutflow[e.From] = true
		}
	}
	for _, e := range t.graph.Edges {
		if e.From != lift.Outside && e.To != lift.Outside && t.Blocks[e.From].Value > 0 && !hasOutflow[e.From] {
			return
		}
	}
	for _, counts := range [][]cfg.Count{t.Blocks, t.Edges} {
		for i := range counts {
			counts[i].Known = true
		}
	}
}
