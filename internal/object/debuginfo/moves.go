package debuginfo

import (
	"cmp"
	"math"
	"slices"
	"sync"

	"github.com/temper-opt/temper/internal/object/origin"
)

// An extent is the addresses from its first up to its second.
type extent = [2]uint64

const addressLimit = 1 << 32

// isDiscarded reports whether an address is what a linker leaves for code that it removed.
func isDiscarded(addr uint64) bool { return addr <= 1 || addr >= addressLimit }

// moves says where the old code went, and what was written over it.
type moves struct {
	program Code
	// inverse says which function, scope and line new code belongs to.
	inverse *origin.Inverse
	// states says which old address has the same registers and memory.
	states     *origin.Inverse
	patches    []uint64 // ascending
	patchLen   uint64
	pcQuantum  uint64
	tailCycles func() map[uint64]int
	// namesOnly says that variables and call sites are left out, and so there are no states.
	namesOnly bool
}

func newMoves(r Rewrite) *moves {
	states := origin.NewInverse(nil)
	if !r.NamesOnly {
		states = r.Origins.InvertStates(r.Code.ReturnAddress)
	}
	return &moves{
		namesOnly:  r.NamesOnly,
		tailCycles: sync.OnceValue(r.Code.TailCycles),
		program:    r.Code,
		inverse:    r.Origins.Invert(),
		states:     states,
		patches:    slices.Sorted(slices.Values(r.Patches)),
		patchLen:   r.Original.Arch.PatchLen,
		pcQuantum:  r.Original.Arch.PCQuantum,
	}
}

// outsidePatch moves an address inside the jump at an old entry back to that jump.
// A breakpoint there would corrupt it.
func (m *moves) outsidePatch(addr uint64) uint64 {
	if i, _ := slices.BinarySearch(m.patches, addr); i > 0 && addr-m.patches[i-1] < m.patchLen {
		return m.patches[i-1]
	}
	return addr
}

// within returns the moves of any part of some old code.
func within(t *task, moves *origin.Inverse, old extent) []origin.Move {
	if isDiscarded(old[0]) {
		return nil
	}
	found := moves.Overlapping(old[0], old[1])
	if !t.spend(len(found)) {
		return nil
	}
	return found
}

// projectOne returns where a move put its part of some old code.
func projectOne(move *origin.Move, old extent) extent {
	return extent{move.Project(old[0]), move.Project(old[1])}
}

// project returns where old code went, ascending.
func project(t *task, moves *origin.Inverse, olds []extent) (code []extent) {
	for _, old := range olds {
		for _, move := range within(t, moves, old) {
			code = append(code, projectOne(&move, old))
		}
	}
	return join(code, 0)
}

// join sorts extents, from an address on and then around, and unites those that touch on the way.
func join(code []extent, first uint64) []extent {
	slices.SortFunc(code, func(a, b extent) int { return cmp.Compare(a[0]-first, b[0]-first) })
	joined := code[:min(len(code), 1)]
	for _, e := range code[len(joined):] {
		if last := &joined[len(joined)-1]; e[0] >= last[0] && e[0] <= last[1] {
			last[1] = max(last[1], e[1])
		} else {
			joined = append(joined, e)
		}
	}
	return joined
}

func compareStarts(a, b extent) int { return cmp.Compare(a[0], b[0]) }

// byContext divides the moves of some old code among the function's own copy and the places where it is inlined.
func byContext(t *task, all *origin.Inverse, olds []extent) map[origin.ContextID]*origin.Inverse {
	var groups map[origin.ContextID][]origin.Move
	for _, old := range olds {
		for _, move := range within(t, all, old) {
			if groups == nil {
				groups = map[origin.ContextID][]origin.Move{}
			}
			groups[move.Context] = append(groups[move.Context], move)
		}
	}
	if groups == nil {
		return nil
	}
	indexes := make(map[origin.ContextID]*origin.Inverse, len(groups))
	for context, group := range groups {
		indexes[context] = origin.NewInverse(group)
	}
	return indexes
}

// A placement is where one instance has the code of a function or scope.
type placement struct {
	// code starts with the entry, since debuggers take the first extent for that. It is empty if there is none.
	code []extent
	// entry is the first old address that begins in the instance, in its new place. Failing that, any of its code is.
	entry uint64
	// isEntered says that this is the old entry, or where the function does its first work.
	isEntered bool
	// lowestWork is the first new address, but for the way to the entry.
	lowestWork uint64
}

// place returns where old extents went. The first of those has the entry.
func (m *moves) place(t *task, instance *origin.Inverse, olds []extent) placement {
	p := placement{lowestWork: math.MaxUint64}
	begins := false
	for _, old := range olds {
		for _, move := range within(t, instance, old) {
			now := projectOne(&move, old)
			if len(p.code) == 0 || !begins && !move.IsAuxiliary {
				p.entry, begins = now[0], !move.IsAuxiliary
				p.isEntered = begins && m.program.EntryBefore(move.OldStart) == olds[0][0]
			}
			p.code = append(p.code, now)
			// The jump to the entry may lie anywhere, since it is in the entry's state and is no place to stop.
			if !move.IsAuxiliary || m.program.EntryBefore(move.OldStart) != olds[0][0] {
				p.lowestWork = min(p.lowestWork, now[0])
			}
		}
	}
	p.code = join(p.code, p.entry)
	return p
}

// worksBeforeEntry reports whether some of an inlined function's work lies before its entry.
func (p *placement) worksBeforeEntry(context origin.ContextID) bool {
	return context != origin.NoContext && p.lowestWork < p.entry
}
