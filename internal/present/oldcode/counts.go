package oldcode

import (
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// weighCounts divides the instructions that the profile has counts of. Without samples it also returns how often each
// function went on uncounted.
func (s *survey) weighCounts(sampled bool) (_ *ledger, uncounted map[cause]uint64) {
	l, uncounted := newLedger(), map[cause]uint64{}
	for i := range s.Profile.Functions {
		record := &s.Profile.Functions[i]
		f := s.Program.FunctionAt(record.Addr)
		if _, copied := s.planOf[f]; !copied {
			l.total += record.Executed()
			l.lose(f, whyNoCopy(f), record.Executed())
		}
	}
	called := s.directCalls()
	for i, plan := range s.Copies {
		if s.Copies[i].Counts == nil {
			continue
		}
		s.weighCopy(l, i, s.shareByOldEntry(i, called))
		if n := s.unseenExits(i); n > 0 && !sampled {
			// At least one instruction runs each time.
			l.total += float64(n)
			l.lose(plan.Graph.Function, UnresolvedJump, float64(n))
			uncounted[cause{plan.Graph.Function, UnresolvedJump}] = n
		}
	}
	return l, uncounted
}

func (s *survey) weighCopy(l *ledger, plan int, byOldEntry float64) {
	p, counts := &s.Copies[plan], s.Copies[plan].Counts
	f := p.Graph.Function
	copied, looping := make([]bool, len(p.Graph.Blocks)), s.loopsInOriginal(plan)
	for _, b := range slices.Concat(p.Hot, p.Cold) {
		copied[b] = true
	}
	for b, block := range p.Graph.Blocks {
		executed := float64(counts.Blocks[b].Value) * float64(block.Instrs)
		l.total += executed
		switch {
		case looping[b]:
			l.lose(f, UnresolvedJump, executed)
		case !copied[b]:
			l.lose(f, LeftBlocks, executed)
		default:
			l.lose(f, OldEntry, executed*byOldEntry)
		}
	}
}

// directCalls returns how often the copies call or jump to each address.
func (s *survey) directCalls() map[uint64]float64 {
	called := map[uint64]float64{}
	for i := range s.Copies {
		counts := s.Copies[i].Counts
		if counts == nil {
			continue
		}
		g := s.Copies[i].Graph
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
func (s *survey) shareByOldEntry(plan int, called map[uint64]float64) float64 {
	p := &s.Copies[plan]
	g := p.Graph
	unpatched := p.KeepsEntry && s.Program.KeepsCallers(g.Function.Addr)
	if g.Patch == 0 {
		unpatched = g.Bypassed && s.Profile.Kind != profile.CountsKind // counters miss those calls in the first place
	}
	if !unpatched || g.Function.Go != nil { // Go's interface tables are aimed at the copies
		return 0
	}
	entries := 0.0
	for j, e := range g.Edges {
		if e.Kind == lift.Enter {
			entries += float64(s.Copies[plan].Counts.Edges[j].Value)
		}
	}
	return max(entries-called[g.Function.Addr], 0) / max(entries, 1)
}

// unseenExits returns how often a copy was left by a jump whose target is not known.
func (s *survey) unseenExits(plan int) (n uint64) {
	for j, e := range s.Copies[plan].Graph.Edges {
		if leavesUnseen(e) {
			n = profile.Plus(n, s.Copies[plan].Counts.Edges[j].Value)
		}
	}
	return n
}
