package estimate

import (
	"math"
	"slices"
	"strings"

	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
)

// A heuristic of static branch prediction makes an edge more or less likely than its sibling.
type heuristic uint8

const (
	fallsThrough heuristic = iota
	leavesLoop
	entersLoop
	opensArm // nothing else leads to its target
	armCalls // and that makes a call
	// outOfLine is a jump to an arm that the compiler put after the function's first return.
	outOfLine
	whenNegative // it is taken on a negative result, which often stands for an error
	whenConstant // it is taken if a value equals a constant other than zero
	skipsArm     // the other edge opens an arm that ends at this one's target
	targetCalls
	targetIsShared // by three edges or more, as the handling of an error often is
	goesFar
	heuristicCount
)

// odds are rounded from a logistic regression on the exact counts of seven programs in C, C++ and Go.
func (h heuristic) odds() float64 {
	return [heuristicCount]float64{
		fallsThrough:   1.1,
		leavesLoop:     0.7,
		entersLoop:     1.35,
		opensArm:       1.2,
		armCalls:       0.9,
		outOfLine:      0.7,
		whenNegative:   0.55,
		whenConstant:   0.55,
		skipsArm:       1.6,
		targetCalls:    0.7,
		targetIsShared: 0.8,
		goesFar:        0.7,
	}[h]
}

// The weights of edges whose targets are known to be rare. An ordinary edge has 1.
const (
	noReturnWeight  = 1e-4 // every path from it ends in a call that does not return
	exceptionWeight = 1e-5
	coldPathWeight  = 3e-3 // the path that grows a Go stack, or one that the compiler moved to a cold part
	barrierWeight   = 0.1  // Go's write barrier, which runs while the collector does
)

// edgesWithPriors returns the edges of the function, each with its prior as a pseudo-count.
func (f *function) edgesWithPriors(p *lift.Program, learnt leanings) []fit.Edge {
	const pseudoCount = 0.7 // of a two-way branch; below 1, since most branches always go the same way
	g := f.graph
	predictor := newPredictor(p, f)
	edges := make([]fit.Edge, len(g.Edges))
	for i := range g.Edges {
		e := &g.Edges[i]
		edges[i] = fit.Edge{From: e.From, To: e.To, Prior: predictor.weight(e)}
	}
	for b := range g.Blocks {
		first, end := g.Out(int32(b))
		var fallen, taken float64
		if f.branches != nil && g.Blocks[b].Ending == lift.Branches {
			edges[first+1].Prior *= learnt.takenOdds(&f.branches[b], p.Arch.AsFlags(g.Blocks[b].Cond))
			fallen, taken = f.branches[b].pseudoCounts()
		}
		total := 0.0
		for _, e := range edges[first:end] {
			total += e.Prior
		}
		scale := pseudoCount * math.Sqrt(float64(end-first)/2) / total
		for i := first; i < end; i++ {
			edges[i].Prior *= scale
			if f.hintedPriors != nil {
				edges[i].Prior = edges[i].Prior/3 + f.hintedPriors[i]
			}
		}
		if fallen+taken > 0 {
			edges[first].Prior += fallen
			edges[first+1].Prior += taken
		}
	}
	return edges
}

// A predictor weighs the edges of a function by its code alone.
type predictor struct {
	*function
	arch *isa.Arch

	// These have an entry for each block.
	blockWeight []float64 // of an edge into it: less than 1 if the block is known to be rare
	inDegree    []int32
	hasCall     []bool
	partStart   []uint64 // of the function's main or cold part that holds it

	// firstReturn is the address of the first block in the main part that leaves the function.
	firstReturn uint64
}

func newPredictor(program *lift.Program, f *function) *predictor {
	g := f.graph
	p := &predictor{
		function:    f,
		arch:        program.Arch,
		blockWeight: slices.Repeat([]float64{noReturnWeight}, len(g.Blocks)),
		inDegree:    make([]int32, len(g.Blocks)),
		hasCall:     make([]bool, len(g.Blocks)),
		partStart:   make([]uint64, len(g.Blocks)),
		firstReturn: math.MaxUint64,
	}
	for i, b := range g.Blocks {
		p.partStart[i] = program.PartStart(b.Addr)
		if b.Ending == lift.Leaves && p.partStart[i] == p.partStart[0] {
			p.firstReturn = min(p.firstReturn, b.Addr)
		}
	}
	for _, e := range g.Edges {
		if e.To != lift.Outside {
			p.inDegree[e.To]++
		}
	}
	for _, b := range slices.Backward(f.reversePostOrder) {
		if p.mayContinue(program, b) {
			p.blockWeight[b] = 1
		}
	}
	for _, call := range g.Calls {
		p.hasCall[call.Block] = true
		if g.Function.Go != nil {
			weight := goCallWeight(program.Symbol(call.Target))
			p.blockWeight[call.Block] = min(p.blockWeight[call.Block], weight)
		}
	}
	return p
}

