// Package estimate turns timer samples into counts of blocks and edges.
//
// A sample measures time, and most blocks that run get none. So each function is fitted to its samples, to the cost
// of its instructions and to what its code suggests of each branch. Then callers and callees correct each other,
// and the functions that sampled code is likely to call get counts although they have no samples.
package estimate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// PerSample is how many simple instructions a sample is taken to stand for.
const PerSample = 1 << 17

const (
	// worthACopy is the chance of having run from which a function with no samples is copied.
	worthACopy = 0.3
	// A block is cold if its chance of having run is less than these. A wrong guess costs a page, and a right one saves a few bytes.
	coldIfConservative, coldIfOptimistic = 0.02, 0.5
	// A function with fewer samples than this keeps its order.
	enoughToOrder = 2
)

// Counts returns the records of the functions that probably ran.
func Counts(ctx context.Context, cache *lift.GraphCache, seen *locate.Observations, zeros freq.ZeroCount) ([]profile.Function, error) {
	seen = atInstructions(cache.Program, seen)
	e := &estimator{GraphCache: cache, unit: PerSample, cold: coldIfConservative, byTarget: map[*lift.Function]*function{}}
	if zeros == freq.Optimistic {
		e.cold = coldIfOptimistic
	}
	e.newWitness = func() func(*lift.Graph) evidence {
		return func(g *lift.Graph) evidence { return observe(cache.Program, g, seen) }
	}
	return e.run(ctx, sampledFunctions(cache.Program, seen), e.followCalls, e.exchange, e.followCalls)
}

type estimator struct {
	*lift.GraphCache
	newWitness func() func(*lift.Graph) evidence // called once by each goroutine
	unit       float64                           // what a count of the chain stands for
	cold       float64                           // the chance of having run below which a block is cold
	functions  []*function                       // those with evidence, and then each other one after a caller of it
	byTarget   map[*lift.Function]*function
}

func (e *estimator) run(ctx context.Context, seen []*lift.Function, steps ...func(context.Context) error) ([]profile.Function, error) {
	if err := e.add(ctx, seen); err != nil {
		return nil, err
	}
	for _, f := range e.functions {
		if f.samples > 0 || f.chain == nil {
			f.reached = 1
		}
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	var likely []*function
	for _, f := range e.functions {
		if f.reached >= worthACopy {
			likely = append(likely, f)
		}
	}
	slices.SortFunc(likely, func(a, b *function) int { return cmp.Compare(a.graph.Function.Addr, b.graph.Function.Addr) })
	records := make([]profile.Function, len(likely))
	return records, e.Workers.Each(ctx, len(likely), func() func(int) error {
		return func(i int) error {
			attach.Describe(&records[i], e.Program, likely[i].graph, e.counts(likely[i]))
			return nil
		}
	})
}

// atInstructions moves the callers to the starts of their calls.
func atInstructions(p *lift.Program, seen *locate.Observations) *locate.Observations {
	moved := &locate.Observations{Samples: seen.Samples, Callers: make(map[uint64]uint64, len(seen.Callers))}
	for addr, n := range seen.Callers {
		call := p.InstructionAt(addr)
		moved.Callers[call] = profile.Plus(moved.Callers[call], n)
	}
	return moved
}

func sampledFunctions(p *lift.Program, seen *locate.Observations) []*lift.Function {
	sampled := map[*lift.Function]bool{}
	for _, counts := range []map[uint64]uint64{seen.Samples, seen.Callers} {
		for addr := range counts {
			if f := p.FunctionAt(addr); f != nil && f.Skip == lift.Eligible {
				sampled[f] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(sampled), func(a, b *lift.Function) int { return cmp.Compare(a.Addr, b.Addr) })
}

func (e *estimator) add(ctx context.Context, targets []*lift.Function) error {
	graphs, err := e.Get(ctx, targets)
	if err != nil {
		return err
	}
	added := make([]*function, len(graphs))
	err = e.Workers.Each(ctx, len(graphs), func() func(int) error {
		witness := e.newWitness()
		return func(i int) error {
			added[i] = newFunction(e.Program, graphs[i], witness(graphs[i]))
			return nil
		}
	})
	if err != nil {
		return err
	}
	for i, f := range added {
		e.byTarget[targets[i]] = f
	}
	e.functions = append(e.functions, added...)
	return nil
}

// counts rounds the estimate. A block that probably never ran gets a zero, which makes it cold.
func (e *estimator) counts(f *function) *attach.Counts {
	g, c := f.graph, attach.NewCounts(f.graph)
	if f.chain == nil { // left to the flow solver
		for b, o := range f.own[1:] {
			if o.Samples > 0 {
				c.Blocks[b] = cfg.Known(profile.Whole(o.Samples / o.Exposure * e.unit))
			}
		}
		return c
	}
	if c.Basis = profile.Guessed; f.orders {
		c.Basis = profile.Estimated
	}
	count := func(edge int32) float64 { return min(f.flow(edge)*e.unit, 0x1p56) }
	isHot := func(b int32) bool { return b == lift.Outside || f.chance[b] >= e.cold }
	heaviest := slices.Repeat([]int32{-1}, len(g.Blocks)) // of the edges into each block
	for i, e := range g.Edges {
		if c.Edges[i] = cfg.Known(0); isHot(e.From) && isHot(e.To) {
			c.Edges[i].Value = uint64(count(int32(i)))
		}
		if e.To != lift.Outside && (heaviest[e.To] < 0 || f.flow(int32(i)) > f.flow(heaviest[e.To])) {
			heaviest[e.To] = int32(i)
		}
	}
	// As in a stored profile, a block's count is that of the edges into it.
	for b, edge := range heaviest {
		if c.Blocks[b] = cfg.Known(0); isHot(int32(b)) && edge >= 0 {
			c.Edges[edge].Value = profile.Whole(count(edge))
		}
	}
	for i, e := range g.Edges {
		if e.To != lift.Outside {
			c.Blocks[e.To] = profile.Sum(c.Blocks[e.To], c.Edges[i])
		}
	}
	return c
}
