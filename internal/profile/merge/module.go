package merge

import "github.com/temper-opt/temper/internal/profile"

// moduleSum is a module with indexes of its lists.
type moduleSum struct {
	*profile.Module
	symbolAt   map[string]int
	sourceAt   map[profile.SourceKey]int
	outlinesAt map[string][]int
}

func newModuleSum(like *profile.Module) *moduleSum {
	return &moduleSum{
		Module:     profile.NewModule(like.Path, like.BuildID, like.Space),
		symbolAt:   map[string]int{},
		sourceAt:   map[profile.SourceKey]int{},
		outlinesAt: map[string][]int{},
	}
}

func (s *moduleSum) add(m *profile.Module) {
	move := s.adoptSymbols(m)
	movePair := func(p profile.Pair) profile.Pair { return profile.Pair{From: move(p.From), To: move(p.To)} }
	addCounts(s.Samples, m.Samples, move)
	addCounts(s.States, m.States, func(state profile.State) profile.State {
		return profile.State{Place: move(state.Place), Flags: state.Flags}
	})
	addCounts(s.Callers, m.Callers, move)
	addCounts(s.Links, m.Links, movePair)
	addCounts(s.Branches, m.Branches, movePair)
	addCounts(s.Runs, m.Runs, movePair)
	for _, source := range m.Sources {
		source.Place = move(source.Place)
		s.addSource(source)
	}
	for _, outline := range m.Outlines {
		s.addOutline(outline)
	}
}

// adoptSymbols returns what turns a place of m into one of the sum.
func (s *moduleSum) adoptSymbols(m *profile.Module) func(profile.Place) profile.Place {
	moved := make([]int, len(m.Symbols))
	for i, name := range m.Symbols {
		if _, known := s.symbolAt[name]; !known {
			s.symbolAt[name] = len(s.Symbols)
			s.Symbols = append(s.Symbols, name)
		}
		moved[i] = s.symbolAt[name]
	}
	return func(p profile.Place) profile.Place {
		if m.Space != profile.Symbols || p == profile.Elsewhere {
			return p
		}
		symbol, offset := p.Symbol()
		return profile.InSymbol(moved[symbol], offset)
	}
}

func addCounts[K profile.Place | profile.State | profile.Pair](into, from map[K]uint64, move func(K) K) {
	for key, count := range from {
		key = move(key)
		into[key] = profile.Plus(into[key], count)
	}
}

func (s *moduleSum) addSource(source profile.Source) {
	key := source.Key()
	at, known := s.sourceAt[key]
	if !known {
		s.sourceAt[key] = len(s.Sources)
		s.Sources = append(s.Sources, source)
		return
	}
	into := &s.Sources[at]
	into.Samples = profile.Plus(into.Samples, source.Samples)
	into.Callers = profile.Plus(into.Callers, source.Callers)
	for function, count := range source.Callees {
		into.AddCallee(function, count)
	}
}
