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
func (s *survey) weighSamples(e Evidence) *ledger {
	if l := s.weighTraining(e.Training); l.total >= minSamples {
		return l
	}
	if locate.Total(e.Recorded) >= minSamples {
		return s.weighRecorded(e.Recorded)
	}
	return nil
}

// weighTraining loses all that ran in the counting copy's old code, since the output leaves its copies in the same
// places.
func (s *survey) weighTraining(t Training) *ledger {
	l := newLedger()
	l.total = float64(t.InCopies)
	for addr, n := range t.Old {
		f := s.Program.FunctionAt(addr)
		reason := whyNoCopy(f)
		if i, copied := s.planOf[f]; copied {
			g := s.Copies[i].Graph
			if g.Patch != 0 && addr >= f.Addr && addr <= g.Patch { // the way into the copy
				continue
			}
			reason = whyInOriginal(g)
		}
		l.total += float64(n)
		l.lose(f, reason, float64(n))
	}
	return l
}

func whyInOriginal(g *lift.Graph) Reason {
	if slices.ContainsFunc(g.Edges, leavesUnseen) {
		return UnresolvedJump
	}
	return OldEntry
}

// weighRecorded loses the samples that have no place in the counts.
func (s *survey) weighRecorded(samples map[uint64]uint64) *ledger {
	l := newLedger()
	for addr, n := range samples {
		l.total += float64(n)
		f := s.Program.FunctionAt(addr)
		i, copied := s.planOf[f]
		switch {
		case !copied && (f == nil || s.records[f.Addr] == nil):
			l.lose(f, whyNoCopy(f), float64(n))
		case copied && s.isStray(s.Copies[i].Graph, addr):
			l.lose(f, whyInOriginal(s.Copies[i].Graph), float64(n))
			s.strays[i] = append(s.strays[i], addr)
		}
	}
	return l
}

// isStray reports whether no way that the graph knows leads to addr. Its edges pass over padding and lone jumps.
func (s *survey) isStray(g *lift.Graph, addr uint64) bool {
	if _, holds := g.BlockFrom(addr); holds {
		return false
	}
	in := locate.Decode(s.Program, s.Program.InstructionAt(addr))
	return !in.IsNop() && in.Flow != isa.Jump
}

// loopsInOriginal marks the blocks on a loop through an unresolved jump, such as an interpreter's dispatch. The graph
// has them, but the first round leaves the copy, and all later ones run in the original.
func (s *survey) loopsInOriginal(plan int) []bool {
	g := s.Copies[plan].Graph
	if len(s.strays[plan]) == 0 {
		return make([]bool, len(g.Blocks))
	}
	successors, predecessors := make([][]int32, len(g.Blocks)), make([][]int32, len(g.Blocks))
	var leaving []int32
	for _, e := range g.Edges {
		if leavesUnseen(e) {
			leaving = append(leaving, e.From)
		} else if e.From != lift.Outside && e.To != lift.Outside {
			successors[e.From] = append(successors[e.From], e.To)
			predecessors[e.To] = append(predecessors[e.To], e.From)
		}
	}
	onLoop, leads := reached(successors, s.waysBack(g, s.strays[plan])), reached(predecessors, leaving)
	for b := range onLoop {
		onLoop[b] = onLoop[b] && leads[b]
	}
	return onLoop
}

// waysBack returns the blocks that the original's code leads to from the stray addresses.
func (s *survey) waysBack(g *lift.Graph, strays []uint64) (blocks []int32) {
	visited := map[uint64]bool{}
	for work := slices.Clone(strays); len(work) > 0; work = work[1:] {
		addr := s.Program.InstructionAt(work[0])
		if visited[addr] || s.Program.FunctionAt(addr) != g.Function {
			continue
		}
		visited[addr] = true
		if block, holds := g.BlockFrom(addr); holds {
			blocks = append(blocks, block)
			continue
		}
		in := locate.Decode(s.Program, addr)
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
