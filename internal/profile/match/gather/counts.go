package gather

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/stale"
)

// IdleError says that the program was counted along with other modules, and that only they ran.
type IdleError struct{ Program string }

func (e *IdleError) Error() string {
	return e.Problem() + "; run the counting copies on an input that uses it"
}

// Problem is the error without its advice.
func (e *IdleError) Problem() string {
	return "the profile has counts of other modules, but none of " + e.Program + " ran"
}

// candidate is a part with counts, on the graphs of the program.
type candidate struct {
	part    int
	name    string
	records []profile.Function
	tally   tally
}

func (c candidate) matched() float64 {
	return (c.tally.exact + c.tally.inferred) / max(c.tally.inProgram(), 1)
}

// addCounts adds the program's counts among the parts of a file, and returns a tally for each part.
//
// A merged file may hold the counts of several builds of the program, and also those of its libraries. Counts are of
// another module if their name is not one that the program has in the file. Where no name tells, the best match does.
func (s *Sum) addCounts(ctx context.Context, parts []profile.Part) ([]tally, error) {
	tallies, names := make([]tally, len(parts)), s.ownNames(parts)
	var candidates []candidate
	for i, part := range parts {
		p := part.Profile
		if p == nil {
			continue
		}
		tallies[i].all = p.Executed()
		if len(names) > 0 && !slices.Contains(names, p.Name) {
			s.othersRan = s.othersRan || tallies[i].all > 0
			continue
		}
		records, t, err := s.recordsOf(ctx, p)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, candidate{part: i, name: p.Name, records: records, tally: t})
	}
	if len(names) == 0 {
		names = bestMatched(candidates)
	}
	// Plugins in different folders may have the same name.
	hasExact := slices.ContainsFunc(candidates, func(c candidate) bool {
		return parts[c.part].Profile.Build == s.program.Build
	})
	for _, c := range candidates {
		onlySharesName := hasExact && c.matched() < DefaultMinMatch
		if slices.Contains(names, c.name) && !onlySharesName {
			s.poolOf(parts[c.part]).counted.Add(&profile.Profile{Functions: c.records})
			tallies[c.part] = c.tally
		}
	}
	return tallies, nil
}

// ownNames returns the names of the counts that are of this very build, or have the program's name.
func (s *Sum) ownNames(parts []profile.Part) (names []string) {
	for _, part := range parts {
		if p := part.Profile; p != nil && (p.Build == s.program.Build || s.locator.IsName(filepath.Base(p.Name))) {
			names = append(names, p.Name)
		}
	}
	return names
}

// bestMatched returns the names of the counts that match about as well as any, as those of neighbouring builds do.
func bestMatched(candidates []candidate) (names []string) {
	const nearly = 0.9
	best := 0.0
	for _, c := range candidates {
		best = max(best, c.matched())
	}
	for _, c := range candidates {
		if c.matched() >= nearly*best {
			names = append(names, c.name)
		}
	}
	return names
}

// recordsOf returns the counts of a profile on the graphs of the program, by stale matching if it is of another build.
func (s *Sum) recordsOf(ctx context.Context, p *profile.Profile) ([]profile.Function, tally, error) {
	if p.Build == s.program.Build {
		executed := p.Executed()
		return p.Functions, tally{all: executed, exact: executed}, nil
	}
	records, shares, err := stale.Match(ctx, s.cache, p)
	var t tally
	t.addStale(shares.Total(), shares)
	t.all = t.inProgram()
	return records, t, err
}
