package stale

import (
	"context"
	"maps"
	"slices"

	"github.com/ianlancetaylor/demangle"

	"github.com/temper-opt/temper/freq"
	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/estimate"
	"github.com/temper-opt/temper/internal/profile/match/locate"
)

// MatchFunctions places samples of which only the function is known. They say which functions are hot, and nothing of
// the paths through them, so the records keep each function's order. The shares count samples.
func MatchFunctions(
	ctx context.Context, cache *lift.GraphCache, sources []profile.Source,
) ([]profile.Function, Shares, error) {
	samples := map[string]uint64{}
	for _, source := range sources {
		if source.Samples > 0 {
			name := source.Frames[len(source.Frames)-1].Function
			samples[name] = profile.Plus(samples[name], source.Samples)
		}
	}
	if len(samples) == 0 {
		return nil, Shares{}, nil
	}
	names := newNormalizer()
	bySpelling := functionsBySpelling(cache.Program, names)
	observed := locate.NewObservations()
	var shares Shares
	var seed uint64
	for _, name := range slices.Sorted(maps.Keys(samples)) {
		functions := bySpelling[name]
		if len(functions) == 0 {
			functions = bySpelling[names.stable(name)]
		}
		instrs, err := instructionsOf(ctx, cache, functions)
		switch {
		case err != nil:
			return nil, shares, err
		case len(instrs) == 0:
			shares.Unmatched += float64(samples[name])
		default:
			shares.Inferred += float64(samples[name])
			seed = spread(observed.Samples, instrs, samples[name], seed)
		}
	}
	records, err := estimate.Counts(ctx, cache, observed, freq.Conservative)
	for i := range records {
		records[i].Basis = profile.Guessed
	}
	return append(records, estimate.Skipped(cache.Program, observed)...), shares, err
}

// functionsBySpelling indexes a program's functions by their symbols, and by what profilers demangle those to.
func functionsBySpelling(p *lift.Program, names *normalizer) map[string][]*lift.Function {
	index := map[string][]*lift.Function{}
	for i := range p.Functions {
		symbol := p.Symbol(p.Functions[i].Addr)
		spellings := []string{symbol, names.stable(symbol)}
		if mangled := withoutSuffixes(symbol); len(mangled) > 2 && mangled[0] == '_' {
			spellings = append(spellings,
				demangle.Filter(mangled),
				demangle.Filter(mangled, demangle.NoParams),
				demangle.Filter(mangled, demangle.NoParams, demangle.NoTemplateParams))
		}
		slices.Sort(spellings)
		for _, spelling := range slices.Compact(spellings) {
			index[spelling] = append(index[spelling], &p.Functions[i])
		}
	}
	return index
}

// instructionsOf returns the instructions that share the samples of some functions.
// Its entry stands for a function that has no graph.
func instructionsOf(ctx context.Context, cache *lift.GraphCache, functions []*lift.Function) ([]uint64, error) {
	var instrs []uint64
	var eligible []*lift.Function
	for _, f := range functions {
		if f.Skip == lift.Eligible {
			eligible = append(eligible, f)
		} else {
			instrs = append(instrs, f.Addr)
		}
	}
	graphs, err := cache.Get(ctx, eligible)
	for _, g := range graphs {
		rare := rareBlocks(g)
		for b := range g.Blocks {
			if rare[b] {
				continue
			}
			for addr := range cache.Instructions(&g.Blocks[b]) {
				instrs = append(instrs, addr)
			}
		}
	}
	return instrs, err
}
