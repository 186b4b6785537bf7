package debuginfo

import (
	"cmp"
	"math"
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

	entryBefore func(old uint64) uint64
}

func newMoves(r Rewrite) *moves {
	return &moves{
		inverse:  r.Origins.Invert(),
		patches:  slices.Sorted(slices.Values(r.Patches)),
		patchLen: r.Original.Arch.PatchLen,

		entryBefore: r.EntryBefore,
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

// An instance is one appearance of some old code: in its function's own copy, or in place of one inlined call.
type instance struct {
	context origin.ContextID
	extents []extent
	// entry is the lowest old address that begins in the instance, in its new place. Failing that, any of its code is.
	entry  uint64
	begins bool
	// lowestWork is its first new address, but for the way to the entry.
	lowestWork uint64
}

// instancesOf returns where old extents went. The first of those has the entry.
func (m *moves) instancesOf(olds []extent) (instances []instance) {
	indexes := map[origin.ContextID]int{}
	for _, old := range olds {
		for _, move := range m.within(old) {
			now := project(&move, old)
			index, isKnown := indexes[move.Context]
			if !isKnown {
				index = len(instances)
				indexes[move.Context] = index
				first := instance{context: move.Context, entry: now[0], lowestWork: math.MaxUint64}
				instances = append(instances, first)
			}
			in := &instances[index]
			in.extents = append(in.extents, now)
			if !in.begins && !move.IsAuxiliary {
				in.entry, in.begins = now[0], true
			}
			// The jump to the entry may lie anywhere, since it is in the entry's state and is no place to stop.
			if !move.IsAuxiliary || m.entryBefore(move.OldStart) != olds[0][0] {
				in.lowestWork = min(in.lowestWork, now[0])
			}
		}
	}
	for i := range instances {
		instances[i].join()
	}
	return instances
}

// isLate reports whether some of the instance's work lies before its entry.
func (in *instance) isLate() bool { return in.lowestWork < in.entry }

func compareStarts(a, b extent) int { return cmp.Compare(a[0], b[0]) }

// join unites the extents that touch. Debuggers take the first for the entry, so it is not joined to one before it.
func (in *instance) join() {
	slices.SortFunc(in.extents, func(a, b extent) int { return cmp.Compare(a[0]-in.entry, b[0]-in.entry) })
	joined := in.extents[:1]
	for _, e := range in.extents[1:] {
		if last := &joined[len(joined)-1]; e[0] >= last[0] && e[0] <= last[1] {
			last[1] = max(last[1], e[1])
		} else {
			joined = append(joined, e)
		}
	}
	in.extents = joined
}

// outsidePatch moves an address inside the jump at an old entry back to that jump.
// A breakpoint there would corrupt it.
func (m *moves) outsidePatch(addr uint64) uint64 {
	if i, _ := slices.BinarySearch(m.patches, addr); i > 0 && addr-m.patches[i-1] < m.patchLen {
		return m.patches[i-1]
	}
	return addr
}
