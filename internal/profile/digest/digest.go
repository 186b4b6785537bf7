// Package digest sums up a profile without its program.
package digest

import (
	"cmp"
	"encoding/hex"
	"maps"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
)

// hottest is how many functions, and how many indirect calls, a digest lists.
const hottest = 10

// Digest is the summary of a profile. Its totals are not weighted, and its shares are.
type Digest struct {
	// Format is one of temper, pprof, perf.data, fdata, yaml and pre-aggregated.
	Format    string
	Samples   uint64
	Branches  uint64
	Events    []string
	Parts     []Part
	Modules   []Module   // by share
	Functions []Function // the hottest of those that the file names
	// IndirectCalls holds the most frequent of those whose targets the file's counts have.
	IndirectCalls []IndirectCall
}

// Part is one of the profiles that a merged file keeps apart.
type Part struct {
	Kind     string // counts, samples or branches
	Weight   float64
	Samples  uint64
	Branches uint64
}

// Module is a program or a library. Its branches are those that start in it.
type Module struct {
	Path     string
	BuildID  string
	Samples  uint64
	Branches uint64
	Share    float64
}

// Function has a share of the instructions that were counted, of the samples, or of the branches.
type Function struct {
	Name   string
	Module string
	Share  float64
}

// Of returns the digest of a file.
func Of(file *profile.File) *Digest {
	d := &Digest{Format: file.Format, Events: []string{}, Modules: []Module{}, Functions: []Function{}}
	tallies := make([]*tally, len(file.Parts))
	for i, part := range file.Parts {
		t := tallyOf(part)
		tallies[i] = t
		d.Samples = profile.Plus(d.Samples, t.samples)
		d.Branches = profile.Plus(d.Branches, t.branches)
		d.Parts = append(d.Parts, Part{
			Kind:     kindName(t.kind),
			Weight:   part.Weight,
			Samples:  t.samples,
			Branches: t.branches,
		})
		if part.Recording != nil {
			d.Events = append(d.Events, part.Recording.Events...)
		}
	}
	slices.Sort(d.Events)
	d.Events = slices.Compact(d.Events)
	d.addShares(tallies)
	d.IndirectCalls = frequentCalls(file.Parts)
	return d
}

func kindName(kind profile.Kind) string {
	return [...]string{
		profile.CountsKind:   "counts",
		profile.SamplesKind:  "samples",
		profile.BranchesKind: "branches",
	}[kind]
}

func (d *Digest) addShares(tallies []*tally) {
	type moduleKey struct{ path, buildID string }
	modules := map[moduleKey]Module{}
	functions := map[Function]float64{}
	for i, unit := range unitShares(tallies) {
		for _, t := range tallies[i].modules {
			key := moduleKey{path: t.path, buildID: hex.EncodeToString(t.buildID)}
			sum := modules[key]
			modules[key] = Module{
				Path:     key.path,
				BuildID:  key.buildID,
				Samples:  profile.Plus(sum.Samples, t.samples),
				Branches: profile.Plus(sum.Branches, t.branches),
				Share:    sum.Share + float64(unit*t.heat),
			}
			for name, heat := range t.functions {
				functions[Function{Name: name, Module: t.path}] += float64(unit * heat)
			}
		}
	}
	d.Modules = slices.AppendSeq(d.Modules, maps.Values(modules))
	slices.SortFunc(d.Modules, func(a, b Module) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Path, b.Path), cmp.Compare(a.BuildID, b.BuildID))
	})
	for f, share := range functions {
		if share > 0 && f.Name != "" {
			f.Share = share
			d.Functions = append(d.Functions, f)
		}
	}
	slices.SortFunc(d.Functions, func(a, b Function) int {
		return cmp.Or(cmp.Compare(b.Share, a.Share), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Module, b.Module))
	})
	d.Functions = d.Functions[:min(len(d.Functions), hottest)]
}

// unitShares returns what share of the file one unit of each part's heat is, by the rule of [profile.Part].
// Weights are divided by greater ones first, so that none overflows.
func unitShares(tallies []*tally) []float64 {
	var greatest, heat [profile.BranchesKind + 1]float64
	for _, t := range tallies {
		if t.heat > 0 {
			greatest[t.kind] = max(greatest[t.kind], t.weight)
		}
	}
	top, allKinds := slices.Max(greatest[:]), 0.0
	for _, weight := range greatest {
		allKinds += weight / top
	}
	for _, t := range tallies {
		if t.heat > 0 {
			heat[t.kind] += float64(t.heat * (t.weight / greatest[t.kind]))
		}
	}
	shares := make([]float64, len(tallies))
	for i, t := range tallies {
		if t.heat > 0 {
			shares[i] = t.weight / top / allKinds / heat[t.kind]
		}
	}
	return shares
}