// mayContinue reports whether a block returns, lies in a loop, or leads to one that does.
// Its successors must have their weights already.
func (p *predictor) mayContinue(program *lift.Program, block int32) bool {
	first, end := p.graph.Out(block)
	if first == end || p.inLoop(block) {
		return true
	}
	return slices.ContainsFunc(p.graph.Edges[first:end], func(e lift.Edge) bool {
		if e.To == lift.Outside {
			return e.Kind != lift.Fall && program.Returns(e.Addr)
		}
		return p.blockWeight[e.To] > noReturnWeight
	})
}

// goCallWeight returns the weight of a block that calls a function.
func goCallWeight(callee string) float64 {
	switch name := strings.TrimPrefix(callee, "runtime."); {
	case strings.HasPrefix(name, "morestack"):
		return coldPathWeight
	case strings.HasPrefix(name, "gcWriteBarrier"), name == "wbMove", name == "wbZero":
		return barrierWeight
	}
	return 1
}

// weight returns how likely an edge is, relative to the others from its source.
func (p *predictor) weight(e *lift.Edge) float64 {
	if e.From == lift.Outside {
		return entryWeight(e)
	}
	weight := p.targetWeight(e)
	if p.graph.Blocks[e.From].Ending == lift.Branches {
		for h, applies := range p.heuristics(e) {
			if applies {
				weight *= heuristic(h).odds()
			}
		}
	}
	return weight
}

// entryWeight returns the weight of an edge into the function.
func entryWeight(e *lift.Edge) float64 {
	switch {
	case e.Kind == lift.Land:
		return exceptionWeight
	case e.To > 0:
		return coldPathWeight
	}
	return 1
}

// targetWeight is less than 1 for an edge that leads somewhere rare.
func (p *predictor) targetWeight(e *lift.Edge) float64 {
	switch {
	case e.Kind == lift.OutOfRange:
		return noReturnWeight
	case e.Kind == lift.Unresolved && p.graph.Blocks[e.From].Dispatch >= 0:
		return coldPathWeight
	case e.To == lift.Outside:
		return 1
	case p.entersColdPart(e):
		return min(coldPathWeight, p.blockWeight[e.To])
	}
	return p.blockWeight[e.To]
}

func (p *predictor) entersColdPart(e *lift.Edge) bool {
	isCode := p.graph.Blocks[e.To].Len > 0 // and not a jump table
	part := p.partStart[e.To]
	return isCode && part != p.partStart[0] && part != p.partStart[e.From]
}

// heuristics returns which of them apply to an edge of a conditional branch.
func (p *predictor) heuristics(e *lift.Edge) (applies [heuristicCount]bool) {
	from := &p.graph.Blocks[e.From]
	cond := from.Cond
	if e.Kind == lift.Fall {
		applies[fallsThrough] = true
		cond = cond.Opposite()
	}
	applies[whenNegative] = p.arch.AsFlags(cond) == p.arch.Negative
	applies[whenConstant] = cond == p.arch.Equal && p.branches != nil && p.branches[e.From].testsConstant
	if e.To == lift.Outside {
		return applies
	}
	const far = 512 // in bytes
	applies[goesFar] = e.Addr > from.Addr+uint64(from.Len)+far
	applies[targetCalls] = p.hasCall[e.To]
	applies[targetIsShared] = p.inDegree[e.To] >= 3
	applies[skipsArm] = p.skipsArm(e)
	applies[leavesLoop] = p.leavesLoop(e.From, e.To)
	applies[entersLoop] = p.leavesLoop(e.To, e.From)
	if p.inDegree[e.To] == 1 {
		passesReturn := from.Addr < p.firstReturn && p.graph.Blocks[e.To].Addr > p.firstReturn
		applies[opensArm] = true
		applies[armCalls] = p.hasCall[e.To]
		applies[outOfLine] = e.Kind == lift.Taken && passesReturn
	}
	return applies
}

// skipsArm reports whether a branch's other edge opens an arm of one block, which goes straight on to e's target.
func (p *predictor) skipsArm(e *lift.Edge) bool {
	g := p.graph
	other := g.Blocks[e.From].FirstEdge
	if e.Kind == lift.Fall {
		other++
	}
	arm := g.Edges[other].To
	if arm == lift.Outside || p.inDegree[arm] != 1 {
		return false
	}
	first, end := g.DirectOut(arm)
	return end-first == 1 && g.Edges[first].To == e.To
}
