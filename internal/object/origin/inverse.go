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
	// follows, since only some of the ways into a block pass through it, or after a gap to what it leads to.
	NewStart, NewEnd uint64
	// Context holds for all of its code, so that the move lies in one frame.
	Context ContextID
	// IsAuxiliary says that the instruction at OldStart does not begin here. The move is a later step of an inlined or
	// promoted call, or it has only inserted code.
	IsAuxiliary bool

	// Only [Map.InvertStates] sets these two.

	// Depth is how far the stack pointer is below the original's.
	Depth uint8
	// EndsAsOld says that a call which ends at some old address of the move returns to the projection of that.
	EndsAsOld bool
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
func (m *Map) Invert() *Inverse { return NewInverse(m.moves()) }

// NewInverse builds an index of some moves, which it sorts.
func NewInverse(moves []Move) *Inverse {
	slices.SortFunc(moves, func(a, b Move) int {
		if a.OldStart == b.OldStart {
			return cmp.Compare(a.NewStart, b.NewStart)
		}
		return cmp.Compare(a.OldStart, b.OldStart)
	})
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
	tested := m.testedCalls()
	var last *Move // nil after a gap
	leads := false // whether last has only the inserted code that follows a gap
	for e := range m.All() {
		isWork := e.Kind.IsWork() && e.Kind != Inlined && e.Kind != InlinedCold
		isInSameFrame := last != nil && last.Context == e.Context
		switch {
		case !e.Kind.IsInCopy():
			last = nil
		case isInSameFrame && !isWork:
			last.NewEnd = uint64(e.End)
		case isInSameFrame && leads:
			start := last.NewStart
			*last = moveOf(e, tested)
			last.NewStart, leads = start, false
		default:
			leads = last == nil && !isWork
			moves = append(moves, moveOf(e, tested))
			last = &moves[len(moves)-1]
		}
	}
	return moves
}

// oldPlace is an old instruction in one context.
type oldPlace struct {
	addr    uint32
	context ContextID
}

// testedCalls returns the promoted calls, which begin with their tests.
func (m *Map) testedCalls() map[oldPlace]bool {
	tested := map[oldPlace]bool{}
	for _, s := range m.Spans {
		if s.Kind == TestsTarget {
			tested[oldPlace{s.Old, s.Context}] = true
		}
	}
	return tested
}

func moveOf(e Extent, tested map[oldPlace]bool) Move {
	start := uint64(e.New)
	begins := e.Kind == TestsTarget || e.Kind.MayBegin() && !tested[oldPlace{e.Old, e.Context}]
	move := Move{Body: start, NewStart: start, NewEnd: uint64(e.End), Context: e.Context, IsAuxiliary: !begins}
	move.OldStart, move.OldEnd = e.Source()
	return move
}

// MayBegin reports whether a span can be the first step of the instruction at its old address.
func (k Kind) MayBegin() bool {
	return k == Copied || k == Recoded || k == OpensFrame || k == TestsTarget
}

// Len returns how many moves there are.
func (x *Inverse) Len() int { return len(x.moves) }

// All returns the moves by old address. The caller must not change them.
func (x *Inverse) All() []Move { return x.moves }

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
