// Package estimate turns timer samples into counts of blocks and edges.
//
// A sample measures time, and most blocks that run get none. So each function is fitted, as a Markov chain, to its
// samples, to the cost of its instructions and to priors for its branches. The priors come from the code, and from the
// status flags of samples. Then callers and callees correct each other, and the functions that sampled code is likely
// to call get counts although they have no samples.
package estimate

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// PerSample is how many units of exposure a sample is taken to stand for.
const PerSample = 1 << 17

const (
	// minCallProbability is the probability of having run from which a function with no samples gets a record.
	minCallProbability = 0.3
	// A block is cold if its probability of having run is less than these.
	// A wrong guess costs a page, and a right one saves only a few bytes.
	coldIfConservative, coldIfOptimistic = 0.02, 0.5
	// A function with fewer samples than this keeps the order of its blocks.
	minSamplesToOrder = 2
)

// Counts returns the records of the functions that probably ran.
func Counts(
	ctx context.Context, cache *lift.GraphCache, observed *locate.Observations, zeros freq.ZeroCount,
) ([]profile.Function, error) {
	e := newEstimator(cache, PerSample)
	if zeros == freq.Optimistic {
		e.coldBelow = coldIfOptimistic
	}
	reader := newSampleReader(cache.Program, observed)
	e.newEvidenceSource = func() evidenceSource { return reader.evidence }
	sampled := sampledFunctions(cache.Program, observed)
	return e.run(ctx, sampled, e.propagateCalls, e.refitWithCalls, e.propagateCalls)
}

// An evidenceSource returns the evidence on a function. It serves one goroutine.
type evidenceSource func(*lift.Graph) evidence

type estimator struct {
	*lift.GraphCache
	newEvidenceSource func() evidenceSource
	leanings          leanings
	// unit is how many executions a count of 1 in a chain stands for.
	unit float64
	// coldBelow is the probability of having run below which a block is cold.
	coldBelow float64
	// functions has those with evidence, and then each other one after a caller of it.
	functions []*function
	// byTarget has nil for a function that is about to be added, or that must not be.
	byTarget map[*lift.Function]*function
}

func newEstimator(cache *lift.GraphCache, unit float64) *estimator {
	return &estimator{
		GraphCache: cache,
		leanings:   leanings{},
		unit:       unit,
		coldBelow:  coldIfConservative,
		byTarget:   map[*lift.Function]*function{},
	}
}

// run fits the functions that have evidence, runs the passes, and returns the records.
func (e *estimator) run(
	ctx context.Context, withEvidence []*lift.Function, passes ...func(context.Context) error,
) ([]profile.Function, error) {
	if err := e.add(ctx, withEvidence); err != nil {
		return nil, err
	}
	for _, f := range e.functions {
		if f.samples > 0 || f.chain == nil {
			f.callProbability = 1
		}
	}
	for _, pass := range passes {
		if err := pass(ctx); err != nil {
			return nil, err
		}
	}
	return e.records(ctx)
}

// records returns those of the functions that probably ran, by address.
func (e *estimator) records(ctx context.Context) ([]profile.Function, error) {
	var likely []*function
	for _, f := range e.functions {
		if f.callProbability >= minCallProbability {
			likely = append(likely, f)
		}
	}
	slices.SortFunc(likely, func(a, b *function) int { return byAddr(a.graph.Function, b.graph.Function) })
	records := make([]profile.Function, len(likely))
	err := e.Workers.Each(ctx, len(likely), func() func(int) error {
		return func(i int) error {
			attach.Describe(&records[i], e.Program, likely[i].graph, e.round(likely[i]))
			return nil
		}
	})
	return records, err
}

func byAddr(a, b *lift.Function) int { return cmp.Compare(a.Addr, b.Addr) }

// sampledFunctions returns the eligible functions that have a sample or are in a call chain, by address.
func sampledFunctions(p *lift.Program, observed *locate.Observations) []*lift.Function {
	sampled := map[*lift.Function]bool{}
	for _, counts := range []map[uint64]uint64{observed.Samples, observed.Callers} {
		for addr := range counts {
			if f := p.FunctionAt(addr); f != nil && f.Skip == lift.Eligible {
				sampled[f] = true
			}
		}
	}
	return slices.SortedFunc(maps.Keys(sampled), byAddr)
}

// add fits more functions, each to its own evidence.
func (e *estimator) add(ctx context.Context, targets []*lift.Function) error {
	graphs, err := e.Get(ctx, targets)
	if err != nil {
		return err
	}
	found, err := e.findEvidence(ctx, graphs)
	if err != nil {
		return err
	}
	for i, g := range graphs {
		e.leanings.learn(e.Arch, g, found[i].branches)
	}
	added := make([]*function, len(graphs))
	err = e.Workers.Each(ctx, len(graphs), func() func(int) error {
		return func(i int) error {
			added[i] = newFunction(e.Program, graphs[i], found[i], e.leanings)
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

func (e *estimator) findEvidence(ctx context.Context, graphs []*lift.Graph) ([]evidence, error) {
	found := make([]evidence, len(graphs))
	err := e.Workers.Each(ctx, len(graphs), func() func(int) error {
		evidenceOn := e.newEvidenceSource()
		return func(i int) error {
			found[i] = evidenceOn(graphs[i])
			return nil
		}
	})
	return found, err
}
