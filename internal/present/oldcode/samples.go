package oldcode

import (
	"slices"

	"github.com/temper-opt/temper/internal/isa"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/object/elfimage"
	"github.com/temper-opt/temper/internal/object/origin"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// minSamples gives a share to within some percent. With fewer, one stray sample would look like a loss.
const minSamples = 200

// Evidence says where the program was seen to run.
type Evidence struct {
	// Recorded has the samples and branches of the given profiles, at the original's addresses.
	Recorded map[uint64]uint64
	Training Training
}

// Training divides the samples of a counting copy.
type Training struct {
	Old      map[uint64]uint64 // by address
	InCopies uint64            // not in their counters, which the output will not have
}

// DivideTraining reads the samples, by file offset, of the counting copy in file.
func DivideTraining(original *elfimage.Image, file []byte, samples map[profile.Place]uint64) (Training, error) {
	counting, err := elfimage.Parse(file)
	if err != nil {
		return Training{}, err
	}
	origins, err := origin.Decode(counting.Content(counting.Section(origin.Section)))
	if err != nil {
		return Training{}, err
	}
	t := Training{Old: map[uint64]uint64{}}
	for offset, n := range samples {
		addr := locate.AddressOfOffset(counting, uint64(offset))
		if span, inCopy := origins.Lookup(addr); inCopy && span.Kind.IsWork() {
			t.InCopies += n
		} else if section := original.SectionAt(addr); !inCopy && section != nil && section.Executable() {
			t.Old[addr] += n
		}
	}
	return t, nil
}

// weighSamples finds the execution that the counts lack. It returns nil if there are too few samples to tell.
func (est *estimator) weighSamples(e Evidence) *tally {
	if weights := est.weighTraining(e.Training); weights.total >= minSamples {
		return weights
	}
	if locate.Total(e.Recorded) >= minSamples {
		return est.weighRecorded(e.Recorded)
	}
	return nil
}

// weighTraining loses all that ran in the counting copy's old code, since the output leaves its copies in the same
// places.
func (est *estimator) weighTraining(t Training) *tally {
	weights := newTally()
	weights.total = float64(t.InCopies)
	for addr, n := range t.Old {
		f := est.Program.FunctionAt(addr)
		reason := est.whyNoCopy(f)
		if i, copied := est.copyOf[f]; copied {
			g := est.Copies[i].Graph
			if g.Patch != 0 && addr >= f.Addr && addr <= g.Patch { // the way into the copy
				continue
			}
			reason = whyInOriginal(g)
		}
		weights.total += float64(n)
		weights.lose(f, reason, float64(n))
	}
	return weights
}

func whyInOriginal(g *lift.Graph) Reason {
	if slices.ContainsFunc(g.Edges, func(e lift.Edge) bool { return hasUnknownTarget(g, e) }) {
		return UnresolvedJump
	}
	return OldEntry
}

// weighRecorded loses the samples that have no place in the counts.
func (est *estimator) weighRecorded(samples map[uint64]uint64) *tally {
	weights := newTally()
	for addr, n := range samples {
		weights.total += float64(n)
		f := est.Program.FunctionAt(addr)
		i, copied := est.copyOf[f]
		switch {
		case !copied && (f == nil || est.records[f.Addr] == nil):
			weights.lose(f, est.whyNoCopy(f), float64(n))
		case copied && est.isOutsideGraph(est.Copies[i].Graph, addr):
			weights.lose(f, whyInOriginal(est.Copies[i].Graph), float64(n))
			est.outsideGraph[i] = append(est.outsideGraph[i], addr)
		}
	}
	return weights
}

// isOutsideGraph reports whether no way that the graph knows leads to addr. Its edges pass over padding and lone jumps.
func (est *estimator) isOutsideGraph(g *lift.Graph, addr uint64) bool {
	if _, holds := g.BlockAtOrAfter(addr); holds {
		return false
	}
	in := locate.Decode(est.Program, est.Program.InstructionAt(addr))
	return !in.IsNop() && in.Flow != isa.Jump
}

// loopsInOriginal marks the blocks on a loop through an unresolved jump, such as an interpreter's dispatch. The graph
// has them, but the first round leaves the copy, and all later ones run in the original.
func (est *estimator) loopsInOriginal(index int) []bool {
	g := est.Copies[index].Graph
	if len(est.outsideGraph[index]) == 0 {
		return make([]bool, len(g.Blocks))
	}
	successors, predecessors := make([][]int32, len(g.Blocks)), make([][]int32, len(g.Blocks))
	var leaving []int32
	for _, e := range g.Edges {
		if hasUnknownTarget(g, e) {
			leaving = append(leaving, e.From)
		} else if e.From != lift.Outside && e.To != lift.Outside {
			successors[e.From] = append(successors[e.From], e.To)
			predecessors[e.To] = append(predecessors[e.To], e.From)
		}
	}
	onLoop, leads := reached(successors, est.waysBack(g, est.outsideGraph[index])), reached(predecessors, leaving)
	for b := range onLoop {
		onLoop[b] = onLoop[b] && leads[b]
	}
	return onLoop
}

// waysBack returns the blocks that the original's code leads to from the addresses outside the graph.
func (est *estimator) waysBack(g *lift.Graph, outsideGraph []uint64) (blocks []int32) {
	visited := map[uint64]bool{}
	for work := slices.Clone(outsideGraph); len(work) > 0; work = work[1:] {
		addr := est.Program.InstructionAt(work[0])
		if visited[addr] || est.Program.FunctionAt(addr) != g.Function {
			continue
		}
		visited[addr] = true
		if block, holds := g.BlockAtOrAfter(addr); holds {
			blocks = append(blocks, block)
			continue
		}
		in := locate.Decode(est.Program, addr)
		if in.Flow.Continues() {
			work = append(work, addr+uint64(in.Len))
		}
		if in.Flow.Direct() && in.Flow != isa.Call {
			work = append(work, in.Target(addr))
		}
	}
	return blocks
}

func reached(next [][]int32, from []int32) []bool {
	marked := make([]bool, len(next))
	for work := from; len(work) > 0; work = work[1:] {
		if !marked[work[0]] {
			marked[work[0]] = true
			work = append(work, next[work[0]]...)
		}
	}
	return marked
}
