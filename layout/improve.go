package layout

import "slices"

const (
	// maxPasses bounds the passes over the jumps. Later ones gain next to nothing.
	maxPasses = 4
	// cutWindow is how many positions are considered for the free cut of a move.
	cutWindow = 24
	// baseBudget and budgetPerJump bound the blocks and jumps visited, so that the time stays linear in the size
	// of the graph. The hottest jumps come first, so running out costs little.
	baseBudget    = 1 << 20
	budgetPerJump = 400
	// negligibleShare is the fraction of the hottest jump's score below which a jump is not worth a move.
	negligibleShare = 1.0 / 4096
	// compoundMoveShare is the same for a pair of moves, which costs several times as much to find.
	compoundMoveShare = 1.0 / 16
	// maxSecondJumps is how many of a block's jumps are considered for the second move of a pair.
	maxSecondJumps = 4
)

// A move swaps two adjacent segments of the order: positions [lo, mid) and [mid, hi). That covers moving a run of
// blocks anywhere, and rotating a loop. A position also names the cut before its block.
type move struct {
	lo, mid, hi int
}

func (m move) inverse() move { return move{m.lo, m.lo + m.hi - m.mid, m.hi} }

// localSearch improves an order. For each jump that does not fall through it tries the few moves that would make it
// do so or bring its ends closer, and makes the one that gains most.
type localSearch struct {
	*hotGraph
	order    []int
	position []int     // of each block
	start    []int     // the offset of each position, and then the total size
	cutScore []float64 // the score of the fall-through across each cut
	budget   int       // what is left to spend

	best     move
	bestGain float64
}

func newLocalSearch(h *hotGraph, order []int) *localSearch {
	n := len(order)
	s := &localSearch{
		hotGraph: h, order: order, budget: baseBudget + budgetPerJump*len(h.jumps),
		position: make([]int, n), start: make([]int, n+1), cutScore: make([]float64, n+1),
	}
	s.place(0, n)
	for cut := 1; cut < n; cut++ {
		s.cutScore[cut] = s.fallThroughScore(cut-1, cut)
	}
	return s
}

// improve raises the score of an order in place.
func (h *hotGraph) improve(order []int) {
	s := newLocalSearch(h, order)
	for range maxPasses {
		moved := false
		for i := range h.jumps {
			j := &h.jumps[i]
			isNegligible := j.fallThrough < h.jumps[0].fallThrough*negligibleShare || j.fallThrough <= h.negligible
			if s.budget < 0 || isNegligible {
				break
			}
			if s.fallsThrough(j) {
				continue
			}
			if s.makeMove(j) || s.makeCompoundMove(j) {
				moved = true
			}
		}
		if !moved {
			return
		}
	}
}

func (s *localSearch) fallsThrough(j *jump) bool { return s.position[j.to] == s.position[j.from]+1 }

// makeMove makes the best move for j, if any gains.
func (s *localSearch) makeMove(j *jump) bool {
	s.bestGain = s.tolerance
	s.tryFallThrough(j)
	s.tryCloser(j)
	if s.bestGain == s.tolerance {
		return false
	}
	s.apply(s.best)
	return true
}

// makeCompoundMove makes a hot jump fall through at a loss, and keeps that if a second move at one of the new cuts more
// than repays it. A greedy choice often blocks two fall-throughs that are each worth less, and together more.
func (s *localSearch) makeCompoundMove(j *jump) bool {
	if j.fallThrough < s.jumps[0].fallThrough*compoundMoveShare {
		return false
	}
	s.bestGain = -j.fallThrough
	s.tryFallThrough(j)
	if s.bestGain == -j.fallThrough {
		return false
	}
	first, loss := s.best, s.tolerance-s.bestGain
	s.apply(first)
	undo := first.inverse()
	s.bestGain = loss
	for _, cut := range [...]int{undo.lo, undo.mid, undo.hi} {
		if s.cutScore[cut] >= j.fallThrough {
			continue
		}
		for _, b := range s.order[cut-1 : min(cut+1, len(s.order))] {
			for i := range s.incident[b] {
				next := &s.incident[b][i]
				if i == maxSecondJumps || 2*next.fallThrough < loss {
					break
				}
				if !s.fallsThrough(next) && (s.position[next.from] == cut-1 || s.position[next.to] == cut) {
					s.tryFallThrough(next)
				}
			}
		}
	}
	if s.bestGain == loss {
		s.apply(undo)
		return false
	}
	s.apply(s.best)
	return true
}

func (s *localSearch) place(lo, hi int) {
	for p := lo; p < hi; p++ {
		s.position[s.order[p]] = p
		s.start[p+1] = s.start[p] + s.size[s.order[p]]
	}
}

func (s *localSearch) apply(m move) {
	rotate(s.order[m.lo:m.hi], m.mid-m.lo)
	rotate(s.cutScore[m.lo:m.hi], m.mid-m.lo)
	s.place(m.lo, m.hi)
	for _, cut := range [...]int{m.lo, m.inverse().mid, m.hi} {
		s.cutScore[cut] = s.fallThroughScore(cut-1, cut)
	}
	s.budget -= m.hi - m.lo
}

// rotate moves the first n elements to the end.
func rotate[E int | float64](s []E, n int) {
	slices.Reverse(s[:n])
	slices.Reverse(s[n:])
	slices.Reverse(s)
}

