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

func (m *moves) findEntrances(t *task, origins *origin.Map, spare extent) entrances {
	found := entrances{instances: map[instanceName]entrance{}, returnsTo: map[uint64]instanceName{}, spare: spare}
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
	m.addReturns(&found, origins)
	return found
}

func (m *moves) addEntrances(t *task, found *entrances, function []extent) {
	instances := byContext(t, m.inverse, function)
	for _, context := range slices.Sorted(maps.Keys(instances)) {
		p := m.place(t, instances[context], function)
		start := p.entry
		if p.worksBeforeEntry(context) && found.spare[0] < found.spare[1] {
			start = found.spare[0]
			found.spare[0]++
		}
		if p.isEntered || context != origin.NoContext {
			found.instances[instanceName{function[0][0], context}] = entrance{entry: p.entry, start: start}
		}
	}
}

// addReturns takes an inlined call to lead to the function whose code follows the opening of its frame.
func (m *moves) addReturns(found *entrances, origins *origin.Map) {
	callees := map[origin.ContextID]instanceName{}
	contextsOf := map[origin.Context][]origin.ContextID{}
	for i := 1; i < len(origins.Spans); i++ {
		opening, first := origins.Spans[i-1], origins.Spans[i]
		if opening.Kind != origin.OpensFrame || first.Context == opening.Context || first.Context == origin.NoContext {
			continue
		}
		if parts := m.program.Parts(first.Described()); len(parts) > 0 {
			callees[first.Context] = instanceName{parts[0][0], first.Context}
			call := origins.Context(first.Context)
			contextsOf[call] = append(contextsOf[call], first.Context)
		}
	}
	last := origin.NoContext
	for e := range origins.All() {
		// A promoted call may have several callees, of which the last to have code before the return is the likeliest.
		if candidates := contextsOf[origin.Context{Call: e.Old, Parent: e.Context}]; e.Kind == origin.ClosesFrame {
			if slices.Contains(candidates, last) {
				found.returnsTo[uint64(e.End)] = callees[last]
			} else if len(candidates) > 0 {
				found.returnsTo[uint64(e.End)] = callees[candidates[0]]
			}
		}
		last = e.Context
	}
}
