package debuginfo

import (
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// entrances says where debuggers take the instances of all functions to start, whichever units describe them.
type entrances struct {
	instances map[instanceName]entrance
	// returnsTo has the inlined function that returns to a new address. It may go on to others by tail calls.
	returnsTo map[uint64]instanceName
	// returnOf has the address that each inlined call returns to.
	returnOf map[origin.ContextID]uint64
	// spare has the addresses that are left for instances with code before their entries.
	spare extent
}

type instanceName struct {
	oldEntry uint64
	context  origin.ContextID
}

type entrance struct {
	entry uint64
	// start is what gdb is to take for the entry. It is a spare address if the instance has code before its entry.
	start uint64
}

func (m *moves) findEntrances(t *task, r Rewrite) entrances {
	found := entrances{
		instances: map[instanceName]entrance{}, returnsTo: map[uint64]instanceName{},
		returnOf: map[origin.ContextID]uint64{}, spare: r.Spare,
	}
	isDone := map[uint64]bool{}
	var parts []extent
	for _, move := range m.inverse.All() {
		if contains(parts, move.OldStart) {
			continue
		}
		parts = m.program.Parts(move.OldStart)
		if len(parts) > 0 && !isDone[parts[0][0]] {
			isDone[parts[0][0]] = true
			m.addEntrances(t, &found, parts)
		}
	}
	m.addReturns(&found, r)
	return found
}

func (m *moves) addEntrances(t *task, found *entrances, function []extent) {
	instances := byContext(t, m.inverse, function)
	for _, context := range slices.Sorted(maps.Keys(instances)) {
		p := m.place(t, instances[context], function)
		start := p.entry
		if p.worksBeforeEntry(context) && found.spare[0] < found.spare[1] {
			start = found.spare[0]
			found.spare[0] += m.pcQuantum
		}
		if p.isEntered || context != origin.NoContext {
			found.instances[instanceName{function[0][0], context}] = entrance{entry: p.entry, start: start}
		}
	}
}

// addReturns takes an inlined call to lead to the function whose code follows the opening of its frame.
func (m *moves) addReturns(found *entrances, r Rewrite) {
	callees := map[origin.ContextID]instanceName{}
	var before origin.Extent
	for e := range r.Origins.All() {
		if before.Kind == origin.OpensFrame {
			if parts := m.program.Parts(e.Described()); len(parts) > 0 {
				callees[e.Context] = instanceName{parts[0][0], e.Context}
			}
		}
		before = e
	}
	for addr, context := range r.Closers {
		closer, _ := r.Origins.Lookup(addr)
		found.returnsTo[uint64(closer.End)] = callees[context]
		found.returnOf[context] = max(found.returnOf[context], uint64(closer.End))
	}
}
