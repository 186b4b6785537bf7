// Package fit finds the flow through a control-flow graph that best explains samples of its blocks.
//
// The function is a Markov chain, so any choice of branch probabilities is a conserved and connected flow.
// A block's samples are negative binomial around its count times its exposure, since time is only roughly work,
// and each branch has a beta prior. Gauss-Newton steps on the log-odds find the likeliest probabilities;
// a step is one electrical network, which the mesh solves in nearly linear time.
package fit

import "math"

// Outside stands for a block at the end of an edge that enters or leaves the function.
const Outside = -1

// Edge is a way between blocks. Prior, which is positive, is how often one imagines to have seen it taken.
type Edge struct {
	From, To int32
	Prior    float64
}

// Observation is what was seen of a block.
type Observation struct {
	Samples float64
	// Exposure is how many samples one execution is expected to draw. It is zero for a block that was not watched.
	Exposure float64
	// Steadiness is the mean squared over the variance of the block's true cost, relative to its exposure.
	Steadiness float64
}

// Chain is a graph with its current estimate.
type Chain struct {
	nodes   []node
	places  []place // of each edge
	reached []bool
	mesh    *mesh

	state
	trial               state
	step, pull, tension []float64
}

// state has an entry for each node.
type state struct {
	odds   []float64 // the logarithm, of the first successor over the second
	chance [][2]float64
	counts []float64
}

func newState(nodes int) state {
	return state{make([]float64, nodes), make([][2]float64, nodes), make([]float64, nodes)}
}

// New returns the chain that follows the priors and is entered once. It returns nil if the graph is too tangled
// to solve quickly, or its loops nest so deeply that the counts overflow.
func New(blocks int, edges []Edge) *Chain {
	c := &Chain{}
	if c.build(blocks, edges); !c.mesh.plan() {
		return nil
	}
	c.mesh.amongHubs, c.mesh.neighbours = nil, nil
	n := len(c.nodes)
	c.state, c.trial = newState(n), newState(n)
	c.step, c.pull, c.tension = make([]float64, n), make([]float64, n), make([]float64, n)
	for v, n := range c.nodes {
		if n.prior[1] > 0 {
			c.odds[v] = math.Log(n.prior[0] / n.prior[1])
		}
	}
	c.flow(&c.state)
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
	return c.counts[p.node] * c.chance[p.node][p.side]
}

// flow derives a state's counts from its odds, for one call of the function.
func (c *Chain) flow(s *state) {
	w := c.mesh.weights
	clear(w)
	for v := range c.nodes {
		n := &c.nodes[v]
		s.chance[v] = [2]float64{1, 0}
		if n.prior[1] > 0 {
			odds := math.Exp(s.odds[v])
			s.chance[v] = [2]float64{odds / (1 + odds), 1 / (1 + odds)}
		}
		w[n.slots[0]] += s.chance[v][0]
		w[n.slots[1]] += s.chance[v][1]
	}
	c.mesh.visits(s.counts)
}

// Fit moves the estimate to the likeliest flow. seen has an entry for the function's calls and then one for each block.
// It may be called again with other observations, and then starts from the last estimate.
func (c *Chain) Fit(seen []Observation) {
	const (
		maxSteps  = 40
		maxStride = 2.5  // in log-odds, beyond which the linear model says little
		maxOdds   = 40.0 // keeps every probability above zero
	)
	// This gain in log-likelihood tells no two flows apart. Gains add up over the nodes, so for a huge function it
	// grows with their number, or the number of steps would.
	enough := max(0.02, 4e-6*float64(len(c.nodes)))
	cost := c.scale(&c.state, seen)
	for range maxSteps {
		c.findStep(seen)
		improved := false
		for stride := 1.0; stride > 0.01 && !improved; stride /= 3 {
			for v, step := range c.step {
				c.trial.odds[v] = min(max(c.odds[v]+stride*min(max(step, -maxStride), maxStride), -maxOdds), maxOdds)
			}
			c.flow(&c.trial)
			if lower := c.scale(&c.trial, seen); lower < cost {
				if c.state, c.trial, improved = c.trial, c.state, true; cost-lower < enough {
					return
				}
				cost = lower
			}
		}
		if !improved {
			return
		}
	}
}

// trust returns how far a block's samples count, given how many it should have.
func (o *Observation) trust(expected float64) float64 {
	return o.Steadiness / (o.Steadiness + expected)
}

// scale multiplies a state's counts by the likeliest number of calls, and returns its negative log-posterior.
func (c *Chain) scale(s *state, seen []Observation) (cost float64) {
	factor := 0.0
	for range 4 {
		var samples, exposure float64
		for v := range seen {
			if o := &seen[v]; o.Exposure > 0 && c.reached[v] {
				expected := o.Exposure * s.counts[v]
				trust := o.trust(factor * expected)
				samples, exposure = samples+trust*o.Samples, exposure+trust*expected
			}
		}
		if factor = samples / exposure; !(factor > 0) {
			factor = 0
			break
		}
	}
	for v := range c.nodes {
		s.counts[v] *= factor
		if prior := c.nodes[v].prior; prior[1] > 0 {
			cost -= prior[0]*s.odds[v] + (prior[0]+prior[1])*math.Log(s.chance[v][1])
		}
	}
	for v := range seen {
		if o := &seen[v]; o.Exposure > 0 && c.reached[v] {
			expected := o.Exposure * s.counts[v]
			if cost += o.Steadiness * math.Log1p(expected/o.Steadiness); o.Samples > 0 {
				cost += o.Samples * math.Log1p(o.Steadiness/(expected+1e-200))
			}
		}
	}
	return cost
}

// findStep minimizes a quadratic model of the cost, in each node's relative change of count and its change of odds,
// under conservation. The multipliers of the conservation laws are the potentials of a network.
func (c *Chain) findStep(seen []Observation) {
	const leastCurvature = 1e-4 // lets no count change for nothing
	w, currents := c.mesh.weights, c.pull
	clear(w)
	clear(currents)
	link := func(slot int32, conductance float64) {
		w[slot] += conductance
		w[slot^1] += conductance
	}
	for v := range c.nodes {
		n, x, p := &c.nodes[v], c.counts[v], c.chance[v]
		slope, curvature := 0.0, leastCurvature
		if v < len(seen) && seen[v].Exposure > 0 {
			o := &seen[v]
			expected := o.Exposure * x
			trust := o.trust(expected)
			slope = trust * (expected - o.Samples)
			curvature += trust * max(expected, (expected+o.Samples)/2)
		}
		give, pull := x*x/curvature, x*slope/curvature
		link(n.slots[0], give*p[0])
		link(n.slots[1], give*p[1])
		currents[v] += pull
		currents[n.next[0]] -= pull * p[0]
		currents[n.next[1]] -= pull * p[1]
		if c.step[v], c.tension[v] = 0, 0; n.prior[1] > 0 {
			spread := p[0] * p[1]
			slope := n.prior[1]*p[0] - n.prior[0]*p[1]
			curvature := max((n.prior[0]+n.prior[1])*spread, math.Abs(slope)/2)
			c.step[v], c.tension[v] = -slope/curvature, x*spread/curvature
			link(n.slots[2], spread*(x*c.tension[v]-give))
			currents[n.next[0]] -= c.tension[v] * slope
			currents[n.next[1]] += c.tension[v] * slope
		}
	}
	c.mesh.potentials(currents)
	for v := range c.nodes {
		n := &c.nodes[v]
		c.step[v] -= c.tension[v] * (currents[n.next[0]] - currents[n.next[1]])
	}
}
