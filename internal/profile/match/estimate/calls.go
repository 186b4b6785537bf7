package estimate

import (
	"context"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/lift"
)

// tiny keeps a divisor from being zero.
const tiny = math.SmallestNonzeroFloat64

// A callSite is a direct call, or a jump to another function.
type callSite struct {
	caller *function
	target *lift.Function
	callee *function // nil until the target has a chain
	block  int32
	edge   int32 // of a tail call, or else -1
}

func (s *callSite) isTailCall() bool { return s.edge >= 0 }

func (s *callSite) count() float64 {
	if s.isTailCall() {
		return s.caller.edgeCount(s.edge)
	}
	return s.caller.blockCount(s.block)
}

// probability returns how likely the call is to have been made at all.
func (s *callSite) probability() float64 {
	p := s.caller.callProbability * s.caller.runProbability[s.block]
	if s.isTailCall() {
		p *= s.count() / (s.caller.blockCount(s.block) + tiny)
	}
	return p
}

// link adds the site to the call graph, unless it is there already.
func (s *callSite) link(callee *function) {
	if s.callee == nil && callee != nil && callee.chain != nil {
		s.callee = callee
		callee.callers = append(callee.callers, s)
	}
}

// findCallSites lists the calls of other functions that can be copied.
func (f *function) findCallSites(p *lift.Program) {
	f.callSites = make([]callSite, 0, len(f.graph.Calls))
	add := func(addr uint64, block, edge int32) {
		target := p.FunctionAt(addr)
		if target != nil && target.Addr == addr && target.Skip == lift.Eligible && target != f.graph.Function {
			f.callSites = append(f.callSites, callSite{caller: f, target: target, block: block, edge: edge})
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

// incomingCalls returns how often the function is called, according to its callers.
func (f *function) incomingCalls() (calls float64) {
	for _, s := range f.callers {
		calls += s.count()
	}
	return calls
}

// propagateCalls adds the callees that may have run, level by level, and gives each function with no samples the calls
// of its callers.
func (e *estimator) propagateCalls(ctx context.Context) error {
	unlinked := map[*lift.Function][]*callSite{} // by a target that has not been added
	for done := 0; done < len(e.functions); {
		level := e.functions[done:]
		done = len(e.functions)
		var targets []*lift.Function
		for _, f := range level {
			f.scaleToCallers()
			targets = e.appendLikelyCallees(targets, f)
		}
		if err := e.add(ctx, targets); err != nil {
			return err
		}
		for _, target := range targets {
			for _, s := range unlinked[target] {
				s.link(e.byTarget[target])
			}
		}
		for _, f := range level {
			for i := range f.callSites {
				s := &f.callSites[i]
				if callee, known := e.byTarget[s.target]; known {
					s.link(callee)
				} else {
					unlinked[s.target] = append(unlinked[s.target], s)
				}
			}
		}
	}
	return nil
}

// appendLikelyCallees appends the functions that f probably called and that are not known yet, and marks them as known.
func (e *estimator) appendLikelyCallees(targets []*lift.Function, f *function) []*lift.Function {
	for i := range f.callSites {
		s := &f.callSites[i]
		if _, known := e.byTarget[s.target]; !known && s.probability() >= minCallProbability {
			e.byTarget[s.target] = nil
			targets = append(targets, s.target)
		}
	}
	return targets
}

// scaleToCallers takes the entry count of a function with no samples from its callers.
func (f *function) scaleToCallers() {
	if f.samples > 0 || len(f.callers) == 0 {
		return
	}
	neverCalled := 1.0
	for _, s := range f.callers {
		neverCalled *= 1 - s.probability()
	}
	f.callProbability = 1 - neverCalled
	// Had it run as often as its callers say, it would have drawn samples.
	calls := f.incomingCalls()
	f.scale = calls / (1 + float64(calls*f.samplesPerCall))
}

// refitWithCalls fits each sampled function again. A call now costs what its callee does, and has a share of the
// callee's samples; and a function is entered about as often as it is called.
func (e *estimator) refitWithCalls(ctx context.Context) error {
	observations := make(map[*function][]fit.Observation, len(e.functions))
	var sampled []*function
	for _, f := range e.functions {
		if f.samples > 0 {
			observations[f] = slices.Clone(f.observations)
			sampled = append(sampled, f)
		}
	}
	for _, f := range e.functions {
		calls := f.incomingCalls()
		f.creditCallers(calls, observations)
		// If the known calls explain little of the entry count, the main callers are unknown.
		if f.samples > 0 && 3*calls > f.blockCount(0) {
			observations[f][0] = fit.Observation{Samples: 1, Exposure: 1 / calls, Shape: 2}
		}
	}
	return e.Workers.Each(ctx, len(sampled), func() func(int) error {
		return func(i int) error {
			f := sampled[i]
			f.chain.Fit(observations[f])
			f.summarizeChain()
			return nil
		}
	})
}

// creditCallers adds the function's samples and cost to the observations of the blocks that call it. Call chains say
// how to divide the samples. Without any, the estimated counts do, whose sum is calls.
func (f *function) creditCallers(calls float64, observations map[*function][]fit.Observation) {
	const (
		calleeWeight = 0.5 // of another function's samples, against a block's own
		maxCost      = 100 // the samples per call beyond which a callee says no more of its caller
	)
	weight := calleeWeight * min(1, maxCost/f.samplesPerCall)
	onStack := 0.0
	for _, s := range f.callers {
		onStack += s.caller.onStack[s.block]
	}
	for _, s := range f.callers {
		if s.isTailCall() || observations[s.caller] == nil {
			continue
		}
		share := s.count() / (calls + tiny)
		if onStack > 0 {
			share = s.caller.onStack[s.block] / onStack
		}
		o := &observations[s.caller][s.block+1]
		o.Samples += float64(weight * share * f.samples)
		o.Exposure += float64(weight * f.samplesPerCall)
	}
}
