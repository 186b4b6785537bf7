package debuginfo

import (
	"cmp"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// An extent is the addresses from its first up to its second, as debug/dwarf gives them.
type extent = [2]uint64

// moves says where the old code went, and what was written over it.
type moves struct {
	inverse  *origin.Inverse
	patches  []uint64 // ascending
	patchLen uint64
}

func newMoves(r Rewrite) *moves {
	return &moves{
		inverse:  r.Origins.Invert(),
		patches:  slices.Sorted(slices.Values(r.Patches)),
		patchLen: r.Original.Arch.PatchLen,
	}
}

// isDiscarded reports whether an address is what a linker leaves for code that it removed.
func isDiscarded(addr uint64) bool { return addr <= 1 || addr >= 1<<32 }

// within returns the moves of any part of some old code.
func (m *moves) within(old extent) []origin.Move {
	if isDiscarded(old[0]) {
		return nil
	}
	return m.inverse.Overlapping(old[0], old[1])
}

// hasCopy reports whether any part of some old code was copied.
func (m *moves) hasCopy(old extent) bool { return len(m.within(old)) > 0 }

// project returns where a move put its part of some old code.
func project(move *origin.Move, old extent) extent {
	return extent{move.Project(old[0]), move.Project(old[1])}
}

// copiesOf returns the new extents of old ones. Debuggers take the first for the entry, so it stays the first,
// and is not joined to one before it.
func (m *moves) copiesOf(olds []extent) (news []extent) {
	for _, old := range olds {
		for _, move := range m.within(old) {
			news = append(news, project(&move, old))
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

// outsidePatch moves an address inside the jump at an old entry back to that jump.
// A breakpoint there would corrupt it.
func (m *moves) outsidePatch(addr uint64) uint64 {
	if i, _ := slices.BinarySearch(m.patches, addr); i > 0 && addr-m.patches[i-1] < m.patchLen {
		return m.patches[i-1]
	}
	return addr
}
