package locate

import (
	"github.com/temper-opt/temper/internal/profile"
)

// Elsewhere is the end of a branch that is not in the program.
const Elsewhere = 0

// Pair is the two ends of a branch, of a straight run or of a link in a call chain.
type Pair struct{ From, To uint64 }

// State is a [profile.State] at an address.
type State struct {
	Addr  uint64
	Flags uint32
}

// Observations is a [profile.Module] at the addresses of the original program.
type Observations struct {
	Samples, Callers map[uint64]uint64
	States           map[State]uint64
	Links            map[Pair]uint64
	Branches, Runs   map[Pair]uint64
}

// NewObservations returns empty observations.
func NewObservations() *Observations {
	return &Observations{
		Samples:  map[uint64]uint64{},
		States:   map[State]uint64{},
		Callers:  map[uint64]uint64{},
		Links:    map[Pair]uint64{},
		Branches: map[Pair]uint64{},
		Runs:     map[Pair]uint64{},
	}
}

func add[Key comparable](counts map[Key]uint64, key Key, n uint64) {
	if n > 0 {
		counts[key] = profile.Plus(counts[key], n)
	}
}

// Add adds other observations of the same program.
func (o *Observations) Add(other *Observations) {
	addAll(o.Samples, other.Samples)
	addAll(o.States, other.States)
	addAll(o.Callers, other.Callers)
	addAll(o.Links, other.Links)
	addAll(o.Branches, other.Branches)
	addAll(o.Runs, other.Runs)
}

func addAll[Key comparable](counts, others map[Key]uint64) {
	for key, n := range others {
		add(counts, key, n)
	}
}

// Total adds up counts.
func Total[Key comparable](counts map[Key]uint64) (total uint64) {
	for _, n := range counts {
		total = profile.Plus(total, n)
	}
	return total
}

// OwnBranches adds up the branches that start in the program.
func (o *Observations) OwnBranches() (total uint64) {
	for pair, n := range o.Branches {
		if pair.From != Elsewhere {
			total = profile.Plus(total, n)
		}
	}
	return total
}

// translate turns each place of a module into an address, and leaves out those that have none.
func translate(m *profile.Module, addressOf placeDecoder) *Observations {
	o := NewObservations()
	at := func(place profile.Place) uint64 {
		if place == profile.Elsewhere {
			return Elsewhere
		}
		return addressOf(place)
	}
	for place, n := range m.Samples {
		add(o.Samples, at(place), n)
	}
	for state, n := range m.States {
		if addr := at(state.Place); addr != Elsewhere {
			add(o.States, State{addr, state.Flags}, n)
		}
	}
	for place, n := range m.Callers {
		add(o.Callers, at(place), n)
	}
	for pair, n := range m.Links {
		add(o.Links, Pair{at(pair.From), at(pair.To)}, n)
	}
	for pair, n := range m.Branches {
		add(o.Branches, Pair{at(pair.From), at(pair.To)}, n)
	}
	for pair, n := range m.Runs {
		run := Pair{at(pair.From), at(pair.To)}
		if run.From != Elsewhere && run.From <= run.To {
			add(o.Runs, run, n)
		}
	}
	delete(o.Samples, Elsewhere)
	delete(o.Callers, Elsewhere)
	delete(o.Links, Pair{})
	delete(o.Branches, Pair{})
	return o
}
