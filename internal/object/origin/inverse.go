package origin

import (
	"cmp"
	"slices"
	"sort"
)

// Move is a run of old instructions in its new place.
type Move struct {
	// OldStart up to OldEnd is where they were. Of a recoded instruction, that is only the first byte.
	OldStart, OldEnd uint64
	// Body is where they start now.
	Body uint64
	// NewStart up to NewEnd adds the new code around them that belongs to no other move. Such code counts to what it
	// follows, since only some of the ways into a block pass through it, or else to what it leads to.
	NewStart, NewEnd uint64
}

// Project returns where an old address is now. One outside the move falls on the nearer end.
func (m *Move) Project(old uint64) uint64 {
	switch {
	case old <= m.OldStart:
		return m.NewStart
	case old >= m.OldEnd:
		return m.NewEnd
	}
	return m.Body + old - m.OldStart
}

// Inverse says where old code went. Code that was repeated has gone to several places.
type Inverse struct {
	moves []Move   // by old address
	reach []uint64 // for each move, the highest old end up to and including it
}

// Invert builds the index from old addresses to new ones.
func (m *Map) Invert() *Inverse {
	moves := m.moves()
	slices.SortStableFunc(moves, func(a, b Move) int { return cmp.Compare(a.OldStart, b.OldStart) })
	reach := make([]uint64, len(moves))
	highest := uint64(0)
	for i, move := range moves {
		highest = max(highest, move.OldEnd)
		reach[i] = highest
	}
	return &Inverse{moves: moves, reach: reach}
}

// moves returns the moves in the order of the new code.
func (m *Map) moves() (moves []Move) {
	var unclaimed uint64 // where the code starts that leads to the next move, or zero
	follows := false     // whether a move has come since the last gap
	for e := range m.All() {
		start, end := uint64(e.New), uint64(e.End)
		switch {
		case e.Kind == Gap:
			unclaimed, follows = 0, false
		case e.Kind.IsWork() && e.Kind != Inlined && e.Kind != InlinedCold:
			move := Move{Body: start, NewStart: cmp.Or(unclaimed, start), NewEnd: end}
			move.OldStart, move.OldEnd = e.Source()
			moves = append(moves, move)
			unclaimed, follows = 0, true
		case follows:
			moves[len(moves)-1].NewEnd = end
		default:
			unclaimed = cmp.Or(unclaimed, start)
		}
	}
	return moves
}

// Len returns how many moves there are.
func (x *Inverse) Len() int { return len(x.moves) }

// Overlapping returns the moves of any old code from start up to end, by old address.
// The caller must not change them.
func (x *Inverse) Overlapping(start, end uint64) []Move {
	if start >= end {
		return nil
	}
	first := sort.Search(len(x.reach), func(i int) bool { return x.reach[i] > start })
	rest := x.moves[first:]
	count := sort.Search(len(rest), func(i int) bool { return rest[i].OldStart >= end })
	found := rest[:count]
	// A short move may lie within a longer one that starts before it.
	endsEarly := func(m Move) bool { return m.OldEnd <= start }
	if slices.ContainsFunc(found, endsEarly) {
		return slices.DeleteFunc(slices.Clone(found), endsEarly)
	}
	return found
}
