package debuginfo

import (
	"cmp"
	"slices"
	"sort"

	"github.com/temper-opt/temper/internal/isa/amd64"
	"github.com/temper-opt/temper/internal/object/origin"
)

// An extent is the addresses from its first up to its second.
type extent = [2]uint64

// A piece is a run of old instructions in its new place.
type piece struct {
	old  extent // of a recoded instruction, only its first byte
	body uint64 // where they start now
	// whole adds the inserted code after them. That counts to what it follows, since only some ways to a block pass it.
	whole extent
}

// moves says where the old code went.
type moves struct {
	pieces  []piece  // by old address
	reach   []uint64 // the highest old end among the pieces up to each; repeated code overlaps
	patches []uint64 // ascending
}

func newMoves(origins *origin.Map, patches []uint64) *moves {
	m := &moves{patches: slices.Sorted(slices.Values(patches))}
	start, follows := uint64(0), false
	for i, s := range origins.Spans {
		if s.Kind == origin.Gap {
			start, follows = 0, false
			continue
		}
		at, end := uint64(s.New), uint64(origins.Spans[i+1].New)
		switch old := uint64(s.Old); {
		case s.Kind == origin.Copied || s.Kind == origin.Recoded:
			p := piece{extent{old, old + 1}, at, extent{cmp.Or(start, at), end}}
			if s.Kind == origin.Copied {
				p.old[1] = old + end - at
			}
			m.pieces, start, follows = append(m.pieces, p), 0, true
		case follows:
			m.pieces[len(m.pieces)-1].whole[1] = end
		default:
			start = cmp.Or(start, at)
		}
	}
	slices.SortStableFunc(m.pieces, func(a, b piece) int { return cmp.Compare(a.old[0], b.old[0]) })
	highest := uint64(0)
	for _, p := range m.pieces {
		highest = max(highest, p.old[1])
		m.reach = append(m.reach, highest)
	}
	return m
}

// isDiscarded reports whether an address is what a linker leaves for code that it removed.
func isDiscarded(addr uint64) bool { return addr <= 1 || addr >= 1<<32 }

// within returns the pieces that overlap old code.
func (m *moves) within(old extent) []piece {
	if isDiscarded(old[0]) || old[0] >= old[1] {
		return nil
	}
	rest := m.pieces[sort.Search(len(m.reach), func(i int) bool { return m.reach[i] > old[0] }):]
	rest = rest[:sort.Search(len(rest), func(i int) bool { return rest[i].old[0] >= old[1] })]
	if endsEarly := func(p piece) bool { return p.old[1] <= old[0] }; slices.ContainsFunc(rest, endsEarly) {
		return slices.DeleteFunc(slices.Clone(rest), endsEarly)
	}
	return rest
}

// at returns where an old address within the piece is now.
func (p *piece) at(old uint64) uint64 {
	switch {
	case old <= p.old[0]:
		return p.whole[0]
	case old >= p.old[1]:
		return p.whole[1]
	}
	return p.body + old - p.old[0]
}

// copiesOf returns the new extents of old ones. Debuggers take the first for the entry, so it stays the first,
// and is not joined to one before it.
func (m *moves) copiesOf(olds []extent) (news []extent) {
	for _, old := range olds {
		for _, p := range m.within(old) {
			news = append(news, extent{p.at(old[0]), p.at(old[1])})
		}
	}
	if len(news) == 0 {
		return nil
	}
	entry := news[0][0]
	slices.SortFunc(news, func(a, b extent) int { return cmp.Compare(a[0]-entry, b[0]-entry) })
	joined := news[:1]
	for _, e := range news[1:] {
		if last := &joined[len(joined)-1]; e[0] >= last[0] && e[0] <= last[1] {
			last[1] = max(last[1], e[1])
		} else {
			joined = append(joined, e)
		}
	}
	return joined
}

// outsidePatch moves an address inside the jump at an old entry back to that jump. A breakpoint there would corrupt it.
func (m *moves) outsidePatch(addr uint64) uint64 {
	if i, _ := slices.BinarySearch(m.patches, addr); i > 0 && addr-m.patches[i-1] < amd64.LongJumpLen {
		return m.patches[i-1]
	}
	return addr
}
