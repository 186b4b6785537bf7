package debuginfo

import (
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// entrances says where debuggers take the instances of all functions to start, whichever units describe them.
type entrances struct {
	// copyOf has the entries of the functions' own copies, by the old ones.
	copyOf map[uint64]uint64
	// inlinedAt has the instances that stand for a call.
	inlinedAt map[origin.Context][]inlinedCallee
	// lateStarts has the first addresses of the instances that have code before their entries.
	lateStarts map[uint64]bool
	// firstEnds has where the first extents of the other instances end, by their entries.
	firstEnds map[uint64]uint64
}

type inlinedCallee struct {
	old, entry uint64
	// start is what gdb takes for the entry.
	start uint64
}

func (m *moves) findEntrances(t *task, origins *origin.Map) entrances {
	found := entrances{
		copyOf: map[uint64]uint64{}, inlinedAt: map[origin.Context][]inlinedCallee{},
		lateStarts: map[uint64]bool{}, firstEnds: map[uint64]uint64{},
	}
	isDone := map[uint64]bool{}
	for next := uint64(0); ; {
		rest := m.inverse.From(next)
		if len(rest) == 0 {
			return found
		}
		next = rest[0].OldStart + 1
		parts := m.program.Parts(rest[0].OldStart)
		for _, part := range parts {
			if next > part[0] && next < part[1] {
				next = part[1]
			}
		}
		if len(parts) > 0 && !isDone[parts[0][0]] {
			isDone[parts[0][0]] = true
			m.addEntrances(t, &found, origins, parts)
		}
	}
}

func (m *moves) addEntrances(t *task, found *entrances, origins *origin.Map, function []extent) {
	instances := byContext(t, m.inverse, function)
	for _, context := range slices.Sorted(maps.Keys(instances)) {
		p := m.place(t, instances[context], function)
		if len(p.code) > 0 && !p.isLate(context) {
			found.firstEnds[p.entry] = p.code[0][1]
		}
		if context == origin.NoContext {
			if p.isEntered {
				found.copyOf[function[0][0]] = p.entry
			}
			continue
		}
		callee := inlinedCallee{old: function[0][0], entry: p.entry, start: p.entry}
		if p.isLate(context) {
			callee.start = p.lowest()
			found.lateStarts[callee.start] = true
		}
		call := origins.Context(context)
		found.inlinedAt[call] = append(found.inlinedAt[call], callee)
	}
}
