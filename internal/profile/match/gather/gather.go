// Package gather turns profiles of any formats, kinds and builds into one profile of a program.
package gather

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/estimate"
	"github.com/temper-opt/temper/internal/profile/match/locate"
	"github.com/temper-opt/temper/internal/profile/match/stale"
)

// Options configures a [Sum].
type Options struct {
	// Path is the program's. Profiled, if not empty, is that of the file that ran in its stead.
	Path, Profiled string
	// Name is what the sum calls the program. Empty means the base name of its path.
	Name string
	// IgnoreBuildID takes a module whose addresses fit for the program, whatever its build id.
	IgnoreBuildID bool
	ZeroCount     freq.ZeroCount
	// PerInstruction leaves samples to another method of inference.
	PerInstruction bool
	// Signed asks for a sum that can be stored, and matched to later builds.
	Signed bool
	// MinMatch is the least share of a file that must match. Zero means the default, and a negative one accepts any.
	MinMatch float64
}

// DefaultMinMatch is the share below which a profile is taken to be of another program.
const DefaultMinMatch = 0.3

// Sum adds up profiles.
type Sum struct {
	cache   *lift.GraphCache
	opts    Options
	program profile.Program
	locator *locate.Locator
	pools   []*pool
	// othersRan says that some file has counts of another module.
	othersRan bool
}

// A pool holds the parts of one kind and weight. Its recordings are added before they are turned into counts,
// since sparse ones together may be evidence where each alone is none.
type pool struct {
	kind     profile.Kind
	weight   float64
	observed *locate.Observations
	counted  *profile.Profile
	tally    tally
}

// New returns the sum of no profiles. It must be closed.
func New(cache *lift.GraphCache, opts Options) (*Sum, error) {
	id, _ := cache.Image.BuildID()
	name := cmp.Or(opts.Name, filepath.Base(opts.Path))
	program := profile.Program{Name: name, Build: cache.Image.Fingerprint(), BuildID: id}
	s := &Sum{cache: cache, opts: opts, program: program}
	var err error
	s.locator, err = locate.New(cache.Program, s.program.Build, locate.Options{
		Path: opts.Path, Profiled: opts.Profiled, IgnoreBuildID: opts.IgnoreBuildID,
	})
	return s, err
}

// Close releases the files that the sum opened.
func (s *Sum) Close() { s.locator.Close() }

func (s *Sum) poolOf(part profile.Part) *pool {
	kind := part.Kind()
	for _, p := range s.pools {
		if p.kind == kind && p.weight == part.Weight {
			return p
		}
	}
	p := &pool{kind: kind, weight: part.Weight, observed: locate.NewObservations(), counted: &profile.Profile{}}
	s.pools = append(s.pools, p)
	return p
}

// Add adds a file, which it takes over. One that has too little of the program is a [MismatchError].
func (s *Sum) Add(ctx context.Context, name string, file *profile.File) error {
	added, err := s.addParts(ctx, file.Parts)
	if err != nil {
		return fmt.Errorf("%s %w", name, err)
	}
	var whole tally
	for i, part := range file.Parts {
		s.poolOf(part).tally.add(added[i])
		if added[i].inProgram() > 0 {
			whole.add(added[i].times(part.Weight / added[i].inProgram()))
		}
	}
	return s.checkMatch(name, file, whole)
}

// Observations returns all that the recordings of one kind saw of this very build, whatever their weights.
func (s *Sum) Observations(kind profile.Kind) *locate.Observations {
	observed := locate.NewObservations()
	for _, p := range s.pools {
		if p.kind == kind {
			observed.Add(p.observed)
		}
	}
	return observed
}

// Finish returns the sum, in which each kind has an equal total times the greatest of its weights.
func (s *Sum) Finish(ctx context.Context) (*profile.Profile, *Quality, error) {
	slices.SortFunc(s.pools, func(a, b *pool) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.weight, b.weight))
	})
	for _, p := range s.pools {
		if err := s.countObservations(ctx, p); err != nil {
			return nil, nil, err
		}
	}
	s.pools = slices.DeleteFunc(s.pools, func(p *pool) bool { return p.tally.inProgram() == 0 })
	if len(s.pools) == 0 && s.othersRan {
		return nil, nil, &IdleError{s.opts.Path}
	}
	sum := &profile.Profile{Program: s.program}
	factors, shares := s.balance()
	for i, p := range s.pools {
		if factors[i] != 1 {
			p.counted.Scale(factors[i])
		}
		sum.Add(p.counted)
	}
	if len(s.pools) > 0 {
		sum.Kind = s.pools[0].kind
	}
	return sum, s.quality(shares), s.sign(ctx, sum)
}

func (s *Sum) sign(ctx context.Context, p *profile.Profile) error {
	if !s.opts.Signed {
		return nil
	}
	return stale.SignAll(ctx, s.cache, p)
}

// countObservations turns what the recordings of a pool observed into counts, and adds those to the pool.
func (s *Sum) countObservations(ctx context.Context, p *pool) (err error) {
	var records []profile.Function
	switch {
	case p.kind == profile.BranchesKind:
		records, err = Branches(ctx, s.cache, p.observed)
	case p.kind == profile.SamplesKind && s.opts.PerInstruction:
		records, err = estimate.PerInstruction(ctx, s.cache, p.observed)
	case p.kind == profile.SamplesKind:
		records, err = estimate.Counts(ctx, s.cache, p.observed, s.opts.ZeroCount)
	}
	if p.kind == profile.SamplesKind {
		records = append(records, estimate.Skipped(s.cache.Program, p.observed)...)
		estimate.AddTargets(s.cache.Program, records, p.observed)
	}
	p.counted.Add(&profile.Profile{Functions: records})
	return err
}

// balance returns what to multiply each pool by, and its share of the whole then. The least factor is 1, so that
// no count loses precision, unless the greatest would then overflow.
func (s *Sum) balance() (factors, shares []float64) {
	if len(s.pools) <= 1 {
		return []float64{1}, []float64{1}
	}
	var heaviest, totals [profile.BranchesKind + 1]float64
	executed := make([]float64, len(s.pools))
	for _, p := range s.pools {
		heaviest[p.kind] = max(heaviest[p.kind], p.weight)
	}
	for i, p := range s.pools {
		executed[i] = max(p.counted.Executed(), 1)
		totals[p.kind] += float64(executed[i] * (p.weight / heaviest[p.kind]))
	}
	whole := 0.0
	for i, p := range s.pools {
		factors = append(factors, p.weight/slices.Max(heaviest[:])/totals[p.kind])
		share := float64(factors[i] * executed[i])
		shares = append(shares, share)
		whole += share
	}
	const maxTotal = 0x1p60 // leaves room for sums
	scale := min(1/slices.Min(factors), maxTotal/whole)
	for i := range factors {
		factors[i] *= scale
		shares[i] /= whole
	}
	return factors, shares
}
