package plan

import (
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
)

// What a fast path may have.
const (
	maxFastBytes  = 64
	maxFastInstrs = 24   // that run in an average call
	maxExitShare  = 0.2  // of the calls
	minStepShare  = 0.02 // of the calls, that a block must run in
)

// FastPath is the frequent start of a function, as far as it needs no stack. It can stand in place of a call, and the
// call's unwind row and call site then hold for it. Where it stops short of a return, it calls the rest.
type FastPath struct {
	Steps []Step // the entry first
	// InLine is how many steps make the likeliest way to a return. The others go to the end of the caller's fragment.
	InLine int

	size  uint32  // roughly, in bytes
	saved float64 // jumps, in an average call
}

// Step is a block of a fast path, or an exit, which calls the rest of the function.
type Step struct {
	Block *lift.Block // nil in an exit
	Exit  *lift.Edge
	// Onward is the likelier step after this one. Branch is the other, to which Cond leads.
	Onward, Branch int
	Cond           isa.Cond
}

// What Onward and Branch hold in place of a step.
const (
	AfterCall = -1
	NoStep    = -2
)

// FastPaths holds fast paths by the addresses of their functions.
type FastPaths map[uint64]*FastPath

// FindFastPaths returns the fast paths of the planned functions that have one.
func FindFastPaths(program *lift.Program, plans []Plan) FastPaths {
	paths := FastPaths{}
	for i := range plans {
		g := plans[i].Graph
		if !doesWork(program, &g.Blocks[0]) || !mayBeInlined(program, g) {
			continue
		}
		if path := findFastPath(program, &plans[i]); path != nil {
			paths[g.Function.Addr] = path
		}
	}
	return paths
}

func fitsFastPath(program *lift.Program, b *lift.Block) bool {
	return b.Size <= maxFastBytes && needsNoFrame(program, b)
}

// doesWork reports whether a block can be part of a fast path, and leaves some code there.
func doesWork(program *lift.Program, b *lift.Block) bool {
	if !fitsFastPath(program, b) {
		return false
	}
	for _, in := range program.Instructions(b) {
		if in.Flow == isa.Branch || in.Flow == isa.Next && !in.IsBranchMarker() {
			return true
		}
	}
	return false
}

// pathFinder grows a fast path from the entry, depth first and the likelier way first.
type pathFinder struct {
	FastPath
	program *lift.Program
	plan    *Plan
	inflow  []float64     // by block
	stepOf  map[int32]int // by block

	calls, exits, instrs float64 // how often each runs
	returns              bool
}

func findFastPath(program *lift.Program, p *Plan) *FastPath {
	const entry = 0 // the edge
	f := pathFinder{program: program, plan: p, stepOf: map[int32]int{}, calls: p.weight(entry)}
	f.inflow = make([]float64, len(p.Graph.Blocks))
	for i, e := range p.Graph.Edges {
		if e.To != lift.Outside {
			f.inflow[e.To] += p.weight(int32(i))
		}
	}
	f.follow(entry)
	if f.Steps[0].Block == nil || !f.returns {
		return nil
	}
	f.InLine = 1
	for f.Steps[f.InLine-1].Onward == f.InLine {
		f.InLine++
	}
	const callAndReturn = 2 // an exit costs as many jumps as a return saves
	f.saved = callAndReturn
	if p.Counts != nil {
		if f.exits > maxExitShare*f.calls || f.instrs > maxFastInstrs*f.calls || f.calls == 0 {
			return nil
		}
		f.saved *= 1 - 2*f.exits/f.calls
	}
	return &f.FastPath
}

// follow returns the step that an edge leads to, and adds it if it is new.
func (f *pathFinder) follow(edge int32) int {
	e := &f.plan.Graph.Edges[edge]
	if known, ok := f.stepOf[e.To]; ok {
		return known
	}
	if e.To == lift.Outside || !f.takes(e.To) {
		return f.addExit(edge)
	}
	b := &f.plan.Graph.Blocks[e.To]
	if b.Ending == lift.Leaves {
		f.returns = true
	}
	if isBareReturn(b) {
		return AfterCall
	}
	return f.addBlock(e.To)
}

func (f *pathFinder) takes(block int32) bool {
	b := &f.plan.Graph.Blocks[block]
	pays := f.size+b.Size <= maxFastBytes && f.inflow[block] >= minStepShare*f.calls
	return (pays || isBareReturn(b)) && fitsFastPath(f.program, b)
}

func isBareReturn(b *lift.Block) bool { return b.Ending == lift.Leaves && b.Instrs == 1 }

func (f *pathFinder) addExit(edge int32) (step int) {
	f.size += 2 * uint32(f.program.Arch.PatchLen) // a call and a jump
	f.exits += f.plan.weight(edge)
	f.Steps = append(f.Steps, Step{Exit: &f.plan.Graph.Edges[edge], Onward: AfterCall, Branch: NoStep})
	return len(f.Steps) - 1
}

func (f *pathFinder) addBlock(block int32) (step int) {
	g := f.plan.Graph
	b := &g.Blocks[block]
	f.size += b.Size
	f.instrs += f.inflow[block] * float64(b.Instrs)
	step = len(f.Steps)
	f.stepOf[block] = step
	s := Step{Block: b, Onward: AfterCall, Branch: NoStep, Cond: b.Cond}
	f.Steps = append(f.Steps, s)

	switch first, end := g.Out(block); end - first {
	case 1:
		s.Onward = f.follow(first)
	case 2:
		likelier, other := first, first+1
		if f.plan.weight(other) > f.plan.weight(likelier) {
			likelier, other = other, likelier
		}
		if g.Edges[other].Kind == lift.Fall {
			s.Cond = s.Cond.Opposite()
		}
		s.Onward = f.follow(likelier)
		s.Branch = f.follow(other)
	}
	f.Steps[step] = s
	return step
}
