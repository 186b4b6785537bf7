package stale

import (
	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/estimate"
)

// Shares divides the executed instructions of an old profile by how they were placed in the new build.
type Shares struct {
	Exact     float64 // in blocks that have the same instructions there
	Inferred  float64 // in other blocks of functions that were recognized
	Unmatched float64
}

func (s *Shares) add(other Shares) {
	*s = Shares{s.Exact + other.Exact, s.Inferred + other.Inferred, s.Unmatched + other.Unmatched}
}

// shares counts a function as unmatched if little but its name is the same.
func (p *pairing) shares() Shares {
	var exact, alike float64
	for a, b := range p.newOf {
		if old := &p.old.blocks[a]; b != unmatched && likeness(old, &p.now.blocks[b], p.sketchy) >= 0.4 {
			weight := float64(p.old.Blocks[a].Count.Value) * float64(old.instrs)
			if alike += weight; !p.sketchy && old.Exact == p.now.blocks[b].Exact {
				exact += weight
			}
		}
	}
	all := p.old.Executed()
	if alike < all/5 {
		return Shares{Exact: exact, Inferred: alike - exact, Unmatched: all - alike}
	}
	return Shares{Exact: exact, Inferred: all - exact}
}

// isUnchanged reports whether the old counts fit the new function as they are.
func (p *pairing) isUnchanged() bool { return !p.sketchy && sameCode(p.old.Function, p.now.Function) }

// hint gives each matched block its old count, and each of its edges the share that it had.
func (p *pairing) hint(h habits) estimate.Hint {
	hint := estimate.Hint{Blocks: make([]cfg.Count, len(p.now.Blocks)), Edges: make([]float64, len(p.now.Edges))}
	for b, a := range p.oldOf {
		if a != unmatched {
			hint.Blocks[b] = p.old.Blocks[a].Count
		}
		if a == unmatched || !p.shareOut(a, int32(b), hint.Edges) {
			h.suggest(p.now, int32(b), hint.Edges)
		}
	}
	return hint
}

// shareOut sets the odds of a new block's edges from those of its match, and reports whether it can tell which is which.
// What went to blocks with no match is shared among the edges that have none.
func (p *pairing) shareOut(a, b int32, odds []float64) bool {
	const worth, worthByCondition = 20, 4 // as imagined observations
	went, total := map[int32]float64{}, 0.0
	for _, edge := range p.old.outOf(a) {
		e := &p.old.Edges[edge]
		went[e.To], total = went[e.To]+float64(e.Count.Value), total+float64(e.Count.Value)
	}
	out := p.now.outOf(b)
	if total == 0 || len(out) < 2 {
		return false
	}
	var open []int32
	rest := total
	for _, edge := range out {
		to := p.now.Edges[edge].To
		if to != profile.Outside {
			to = p.oldOf[to]
		}
		if n, ok := went[to]; ok {
			odds[edge], rest = worth*n/total, rest-n
			delete(went, to)
		} else {
			open = append(open, edge)
		}
	}
	if len(open) < len(out) {
		for _, edge := range open {
			odds[edge] = worth * max(rest, 0) / total / float64(len(open))
		}
		return true
	}
	oldSides, isBranch := p.old.sides(a)
	newSides, ok := p.now.sides(b)
	if ok = ok && isBranch && p.old.blocks[a].Cond>>1 == p.now.blocks[b].Cond>>1; ok {
		for side, edge := range newSides {
			odds[edge] = worthByCondition * float64(p.old.Edges[oldSides[side]].Count.Value) / total
		}
	}
	return ok
}
