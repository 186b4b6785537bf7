package debuginfo

import (
	"slices"

	"github.com/temper-opt/temper/internal/object/origin"
)

// entrances says where debuggers take the instances of all functions to start, whichever units describe them.
type entrances struct {
	instances map[instanceName]entrance
	// returnsTo has the inlined function that returns to a new address. It may go on to others by tail calls.
	returnsTo map[uint64]instanceName
	// lateStarts has the first addresses of the instances that have code before their entries.
	lateStarts map[uint64]bool
	// firstEnds has where the first extents of the other instances end, by their entries.
	firstEnds map[uint64]uint64
}

type instanceName struct {
	oldEntry uint64
	context  origin.ContextID
}

type entrance struct {
	entry uint64
	// start is what gdb takes for the entry.
	start uint64
}

func (m *moves) findEntrances(t *task, origins *origin.Map) entrances {
	found := entrances{
		instances: map[instanceName]entrance{}, returnsTo: map[uint64]instanceName{},
		lateStarts: map[uint64]bool{}, firstEnds: map[uint64]uint64{},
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
	m.addReturns(&found, origins)
	return found
}

func (m *moves) addEntrances(t *task, found *entrances, function []extent) {
	for context, moves := range byContext(t, m.inverse, function) {
		p := m.place(t, moves, function)
		if len(p.code) == 0 {
			return // the task has failed
		}
		start := p.entry
		if p.isLate(context) {
			start = p.lowest()
			found.lateStarts[start] = true
		} else {
			found.firstEnds[start] = p.code[0][1]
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
