// Package fit finds the flow through a control-flow graph that best explains samples of its blocks.
//
// The function is a Markov chain, so any choice of branch probabilities is a conserved and connected flow.
// A block's samples are negative binomial around its count times its exposure, since time is only roughly work,
// and each branch has a beta prior. Gauss-Newton steps on the log-odds find the likeliest probabilities;
// a step is one electrical network, which the mesh solves in nearly linear time.
package fit

import (
	"math"

	"github.com/temper-opt/temper/internal/base/portable"
)

// Outside stands for a block at the end of an edge that enters or leaves the function.
const Outside = -1

// Edge is a way between blocks. Prior is its pseudo-count, which is positive.
type Edge struct {
	From, To int32
	Prior    float64
}

// Observation is what was seen of a block.
type Observation struct {
	Samples float64
	// Exposure is how many samples one execution is expected to draw. It is zero for a block that was not watched.
	Exposure float64
	// Shape is that parameter of the negative binomial: the mean squared over the variance of the block's
	// true cost, relative to its exposure. The higher it is, the closer the samples are to Poisson.
	Shape float64
}

// Chain is a graph with its current estimate.
type Chain struct {
	nodes   []node
	places  []place // of each edge
	reached []bool
	mesh    *mesh

	state
	trial       state     // where the line search tries a step
	step        []float64 // the change of each node's log-odds
	currents    []float64 // into each node, and then its potential
	sensitivity []float64 // how far each node's step follows the difference of its successors' potentials
}

// state has an entry for each node.
type state struct {
	logOdds []float64 // of the first successor over the second
	prob    [][2]float64
	counts  []float64
}

func newState(nodes int) state {
	return state{make([]float64, nodes), make([][2]float64, nodes), make([]float64, nodes)}
}

// New returns the chain that follows the priors and is entered once. It returns nil if the graph is too tangled
// to solve quickly, or its loops nest so deeply that the counts overflow.
func New(blocks int, edges []Edge) *Chain {
	c := &Chain{}
	c.build(blocks, edges)
	if !c.mesh.orderNodes() {
		return nil
	}
	c.mesh.slotCache, c.mesh.neighbours = nil, nil
	n := len(c.nodes)
	c.state, c.trial = newState(n), newState(n)
	c.step = make([]float64, n)
	c.currents = make([]float64, n)
	c.sensitivity = make([]float64, n)
	for v, n := range c.nodes {
		if n.prior[1] > 0 {
			c.logOdds[v] = portable.Log(n.prior[0] / n.prior[1])
		}
	}
	c.deriveCounts(&c.state)
	for _, count := range c.counts {
		if !(count < 1e100) {
			return nil
		}
	}
	return c
}

// Block returns the count of a block, and that of the function for Outside.
func (c *Chain) Block(b int) float64 { return c.counts[b+1] }

// Edge returns the count of an edge.
func (c *Chain) Edge(e int) float64 {
	p := c.places[e]
	if p.node < 0 {
		return 0
	}
	return c.counts[p.node] * c.prob[p.node][p.side]
}

// deriveCounts derives a state's counts from its odds, for one call of the function.
func (c *Chain) deriveCounts(s *state) {
	w := c.mesh.weights
	clear(w)
	for v := range c.nodes {
		n := &c.nodes[v]
		s.prob[v] = [2]float64{1, 0}
		if n.prior[1] > 0 {
			odds := portable.Exp(s.logOdds[v])
			s.prob[v] = [2]float64{odds / (1 + odds), 1 / (1 + odds)}
		}
		w[n.slots[0]] += s.prob[v][0]
		w[n.slots[1]] += s.prob[v][1]
	}
	c.mesh.visits(s.counts)
}

