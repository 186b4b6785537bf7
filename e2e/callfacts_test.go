package e2e

import (
	"cmp"
	"debug/elf"
	"maps"
	"path/filepath"
	"slices"
	"sort"
	"strings"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
)

// The kinds of fact, which are also directives. The package comment describes them.
const (
	inlined     = "inlined"
	promoted    = "promoted"
	leftByCall  = "left-by-call"
	leftByThunk = "left-by-thunk"
	veneered    = "veneered"
)

// A callFact is something that a rewrite has done to a call.
type callFact struct{ kind, subject string }

func (f callFact) String() string { return f.kind + " " + f.subject }

func factsOf(kind string, subjects ...string) (facts []callFact) {
	for _, subject := range subjects {
		facts = append(facts, callFact{kind, subject})
	}
	return facts
}

type callFacts map[callFact]bool

// callFacts reads the origin maps of the rewrite that is in dir.
func (p *program) callFacts(t *testing.T, dir string) callFacts {
	t.Helper()
	facts := callFacts{}
	for _, mod := range p.modules {
		names := openImage(t, mod.unstripped).functions()
		origins := openImage(t, filepath.Join(dir, mod.name)).origins(t)
		for s := range origins.All() {
			facts.addSpan(origins, names, s.Span)
		}
	}
	return facts
}

func (facts callFacts) addSpan(origins *origin.Map, names functionList, s origin.Span) {
	name := names.at(s.Described())
	switch s.Kind {
	case origin.TestsTarget:
		facts[callFact{promoted, name}] = true
	case origin.CallsRest:
		facts[callFact{leftByCall, name}] = true
	case origin.Veneer:
		facts[callFact{veneered, name}] = true
	case origin.CallsThunk:
		facts[callFact{leftByThunk, name}] = true
	}
	chain := name
	for id := s.Context; id != origin.NoContext; id = origins.Context(id).Parent {
		chain = names.at(uint64(origins.Context(id).Call)) + ">" + chain
		facts[callFact{inlined, name}] = true
		facts[callFact{inlined, chain}] = true
	}
}

func united(all []callFacts) callFacts {
	union := callFacts{}
	for _, facts := range all {
		maps.Copy(union, facts)
	}
	return union
}

func (facts callFacts) want(t *testing.T, wanted ...callFact) {
	t.Helper()
	missing := slices.DeleteFunc(slices.Clone(wanted), func(f callFact) bool { return facts[f] })
	if len(missing) > 0 {
		t.Errorf("the case does not test what it is meant to, since it lacks %q", missing)
	}
}

func (facts callFacts) forbid(t *testing.T, forbidden ...callFact) {
	t.Helper()
	for _, f := range forbidden {
		if facts[f] {
			t.Errorf("%s is %s, and must not be", f.subject, f.kind)
		}
	}
}

// count returns how many facts of a kind have a subject with a prefix.
func (facts callFacts) count(kind, prefix string) (n int) {
	for f := range facts {
		if f.kind == kind && strings.HasPrefix(f.subject, prefix) {
			n++
		}
	}
	return n
}

func (im image) origins(t *testing.T) *origin.Map {
	t.Helper()
	stored, err := im.Section(origin.Section).Data()
	must(t, err)
	origins, err := origin.Decode(stored)
	must(t, err)
	return origins
}

// A functionList has the symbols of functions, by address.
type functionList []elf.Symbol

func (im image) functions() functionList {
	list := slices.DeleteFunc(slices.Clone(im.symbols), func(s elf.Symbol) bool {
		return elf.ST_TYPE(s.Info) != elf.STT_FUNC || s.Size == 0
	})
	slices.SortFunc(list, func(a, b elf.Symbol) int { return cmp.Compare(a.Value, b.Value) })
	return list
}

// at names the function that holds an address, without the suffix of a part or a clone.
func (list functionList) at(address uint64) string {
	i := sort.Search(len(list), func(i int) bool { return list[i].Value > address }) - 1
	if i < 0 || address-list[i].Value >= list[i].Size {
		return "?"
	}
	name, _, _ := strings.Cut(list[i].Name, ".")
	return name
}
