package layout

// maxExactBlocks is the most hot blocks for which every order is considered: 7! with the entry fixed.
const maxExactBlocks = 8

// exactSearch is a branch-and-bound search that places one block after another.
//
// Its bound rests on this: of the jumps into a block from blocks of some size, at most one can fall through. So each
// jump is granted the most that it can score otherwise, and each block one bonus for the best of them.
type exactSearch struct {
	*hotGraph
	bonus     [maxExactBlocks]float64
	placed    [maxExactBlocks]bool
	start     [maxExactBlocks]int
	order     [maxExactBlocks]int
	best      []int
	bestScore float64
}

// exactOrder overwrites a known order with the best one, unless they tie, and returns it.
func (h *hotGraph) exactOrder(known []int) []int {
	s := exactSearch{hotGraph: h, best: known, bestScore: h.score(known)}
	bound := 0.0
	for i := range h.jumps {
		j := &h.jumps[i]
		bound += s.upperBound(j)
		s.bonus[j.to] = max(s.bonus[j.to], j.fallThrough-s.upperBound(j))
	}
	for _, bonus := range s.bonus[1:] {
		bound += bonus
	}
	s.placed[0] = true
	s.extend(1, h.size[0], bound)
	return s.best
}

func (s *exactSearch) upperBound(j *jump) float64 {
	if s.size[j.from] == 0 {
		return j.fallThrough
	}
	return j.near
}

// extend tries each block as the next. No order that starts with the placed blocks scores above bound, and a
// complete order scores exactly that.
func (s *exactSearch) extend(placed, at int, bound float64) {
	if placed == len(s.block) {
		copy(s.best, s.order[:])
		s.bestScore = bound
		return
	}
	for b := range s.block {
		if s.placed[b] {
			continue
		}
		s.placed[b] = true
		s.start[b] = at
		s.order[placed] = b
		next := bound - s.bonus[b]
		for i := range s.incident[b] {
			if j := &s.incident[b][i]; s.placed[j.from] && s.placed[j.to] {
				next += j.score(s.start[j.to]-s.start[j.from]-s.size[j.from]) - s.upperBound(j)
			}
		}
		if next > s.bestScore+s.tolerance {
			s.extend(placed+1, at+s.size[b], next)
		}
		s.placed[b] = false
	}
}
