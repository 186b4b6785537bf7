package emit

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/lift"
)

// What a fast path may have.
const (
	maxFastBytes  = 64
	maxFastInstrs = 24   // that run in an average call
	maxExitShare  = 0.2  // of the calls
	minStepShare  = 0.02 // of the calls, that a block must run in
)

// A fastPath is the frequent start of a function, as far as it needs no stack. It can stand in place of a call, and the
// call's unwind row and call site then hold for it. Where it stops short of a return, it calls the rest of the function.
type fastPath struct {
	steps  []step  // the entry first
	inLine int     // how many of them make the likeliest way to a return
	size   uint32  // roughly, in bytes
	saved  float64 // jumps, in an average call
}

// A step is a block of the function, or an exit.
type step struct {
	block         *lift.Block // nil in an exit
	exit          *lift.Edge
	onward, aside int // steps; onward is the likelier
	cond          isa.Cond
}

// The places that are no step.
const (
	afterCall = -1
	nowhere   = -2
)

// findFastPaths returns those of the planned functions, by address.
func findFastPaths(program *lift.Program, plans []Plan) map[uint64]*fastPath {
	paths := map[uint64]*fastPath{}
	for i := range plans {
		// A copy with jump tables must not be entered in its middle.
		plan, f := &plans[i], plans[i].Graph.Function
		if plan.Inlinable && f.Go == nil && len(plan.Graph.Tables) == 0 && doesWork(program, &plan.Graph.Blocks[0]) &&
			!program.HasProbes(f) && !program.HasExceptionTable(f) {
			if path := findFastPath(program, plan); path != nil {
				paths[f.Addr] = path
			}
		}
	}
	return paths
}

// doesWork reports whether a block can be part of a fast path, and leaves some code there.
func doesWork(program *lift.Program, b *lift.Block) bool {
	if !needsNoFrame(program, b) {
		return false
	}
	for _, in := range program.Instructions(b) {
		if in.Flow == isa.Branch || in.Flow == isa.Next && !in.IsBranchMarker() {
			return true
		}
	}
	return false
}

// needsNoFrame reports whether a block only computes, branches or returns, in the registers that a call may change.
// A crash needs the frame, since its report must show both the function and its caller.
func needsNoFrame(program *lift.Program, b *lift.Block) bool {
	if b.MayStop || b.Size > maxFastBytes || b.Ending == lift.BranchesFixed {
		return false
	}
	for _, in := range program.Instructions(b) {
		effects := in.Effects()
		computes := in.Flow == isa.Next && in.Has(isa.CannotFault) && !effects.Reads.Has(amd64.RSP) && effects.Writes&^program.Arch.CallerSaved == 0
		if !computes && !in.Flow.Direct() && !in.Has(isa.PlainReturn) {
			return false
		}
	}
	return true
}

// pathFinder grows a fast path from the entry, depth first and the likelier way first.
type pathFinder struct {
	fastPath
	program              *lift.Program
	plan                 *Plan
	inflow               []float64 // by block
	stepOf               map[int32]int
	instrs, exits, calls float64
	returns              bool
}

func findFastPath(program *lift.Program, plan *Plan) *fastPath {
	g := plan.Graph
	f := pathFinder{program: program, plan: plan, inflow: make([]float64, len(g.Blocks)), stepOf: map[int32]int{}, calls: plan.weight(0)}
	for i, e := range g.Edges {
		if e.To != lift.Outside {
			f.inflow[e.To] += plan.weight(int32(i))
		}
	}
	f.follow(0)
	if f.steps[0].block == nil || !f.returns {
		return nil
	}
	for f.inLine = 1; f.steps[f.inLine-1].onward == f.inLine; {
		f.inLine++
	}
	const callAndReturn = 2 // an exit costs as many jumps as a return saves
	if f.saved = callAndReturn; plan.EdgeCounts != nil {
		if f.exits > maxExitShare*f.calls || f.instrs > maxFastInstrs*f.calls || f.calls == 0 {
			return nil
		}
		f.saved *= 1 - 2*f.exits/f.calls
	}
	return &f.fastPath
}

// follow returns the step that an edge leads to, and adds it if it is new.
func (f *pathFinder) follow(edge int32) int {
	const exitSize = 10
	g := f.plan.Graph
	e, index := &g.Edges[edge], len(f.steps)
	if known, ok := f.stepOf[e.To]; ok {
		return known
	}
	if e.To == lift.Outside || !f.takes(e.To) {
		f.steps = append(f.steps, step{exit: e, onward: afterCall, aside: nowhere})
		f.size, f.exits = f.size+exitSize, f.exits+f.plan.weight(edge)
		return index
	}
	b := &g.Blocks[e.To]
	if f.returns = f.returns || b.Ending == lift.Leaves; b.Ending == lift.Leaves && b.Instrs == 1 {
		return afterCall
	}
	s := step{block: b, onward: afterCall, aside: nowhere, cond: b.Cond}
	f.stepOf[e.To], f.steps = index, append(f.steps, s)
	f.size, f.instrs = f.size+b.Size, f.instrs+f.inflow[e.To]*float64(b.Instrs)
	switch first, end := g.Out(e.To); end - first {
	case 1:
		s.onward = f.follow(first)
	case 2:
		likelier, other := first, first+1
		if f.plan.weight(other) > f.plan.weight(likelier) {
			likelier, other = other, likelier
		}
		if g.Edges[other].Kind == lift.Fall {
			s.cond = s.cond.Opposite()
		}
		s.onward = f.follow(likelier)
		s.aside = f.follow(other)
	}
	f.steps[index] = s
	return index
}

func (f *pathFinder) takes(block int32) bool {
	b := &f.plan.Graph.Blocks[block]
	isBareReturn := b.Ending == lift.Leaves && b.Instrs == 1
	return (isBareReturn || f.size+b.Size <= maxFastBytes && f.inflow[block] >= minStepShare*f.calls) && needsNoFrame(f.program, b)
}

// sideDoors yields the edges by which the function's inlined fast paths call its copy.
func (a *assembler) sideDoors(yield func(*lift.Edge) bool) {
	if path := a.paths[a.graph.Function.Addr]; path != nil {
		for _, s := range path.steps {
			if s.exit != nil && s.exit.To != lift.Outside && a.copied[s.exit.To] && !yield(s.exit) {
				return
			}
		}
	}
}
