package oldcode

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// weighCounts divides the instructions that the profile has counts of. Without samples it also returns how often each
// function went on uncounted.
func (est *estimator) weighCounts(sampled bool) (_ *tally, uncounted map[cause]uint64) {
	weights, uncounted := newTally(), map[cause]uint64{}
	for i := range est.Profile.Functions {
		record := &est.Profile.Functions[i]
		f := est.Program.FunctionAt(record.Addr)
		if _, copied := est.copyOf[f]; !copied {
			weights.total += record.Executed()
			weights.lose(f, est.whyNoCopy(f), record.Executed())
		}
	}
	called := est.directCalls()
	for i, c := range est.Copies {
		if est.Copies[i].Counts == nil {
			continue
		}
		est.weighCopy(weights, i, est.shareByOldEntry(i, called))
		if n := est.exitsToUnknown(i); n > 0 && !sampled {
			// At least one instruction runs each time.
			weights.total += float64(n)
			weights.lose(c.Graph.Function, UnresolvedJump, float64(n))
			uncounted[cause{c.Graph.Function, UnresolvedJump}] = n
		}
	}
	return weights, uncounted
}

func (est *estimator) weighCopy(weights *tally, index int, byOldEntry float64) {
	c, counts := &est.Copies[index], est.Copies[index].Counts
	f := c.Graph.Function
	copied, looping := make([]bool, len(c.Graph.Blocks)), est.loopsInOriginal(index)
	for _, b := range slices.Concat(c.Hot, c.Cold) {
		copied[b] = true
	}
	for b, block := range c.Graph.Blocks {
		executed := float64(float64(counts.Blocks[b].Value) * float64(block.Instrs))
		weights.total += executed
		switch {
		case looping[b]:
			weights.lose(f, UnresolvedJump, executed)
		case !copied[b]:
			weights.lose(f, LeftBlocks, executed)
		default:
			weights.lose(f, OldEntry, float64(executed*byOldEntry))
		}
	}
}

// directCalls returns how often the copies call or jump to each address.
func (est *estimator) directCalls() map[uint64]float64 {
	called := map[uint64]float64{}
	for i := range est.Copies {
		counts := est.Copies[i].Counts
		if counts == nil {
			continue
		}
		g := est.Copies[i].Graph
		for _, call := range g.Calls {
			called[call.Target] += float64(counts.Blocks[call.Block].Value)
		}
		for j, e := range g.Edges {
			if e.To == lift.Outside && e.Kind == lift.Taken {
				called[e.Addr] += float64(counts.Edges[j].Value)
			}
		}
	}
	return called
}

// shareByOldEntry returns the share of a function's counted calls that run the original: those through a pointer,
// if its old entry does not jump to the copy.
func (est *estimator) shareByOldEntry(index int, called map[uint64]float64) float64 {
	c := &est.Copies[index]
	g := c.Graph
	unpatched := c.KeepsEntry && est.Program.HasFixedCallers(g.Function.Addr)
	if g.Patch == 0 {
		unpatched = g.Bypassed && est.Profile.Kind != profile.CountsKind // counters miss those calls in the first place
	}
	if !unpatched || g.Function.Go != nil { // Go's interface tables are aimed at the copies
		return 0
	}
	entries := 0.0
	for j, e := range g.Edges {
		if e.Kind == lift.Enter {
			entries += float64(est.Copies[index].Counts.Edges[j].Value)
		}
	}
	return max(entries-called[g.Function.Addr], 0) / max(entries, 1)
}

// exitsToUnknown returns how often a copy was left by a jump whose target is not known.
func (est *estimator) exitsToUnknown(index int) (n uint64) {
	for j, e := range est.Copies[index].Graph.Edges {
		if hasUnknownTarget(est.Copies[index].Graph, e) {
			n = profile.Plus(n, est.Copies[index].Counts.Edges[j].Value)
		}
	}
	return n
}
