package locate

import (
	"maps"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// Elsewhere is the end of a branch that is not in the program.
const Elsewhere = 0

// Pair is the two ends of a branch or of a straight run.
type Pair struct{ From, To uint64 }

// Observations is a [profile.Module] at the addresses of the original program.
type Observations struct {
	Samples, Callers map[uint64]uint64
	Branches, Runs   map[Pair]uint64
}

// NewObservations returns one in which nothing has been seen.
func NewObservations() *Observations {
	return &Observations{map[uint64]uint64{}, map[uint64]uint64{}, map[Pair]uint64{}, map[Pair]uint64{}}
}

func add[Key comparable](counts map[Key]uint64, key Key, n uint64) {
	if n > 0 {
		counts[key] = profile.Plus(counts[key], n)
	}
}

// Add adds what was seen in the same program.
func (s *Observations) Add(other *Observations) {
	addAll(s.Samples, other.Samples)
	addAll(s.Callers, other.Callers)
	addAll(s.Branches, other.Branches)
	addAll(s.Runs, other.Runs)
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
func (s *Observations) OwnBranches() (total uint64) {
	for pair, n := range s.Branches {
		if pair.From != Elsewhere {
			total = profile.Plus(total, n)
		}
	}
	return total
}

// translate turns each place of a module into an address, and leaves out those that have none.
func translate(m *profile.Module, address func(profile.Place) uint64) *Observations {
	s := NewObservations()
	at := func(place profile.Place) uint64 {
		if place == profile.Elsewhere {
			return Elsewhere
		}
		return address(place)
	}
	for place, n := range m.Samples {
		add(s.Samples, at(place), n)
	}
	for place, n := range m.Callers {
		add(s.Callers, at(place), n)
	}
	for pair, n := range m.Branches {
		add(s.Branches, Pair{at(pair.From), at(pair.To)}, n)
	}
	for pair, n := range m.Runs {
		if run := (Pair{at(pair.From), at(pair.To)}); run.From != Elsewhere && run.From <= run.To {
			add(s.Runs, run, n)
		}
	}
	delete(s.Samples, Elsewhere)
	delete(s.Callers, Elsewhere)
	delete(s.Branches, Pair{})
	return s
}

// places yields the addresses at which an instruction must start, some more than once.
func (s *Observations) places(yield func(addr, count uint64) bool) {
	for addr, n := range s.Samples {
		if !yield(addr, n) {
			return
		}
	}
	for pair, n := range s.Branches {
		if pair.From != Elsewhere && !yield(pair.From, n) || pair.To != Elsewhere && !yield(pair.To, n) {
			return
		}
	}
}

// fit returns how many different addresses start instructions, or zero if s cannot be of this very code. In another
// build two thirds of the addresses or more fall inside instructions. Some slack is left for code that is not
// understood.
func (s *Observations) fit(p *lift.Program) int {
	var starts, inside, outside int
	for addr := range maps.Collect(s.places) {
		switch f := p.FunctionAt(addr); {
		case p.IsInstruction(addr):
			starts++
		case f != nil && f.Skip == lift.Eligible:
			inside++
		default:
			outside++
		}
	}
	if inside*50 > starts || outside > 2*starts {
		return 0
	}
	return starts
}
