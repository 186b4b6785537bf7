package plan

import "github.com/temper-opt/temper/internal/lift"

// InlinedAt returns the fast path that stands in place of the call at an old address, or nil.
func (s *Schedule) InlinedAt(call uint64) *FastPath { return s.inlined[call] }

// chooseInlinedCalls picks the calls whose fast paths save more jumps than their bytes are worth.
func (s *Scheduler) chooseInlinedCalls() {
	s.inlined = nil
	if s.ByteWorth == 0 || !mayInlineInto(s.Graph.Function) {
		return
	}
	callLen := float64(s.program.Arch.PatchLen)
	for _, call := range s.Graph.Calls {
		path := s.fastPaths[call.Target]
		if path == nil {
			continue
		}
		calls := 1.0
		if s.Counts != nil {
			calls = float64(s.inflow[call.Block])
		}
		growth := max(0, float64(path.size)-callLen)
		if path.saved*calls <= s.ByteWorth*growth {
			continue
		}
		if s.inlined == nil {
			s.inlined = map[uint64]*FastPath{}
		}
		s.inlined[call.Addr] = path
	}
}

// findInnerEntries lists the edges by which the function's own fast path, wherever it is inlined, calls the copy.
func (s *Scheduler) findInnerEntries() {
	s.InnerEntries = s.InnerEntries[:0]
	path := s.fastPaths[s.Graph.Function.Addr]
	if path == nil {
		return
	}
	for _, step := range path.Steps {
		if step.Exit != nil && step.Exit.To != lift.Outside && s.copied[step.Exit.To] {
			s.InnerEntries = append(s.InnerEntries, step.Exit)
		}
	}
}
