package estimate

import (
	"context"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/base/fit"
	"github.com/temper-opt/temper/internal/lift"
)

// followCalls adds the callees that may have run, and gives each function with no samples the calls of its callers.
func (e *estimator) followCalls(ctx context.Context) error {
	waiting := map[*lift.Function][]*site{} // by the callee that they have yet to be linked to
	for done := 0; done < len(e.functions); {
		var targets []*lift.Function
		for _, f := range e.functions[done:] {
			f.followCallers()
			for i := range f.sites {
				s := &f.sites[i]
				if _, known := e.byTarget[s.target]; !known && s.chance() >= worthACopy {
					e.byTarget[s.target], targets = nil, append(targets, s.target)
				}
			}
		}
		callers := e.functions[done:]
		done = len(e.functions)
		if err := e.add(ctx, targets); err != nil {
			return err
		}
		for _, target := range targets {
			for _, s := range waiting[target] {
				s.link(e.byTarget[target])
			}
		}
		for _, f := range callers {
			for i := range f.sites {
				s := &f.sites[i]
				if callee, known := e.byTarget[s.target]; known {
					s.link(callee)
				} else {
					waiting[s.target] = append(waiting[s.target], s)
				}
			}
		}
	}
	return nil
}

func (s *site) chance() float64 {
	chance := s.caller.reached * s.caller.chance[s.block]
	if s.edge >= 0 {
		chance *= s.count() / (s.caller.count(s.block) + math.SmallestNonzeroFloat64)
	}
	return chance
}

func (s *site) link(callee *function) {
	if s.callee == nil && callee != nil && callee.chain != nil {
		s.callee, callee.callers = callee, append(callee.callers, s)
	}
}

func (f *function) calls() (calls float64) {
	for _, s := range f.callers {
		calls += s.count()
	}
	return calls
}

func (f *function) followCallers() {
	if f.samples > 0 || len(f.callers) == 0 {
		return
	}
	missed := 1.0
	for _, s := range f.callers {
		missed *= 1 - s.chance()
	}
	// Had it run as often as its callers say, it would have drawn samples.
	calls := f.calls()
	f.reached, f.scale = 1-missed, calls/(1+calls*f.cost)
}

// exchange fits each sampled function again. A call now costs what its callee does, and has a share of the callee's
// samples; and a function is entered about as often as it is called.
func (e *estimator) exchange(ctx context.Context) error {
	seen := make(map[*function][]fit.Observation, len(e.functions))
	var sampled []*function
	for _, f := range e.functions {
		if f.samples > 0 {
			seen[f], sampled = slices.Clone(f.own), append(sampled, f)
		}
	}
	const (
		trust   = 0.5 // of another function's samples, against a block's own
		longest = 100 // the cost beyond which a callee says no more of its caller
	)
	for _, f := range e.functions {
		calls, onStack := f.calls(), 0.0
		for _, s := range f.callers {
			onStack += s.caller.onStack[s.block]
		}
		for _, s := range f.callers {
			if s.edge >= 0 || seen[s.caller] == nil {
				continue
			}
			share := s.count() / (calls + math.SmallestNonzeroFloat64)
			if onStack > 0 {
				share = s.caller.onStack[s.block] / onStack
			}
			w := trust * min(1, longest/f.cost)
			o := &seen[s.caller][s.block+1]
			o.Samples, o.Exposure = o.Samples+w*share*f.samples, o.Exposure+w*f.cost
		}
		if f.samples > 0 && 3*calls > f.count(0) { // else its main callers are unknown
			seen[f][0] = fit.Observation{Samples: 1, Exposure: 1 / calls, Steadiness: 2}
		}
	}
	return e.Workers.Each(ctx, len(sampled), func() func(int) error {
		return func(i int) error {
			sampled[i].chain.Fit(seen[sampled[i]])
			sampled[i].sumUp()
			return nil
		}
	})
}
