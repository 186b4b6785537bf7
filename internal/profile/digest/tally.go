package digest

import "github.com/temper-opt/temper/internal/profile"

// totals has heat in the units of a part's kind: instructions, samples or branches.
type totals struct {
	samples, branches uint64
	heat              float64
}

// tally is what one part holds.
type tally struct {
	totals
	kind    profile.Kind
	weight  float64
	modules []*moduleTally
}

type moduleTally struct {
	totals
	path      string
	buildID   []byte
	functions map[string]float64 // heat, under no name where the file has none
}

func tallyOf(part profile.Part) *tally {
	t := &tally{kind: part.Kind(), weight: part.Weight}
	if part.Recording == nil { // counts, whatever they were made from
		m := tallyCounts(part.Profile)
		t.totals = m.totals
		t.modules = []*moduleTally{m}
		return t
	}
	r := part.Recording
	t.totals = totals{samples: r.Samples, branches: r.Branches, heat: float64(r.Samples)}
	if t.kind == profile.BranchesKind {
		t.heat = float64(r.Branches)
	}
	for _, m := range r.Modules {
		t.modules = append(t.modules, tallyModule(m, t.kind))
	}
	return t
}

func tallyCounts(p *profile.Profile) *moduleTally {
	t := &moduleTally{path: p.Name, buildID: p.BuildID, functions: map[string]float64{}}
	for _, f := range p.Functions {
		t.addHeat(f.Name, f.Executed())
		for _, e := range f.Edges {
			t.branches = profile.Plus(t.branches, e.Count.Value)
		}
	}
	return t
}

func (t *moduleTally) addHeat(function string, heat float64) {
	t.heat += heat
	t.functions[function] += heat
}

func tallyModule(m *profile.Module, kind profile.Kind) *moduleTally {
	t := &moduleTally{path: m.Path, buildID: m.BuildID, functions: map[string]float64{}}
	add := func(function string, samples, branches uint64) {
		t.samples = profile.Plus(t.samples, samples)
		t.branches = profile.Plus(t.branches, branches)
		if kind == profile.BranchesKind {
			t.addHeat(function, float64(branches))
		} else {
			t.addHeat(function, float64(samples))
		}
	}
	for place, count := range m.Samples {
		add(symbolAt(m, place), count, 0)
	}
	for pair, count := range m.Branches {
		if pair.From != profile.Elsewhere {
			add(symbolAt(m, pair.From), 0, count)
		}
	}
	for _, s := range m.Sources {
		function := s.Frames[len(s.Frames)-1].Function
		if s.Place == profile.Elsewhere {
			add(function, s.Samples, 0)
		} else if kind == profile.SamplesKind { // the module's totals have these already
			t.functions[function] += float64(s.Samples)
		}
	}
	for _, o := range m.Outlines {
		for _, b := range o.Blocks {
			add(o.Name, b.Samples, branchesFrom(&b))
		}
	}
	return t
}

func symbolAt(m *profile.Module, place profile.Place) string {
	if m.Space != profile.Symbols || place == profile.Elsewhere {
		return ""
	}
	symbol, _ := place.Symbol()
	return m.Symbols[symbol]
}

func branchesFrom(b *profile.OutlineBlock) (branches uint64) {
	for _, call := range b.Calls {
		branches = profile.Plus(branches, call.Count)
	}
	for _, edge := range b.Successors {
		branches = profile.Plus(branches, edge.Count)
	}
	return branches
}