// fallThroughScore returns the score of the fall-through if the block at position q followed that at p.
func (s *localSearch) fallThroughScore(p, q int) float64 {
	if q == len(s.order) {
		return 0
	}
	from, to := s.order[p], s.order[q]
	jumps := s.incident[from]
	if len(s.incident[to]) < len(jumps) {
		jumps = s.incident[to]
	}
	s.budget -= len(jumps)
	for i := range jumps {
		if jumps[i].from == from && jumps[i].to == to {
			return jumps[i].fallThrough
		}
	}
	return 0
}

// fallThroughGain returns the change in the score of fall-throughs, a cheap estimate of a move's gain.
func (s *localSearch) fallThroughGain(m move) float64 {
	return s.fallThroughScore(m.lo-1, m.mid) + s.fallThroughScore(m.hi-1, m.lo) + s.fallThroughScore(m.mid-1, m.hi) -
		s.cutScore[m.lo] - s.cutScore[m.mid] - s.cutScore[m.hi]
}

// tryFallThrough considers moves that put the target of j right after its source. That fixes two of the three cuts.
func (s *localSearch) tryFallThrough(j *jump) {
	after, before := s.position[j.from]+1, s.position[j.to]
	switch {
	case before == 0:
	case after < before:
		s.tryFreeCut(j, before+1, len(s.order), func(cut int) move { return move{after, before, cut} })
		s.tryFreeCut(j, after-1, 1, func(cut int) move { return move{cut, after, before} })
	default:
		s.tryFreeCut(j, before+1, after-1, func(cut int) move { return move{before, cut, after} })
		if after-before > cutWindow {
			s.tryFreeCut(j, after-1, before+1, func(cut int) move { return move{before, cut, after} })
		}
	}
}

// tryFreeCut tries the most promising of the cuts from first towards last.
func (s *localSearch) tryFreeCut(j *jump, first, last int, moveAt func(cut int) move) {
	step := 1
	if last < first {
		step = -1
	}
	var best move
	bestEstimate := -j.fallThrough
	for i, cut := 0, first; i < cutWindow && cut != last+step; i, cut = i+1, cut+step {
		m := moveAt(cut)
		if !s.isMove(m) {
			break
		}
		if estimate := s.fallThroughGain(m); estimate > bestEstimate {
			best, bestEstimate = m, estimate
		}
	}
	s.try(best)
}

// tryCloser considers moving the run of blocks at one end of j to either side of the run at its other end. A run
// ends at a cut whose fall-through scores too little to outweigh what j could gain.
func (s *localSearch) tryCloser(j *jump) {
	p, q := s.position[j.from], s.position[j.to]
	lo1, hi1 := s.runAround(min(p, q), j.near)
	lo2, hi2 := s.runAround(max(p, q), j.near)
	if lo2 < hi1 {
		return
	}
	s.try(move{hi1, lo2, hi2})
	s.try(move{lo1, lo2, hi2})
	if hi1 < lo2 {
		s.try(move{lo1, hi1, lo2})
		s.try(move{lo1, hi1, hi2})
	}
}

func (s *localSearch) runAround(p int, weak float64) (lo, hi int) {
	lo, hi = p, p+1
	for s.cutScore[lo] > weak {
		lo--
	}
	for s.cutScore[hi] > weak {
		hi++
	}
	s.budget -= hi - lo
	return lo, hi
}

// isMove reports whether m changes the order and keeps the entry first.
func (s *localSearch) isMove(m move) bool {
	return 0 < m.lo && m.lo < m.mid && m.mid < m.hi && m.hi <= len(s.order)
}

func (s *localSearch) try(m move) {
	if !s.isMove(m) {
		return
	}
	if gain := s.gain(m); gain > s.bestGain {
		s.best, s.bestGain = m, gain
	}
}

func (s *localSearch) gain(m move) float64 {
	return s.segmentGain(m, m.lo, m.mid) + s.segmentGain(m, m.mid, m.hi)
}

// segmentGain returns the exact change in the score of the jumps that leave or enter [lo, hi), one of the two
// segments of m. Jumps between the two are counted with the first. A block that is farther than any jump's reach
// from both ends of its segment has no such jump that scores, before or after.
func (s *localSearch) segmentGain(m move, lo, hi int) float64 {
	firstSize, secondSize := s.start[m.mid]-s.start[m.lo], s.start[m.hi]-s.start[m.mid]
	shift := secondSize
	if lo == m.mid {
		shift = -firstSize
	}
	gain := 0.0
	visit := func(p int) {
		b := s.order[p]
		jumps := s.incident[b]
		s.budget -= len(jumps) + 1
		for i := range jumps {
			j := &jumps[i]
			q := s.position[j.from+j.to-b]
			if m.lo <= q && q < hi {
				continue
			}
			apart := shift // how far b moves relative to the other end
			if hi <= q && q < m.hi {
				apart += firstSize
			}
			gap := s.start[p] - s.start[q+1]
			if j.from == b {
				gap = s.start[q] - s.start[p+1]
				apart = -apart
			}
			gain += j.score(gap+apart) - j.score(gap)
		}
	}
	front := lo
	for ; front < hi && s.start[front]-s.start[lo] < forwardReach; front++ {
		visit(front)
	}
	for p := hi - 1; p >= front && s.start[hi]-s.start[p+1] < forwardReach; p-- {
		visit(p)
	}
	return gain
}