// Fit moves the estimate to the likeliest flow. There is one observation for the function's calls, and then one for
// each block. It may be called again with other observations, and then starts from the last estimate.
func (c *Chain) Fit(observed []Observation) {
	const (
		maxIterations = 40
		maxStep       = 2.5  // in log-odds, beyond which the linear model says little
		maxLogOdds    = 40.0 // keeps every probability above zero
	)
	// This gain in log-likelihood tells no two flows apart. Gains add up over the nodes, so for a huge function it
	// grows with their number, or the number of steps would.
	tolerance := max(0.02, 4e-6*float64(len(c.nodes)))
	cost := c.scale(&c.state, observed)
	for range maxIterations {
		c.findStep(observed)
		improved := false
		for stepSize := 1.0; stepSize > 0.01 && !improved; stepSize /= 3 {
			for v, step := range c.step {
				step = min(max(step, -maxStep), maxStep)
				c.trial.logOdds[v] = min(max(c.logOdds[v]+float64(stepSize*step), -maxLogOdds), maxLogOdds)
			}
			c.deriveCounts(&c.trial)
			trialCost := c.scale(&c.trial, observed)
			if trialCost < cost {
				c.state, c.trial = c.trial, c.state
				improved = true
				if cost-trialCost < tolerance {
					return
				}
				cost = trialCost
			}
		}
		if !improved {
			return
		}
	}
}

// weight returns the weight of a block's samples in the fit, given how many it is expected to have.
func (o *Observation) weight(expected float64) float64 {
	return o.Shape / (o.Shape + expected)
}

// scale multiplies a state's counts by the likeliest number of calls, and returns its negative log-posterior.
func (c *Chain) scale(s *state, observed []Observation) (cost float64) {
	factor := 0.0
	for range 4 {
		var samples, exposure float64
		for v := range observed {
			if o := &observed[v]; o.Exposure > 0 && c.reached[v] {
				expected := o.Exposure * s.counts[v]
				weight := o.weight(float64(factor * expected))
				samples += float64(weight * o.Samples)
				exposure += float64(weight * expected)
			}
		}
		factor = samples / exposure
		if !(factor > 0) {
			factor = 0
			break
		}
	}
	for v := range c.nodes {
		s.counts[v] *= factor
		if prior := c.nodes[v].prior; prior[1] > 0 {
			cost -= float64(prior[0]*s.logOdds[v]) + float64((prior[0]+prior[1])*portable.Log(s.prob[v][1]))
		}
	}
	for v := range observed {
		if o := &observed[v]; o.Exposure > 0 && c.reached[v] {
			expected := float64(o.Exposure * s.counts[v])
			cost += float64(o.Shape * portable.Log1p(expected/o.Shape))
			if o.Samples > 0 {
				cost += float64(o.Samples * portable.Log1p(o.Shape/(expected+1e-200)))
			}
		}
	}
	return cost
}

// findStep minimizes a quadratic model of the cost, in each node's relative change of count and its change of odds,
// under conservation. The multipliers of the conservation laws are the potentials of a network.
func (c *Chain) findStep(observed []Observation) {
	const minCurvature = 1e-4 // lets no count change for nothing
	w, currents := c.mesh.weights, c.currents
	clear(w)
	clear(currents)
	link := func(slot int32, conductance float64) {
		w[slot] += conductance
		w[slot^1] += conductance
	}
	for v := range c.nodes {
		n, x, p := &c.nodes[v], c.counts[v], c.prob[v]
		slope, curvature := 0.0, minCurvature
		if v < len(observed) && observed[v].Exposure > 0 {
			o := &observed[v]
			expected := float64(o.Exposure * x)
			weight := o.weight(expected)
			slope = weight * (expected - o.Samples)
			curvature += float64(weight * max(expected, (expected+o.Samples)/2))
		}
		conductance := x * x / curvature
		current := x * slope / curvature
		link(n.slots[0], float64(conductance*p[0]))
		link(n.slots[1], float64(conductance*p[1]))
		currents[v] += current
		currents[n.next[0]] -= float64(current * p[0])
		currents[n.next[1]] -= float64(current * p[1])
		c.step[v], c.sensitivity[v] = 0, 0
		if n.prior[1] > 0 {
			variance := p[0] * p[1]
			slope := float64(n.prior[1]*p[0]) - float64(n.prior[0]*p[1])
			curvature := max((n.prior[0]+n.prior[1])*variance, math.Abs(slope)/2)
			c.step[v] = -slope / curvature
			c.sensitivity[v] = x * variance / curvature
			link(n.slots[2], float64(variance*(float64(x*c.sensitivity[v])-conductance)))
			currents[n.next[0]] -= float64(c.sensitivity[v] * slope)
			currents[n.next[1]] += float64(c.sensitivity[v] * slope)
		}
	}
	c.mesh.potentials(currents)
	for v := range c.nodes {
		n := &c.nodes[v]
		c.step[v] -= float64(c.sensitivity[v] * (currents[n.next[0]] - currents[n.next[1]]))
	}
}
