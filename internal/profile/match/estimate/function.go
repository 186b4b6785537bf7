package estimate

import (
	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/lift"
)

// function is one that was sampled, or that one of those is likely to call. Its counts are in executions
// per sampling period of simple instructions.
type function struct {
	graph *lift.Graph
	order []int32 // reverse post-order
	loops *cfg.Forest
	chain *fit.Chain // nil if the graph is beyond it

	evidence
	samples float64
	// chance is how likely each block is to have run at all, if the function did, and reached how likely that is.
	chance  []float64
	reached float64
	// scale multiplies the chain's counts. It is the number of calls of a function with no samples.
	scale float64

	sites   []site
	callers []*site
	cost    float64 // the samples that a call is expected to draw in the function itself
}

// evidence is what is known of a function besides its code.
type evidence struct {
	own     []fit.Observation // the function's calls, and then each block
	onStack []float64         // how often a call in each block was under way
	odds    []float64         // imagined observations of each edge, if any
	orders  bool              // it is enough to order the blocks by
}

// site is a direct call or a jump to another function.
type site struct {
	caller, callee *function
	target         *lift.Function
	block, edge    int32 // the edge is -1 for a call
}

func (f *function) count(block int32) float64 { return f.scale * f.chain.Block(int(block)) }
func (f *function) flow(edge int32) float64   { return f.scale * f.chain.Edge(int(edge)) }

func (s *site) count() float64 {
	if s.edge >= 0 {
		return s.caller.flow(s.edge)
	}
	return s.caller.count(s.block)
}

// newFunction fits a function to its own code and evidence.
func newFunction(p *lift.Program, g *lift.Graph, ev evidence) *function {
	f := &function{graph: g, evidence: ev, scale: 1}
	f.findShape()
	if f.chain = fit.New(len(g.Blocks), f.guess(p)); f.chain == nil {
		return f
	}
	for _, o := range f.own {
		f.samples += o.Samples
	}
	f.findSites(p)
	if f.samples > 0 {
		f.chain.Fit(f.own)
	}
	f.sumUp()
	return f
}

func (f *function) findShape() {
	g := f.graph
	shape := &cfg.Graph{Blocks: make([]cfg.Block, len(g.Blocks)+1), Edges: make([]cfg.Edge, 0, len(g.Edges))}
	for _, e := range g.Edges {
		// Go's way back to the entry, after growing the stack, is no loop.
		if e.To != lift.Outside && (e.To > 0 || e.From == lift.Outside || g.Function.Go == nil) {
			shape.Edges = append(shape.Edges, cfg.Edge{From: int(e.From + 1), To: int(e.To + 1)})
		}
	}
	f.loops = shape.Loops()
	f.order = make([]int32, 0, len(g.Blocks))
	for _, b := range shape.ReversePostOrder()[1:] {
		f.order = append(f.order, int32(b-1))
	}
}

func (f *function) loopOf(block int32) int  { return f.loops.Innermost[block+1] }
func (f *function) inLoop(block int32) bool { return f.loopOf(block) != cfg.None }

func (f *function) leavesLoop(from, to int32) bool {
	return f.inLoop(from) && (to == lift.Outside || !f.loops.Contains(f.loopOf(from), int(to+1)))
}

func (f *function) findSites(p *lift.Program) {
	f.sites = make([]site, 0, len(f.graph.Calls))
	add := func(target uint64, block, edge int32) {
		if callee := p.FunctionAt(target); callee != nil && callee.Addr == target && callee.Skip == lift.Eligible && callee != f.graph.Function {
			f.sites = append(f.sites, site{caller: f, target: callee, block: block, edge: edge})
		}
	}
	for _, call := range f.graph.Calls {
		add(call.Target, call.Block, -1)
	}
	for i, e := range f.graph.Edges {
		if e.To == lift.Outside && e.Kind == lift.Taken {
			add(e.Addr, e.From, int32(i))
		}
	}
}

// sumUp derives the cost and the chances from the chain.
func (f *function) sumUp() {
	f.cost = 0
	for b := range f.graph.Blocks {
		f.cost += f.own[b+1].Exposure * f.chain.Block(b) / f.chain.Block(fit.Outside)
	}
	f.findChances()
}
