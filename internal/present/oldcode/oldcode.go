// Package oldcode estimates how much of a rewritten program still runs in its old code, and in which functions.
//
// Counts alone cannot tell. They cover only the graphs of functions, and counters sit only in copies, so what runs
// after a jump with an unknown target, or in a function that cannot be copied, is missing from them. Samples fill that
// gap.
package oldcode

import (
	"cmp"
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/rewrite"
)

// Reason says why code runs in the original. A function that is unsafe to copy has its [lift.Reason].
type Reason string

// The reasons. Users see them.
const (
	UnresolvedJump Reason = "after an unresolved jump"
	OldEntry       Reason = "called at its old address"
	LeftBlocks     Reason = "blocks left behind"
	LeftOut        Reason = "not worth a copy"
	NotCopied      Reason = "not copied"
)

// Loss is execution that stays in one function's old code, for one reason.
type Loss struct {
	Function *lift.Function // nil for code that belongs to no function
	Reason   Reason
	Share    float64 // of all execution; a lower bound if Uncounted is not zero
	// Uncounted is how often the copy was left for code that neither counters nor samples saw.
	Uncounted uint64
}

// Estimate says where a rewritten program runs.
type Estimate struct {
	InCopies float64
	// Sampled says that InCopies is a share of all execution, and not only of what was counted.
	Sampled bool
	Losses  []Loss // the greatest first
}

// Rewrite is the copies of a program.
type Rewrite struct {
	Program *lift.Program
	Profile *profile.Profile
	Copies  []rewrite.Copy
	// LeftOut has the functions whose copies would save too little for their size.
	LeftOut []*lift.Function
}

type cause struct {
	function *lift.Function
	reason   Reason
}

// A tally divides some weight, of instructions or of samples.
type tally struct {
	total float64
	lost  map[cause]float64
}

func newTally() *tally { return &tally{lost: map[cause]float64{}} }

func (t *tally) lose(f *lift.Function, reason Reason, weight float64) {
	if weight > 0 {
		t.lost[cause{f, reason}] += weight
	}
}

func (t *tally) shares() map[cause]float64 {
	shares := make(map[cause]float64, len(t.lost))
	for c, weight := range t.lost {
		shares[c] = weight / t.total
	}
	return shares
}

// Measure returns a zero estimate if nothing ran.
func Measure(r Rewrite, evidence Evidence) Estimate {
	est := newEstimator(r)
	sampled := est.weighSamples(evidence)
	counted, uncounted := est.weighCounts(sampled != nil)
	if counted.total == 0 {
		return Estimate{}
	}
	shares := map[cause]float64{}
	if sampled != nil {
		shares = sampled.shares()
	}
	// The counts describe what the samples leave.
	rest := 1 - sum(shares)
	for c, share := range counted.shares() {
		shares[c] += float64(rest * share)
	}
	e := Estimate{InCopies: max(1-sum(shares), 0), Sampled: sampled != nil}
	for c, share := range shares {
		e.Losses = append(e.Losses, Loss{c.function, c.reason, share, uncounted[c]})
	}
	slices.SortFunc(e.Losses, func(a, b Loss) int {
		return cmp.Or(
			cmp.Compare(b.Share, a.Share),
			cmp.Compare(b.address(), a.address()),
			cmp.Compare(a.Reason, b.Reason),
		)
	})
	return e
}

func (l Loss) address() uint64 {
	if l.Function == nil {
		return 0
	}
	return l.Function.Addr
}

// sum adds in ascending order, so that the result does not depend on the map's.
func sum(shares map[cause]float64) (total float64) {
	for _, share := range slices.Sorted(maps.Values(shares)) {
		total += share
	}
	return total
}

// estimator is a rewrite with its indexes.
type estimator struct {
	Rewrite
	copyOf  map[*lift.Function]int
	leftOut map[*lift.Function]bool
	records map[uint64][]*profile.Function
	// outsideGraph holds, by copy, the sampled addresses of a function that its graph lacks.
	outsideGraph map[int][]uint64
}

func newEstimator(r Rewrite) *estimator {
	est := &estimator{
		Rewrite:      r,
		copyOf:       map[*lift.Function]int{},
		leftOut:      map[*lift.Function]bool{},
		records:      r.Profile.ByFunction(),
		outsideGraph: map[int][]uint64{},
	}
	for i, c := range r.Copies {
		est.copyOf[c.Graph.Function] = i
	}
	for _, f := range r.LeftOut {
		est.leftOut[f] = true
	}
	return est
}

// whyNoCopy takes nil for code that belongs to no function.
func (est *estimator) whyNoCopy(f *lift.Function) Reason {
	if f == nil {
		return Reason(lift.NoFrames)
	}
	if est.leftOut[f] {
		return LeftOut
	}
	return cmp.Or(Reason(f.Skip), NotCopied)
}

func hasUnknownTarget(g *lift.Graph, e lift.Edge) bool {
	return e.Kind == lift.Unresolved && !g.Function.IsThreaded() || e.Kind == lift.OutOfRange
}
