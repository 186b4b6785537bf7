package estimate

import (
	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/lift"
)

// function is one that was sampled, or that one of those is likely to call. Its counts are in the estimator's unit.
type function struct {
	graph            *lift.Graph
	reversePostOrder []int32
	loops            *cfg.Forest
	chain            *fit.Chain // nil if the graph is too tangled to fit

	evidence
	// unweighted has the observations in true numbers of samples.
	unweighted []fit.Observation
	// callProbability is how likely the function is to have run at all.
	callProbability float64
	// runProbability is how likely each block is to have run, if the function did.
	runProbability []float64
	// scale multiplies the chain's counts. It is the number of calls of a function with no samples, and otherwise 1.
	scale float64
	// samplesPerCall is how many samples a call is expected to draw in the function itself.
	samplesPerCall float64

	callSites []callSite
	callers   []*callSite
}

// evidence is what is known of a function besides its code.
type evidence struct {
	observations []fit.Observation // of the function's calls, and then of each block
	samples      float64           // in all blocks
	canOrder     bool              // the evidence is enough to order the blocks by
	hintedPriors []float64         // a pseudo-count for each edge, or nil

	// These have an entry for each block if the evidence is a recording, and are otherwise nil.
	steps    [][]step
	branches []branchEvidence
	onStack  []float64 // how often a call in the block was in a sample's call chain
}

func (f *function) blockCount(block int32) float64 {
	return float64(f.scale * f.chain.Block(int(block)))
}
func (f *function) edgeCount(edge int32) float64 { return f.scale * f.chain.Edge(int(edge)) }

// newFunction fits a function to its own code and evidence.
func newFunction(p *lift.Program, g *lift.Graph, ev evidence, learnt leanings) *function {
	f := &function{graph: g, evidence: ev, scale: 1}
	f.findLoopsAndOrder()
	f.chain = fit.New(len(g.Blocks), f.edgesWithPriors(p, learnt))
	if f.steps != nil {
		f.observations = f.observe(false)
	}
	f.unweighted = f.observations
	if f.chain == nil {
		f.samples = 0 // so that no pass refits it
		return f
	}
	f.findCallSites(p)
	if f.samples > 0 {
		f.chain.Fit(f.observations)
	}
	if f.samples > 0 && f.steps != nil {
		f.observations = f.observe(true)
		f.chain.Fit(f.observations)
	}
	f.summarizeChain()
	return f
}

// findLoopsAndOrder analyzes a graph in which node 0 is the outside, and block b is node b+1.
func (f *function) findLoopsAndOrder() {
	g := f.graph
	shape := &cfg.Graph{Blocks: make([]cfg.Block, len(g.Blocks)+1), Edges: make([]cfg.Edge, 0, len(g.Edges))}
	for _, e := range g.Edges {
		// A Go function jumps back to its entry after growing the stack, and that is no loop.
		restarts := g.Function.Go != nil && e.To == 0 && e.From != lift.Outside
		if e.To != lift.Outside && !restarts {
			shape.Edges = append(shape.Edges, cfg.Edge{From: int(e.From + 1), To: int(e.To + 1)})
		}
	}
	f.loops = shape.Loops()
	f.reversePostOrder = make([]int32, 0, len(g.Blocks))
	for _, node := range shape.ReversePostOrder()[1:] {
		f.reversePostOrder = append(f.reversePostOrder, int32(node-1))
	}
}

func (f *function) loopOf(block int32) int  { return f.loops.Innermost[block+1] }
func (f *function) inLoop(block int32) bool { return f.loopOf(block) != cfg.None }

// leavesLoop reports whether from is in a loop that does not contain to.
func (f *function) leavesLoop(from, to int32) bool {
	return f.inLoop(from) && (to == lift.Outside || !f.loops.Contains(f.loopOf(from), int(to+1)))
}

// summarizeChain updates what is derived from the chain, after each fit.
func (f *function) summarizeChain() {
	f.samplesPerCall = 0
	for b := range f.graph.Blocks {
		f.samplesPerCall += f.unweighted[b+1].Exposure * f.chain.Block(b) / f.chain.Block(fit.Outside)
	}
	f.findRunProbabilities()
}
