// Package stale carries a profile over to another build of its program.
//
// Functions are paired by name, then by content, and then by their places in the call graph and in the file.
// Within a pair, blocks are matched by hashes of their instructions, and inference fills the gaps.
package stale

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
	"github.com/temper-opt/temper/internal/profile/match/attach"
	"github.com/temper-opt/temper/internal/profile/match/estimate"
)

// matcher pairs the functions of an old profile with those of a program.
type matcher struct {
	*lift.GraphCache
	names *namer
	// olds are by address. They have only names, sizes and calls if sketchy is set.
	olds    []*profile.Function
	oldAt   map[uint64]int32
	sketchy bool
	// news has the signed records of the program's functions, by their indexes, as far as they were needed.
	news         []*profile.Function
	newAt        map[uint64]int32
	newOf, oldOf []int32
	// bothNamed says that the names of callees can be compared.
	bothNamed bool
}

// Match returns the records of an old profile on the graphs of the shelf's program.
func Match(ctx context.Context, cache *lift.GraphCache, old *profile.Profile) ([]profile.Function, Shares, error) {
	return match(ctx, cache, old.Functions, false)
}

func match(ctx context.Context, cache *lift.GraphCache, olds []profile.Function, sketchy bool) ([]profile.Function, Shares, error) {
	m := newMatcher(cache, olds, sketchy)
	var h habits
	var learning sync.WaitGroup
	if !sketchy {
		learning.Go(func() { h = learnHabits(m.olds) })
	}
	err := m.byName(ctx)
	if err == nil && !sketchy {
		err = m.byContent(ctx)
	}
	if learning.Wait(); err != nil {
		return nil, Shares{}, err
	}
	return m.carry(ctx, h)
}

func newMatcher(cache *lift.GraphCache, olds []profile.Function, sketchy bool) *matcher {
	m := &matcher{
		GraphCache: cache, names: newNamer(), sketchy: sketchy, oldAt: map[uint64]int32{}, newAt: map[uint64]int32{},
		news: make([]*profile.Function, len(cache.Functions)), oldOf: slices.Repeat([]int32{unmatched}, len(cache.Functions)),
	}
	for i := range olds {
		// A sampled function that cannot be copied has only a stand-in for a graph.
		if f := &olds[i]; len(f.Blocks) > 0 && (f.Signature != nil || f.Basis != profile.Guessed) {
			m.olds = append(m.olds, &olds[i])
		}
	}
	slices.SortStableFunc(m.olds, func(a, b *profile.Function) int { return cmp.Compare(a.Addr, b.Addr) })
	m.newOf = slices.Repeat([]int32{unmatched}, len(m.olds))
	oldNamed, newNamed := 0, 0
	for i, f := range m.olds {
		if m.oldAt[f.Addr] = int32(i); f.Name != "" {
			oldNamed++
		}
	}
	for i := range cache.Functions {
		if addr := cache.Functions[i].Addr; cache.Functions[i].Skip == lift.Eligible {
			if m.newAt[addr] = int32(i); cache.Symbol(addr) != "" {
				newNamed++
			}
		}
	}
	m.bothNamed = 10*oldNamed > 9*len(m.olds) && 10*newNamed > 9*len(m.newAt)
	return m
}

func (m *matcher) join(old, now int32) { m.newOf[old], m.oldOf[now] = now, old }

func (m *matcher) isFree(old int32) bool {
	return m.newOf[old] == unmatched && m.olds[old].Signature != nil
}

// describe signs new functions. It keeps the graphs of those that are likely to be copied.
func (m *matcher) describe(ctx context.Context, indexes []int32, keep bool) error {
	const batch = 2048 // bounds the memory for graphs that are not kept
	indexes = slices.DeleteFunc(slices.Clone(indexes), func(i int32) bool { return m.news[i] != nil })
	for some := range slices.Chunk(indexes, batch) {
		build := m.Get
		if !keep {
			build = func(ctx context.Context, functions []*lift.Function) ([]*lift.Graph, error) {
				return m.Graphs(ctx, functions, lift.ForLayout)
			}
		}
		graphs, err := build(ctx, m.functions(some))
		if err != nil {
			return err
		}
		err = m.Workers.Each(ctx, len(some), func() func(int) error {
			signer := NewSigner(m.Program)
			return func(i int) error {
				f := &profile.Function{}
				attach.Describe(f, m.Program, graphs[i], nil)
				signer.Sign(f, graphs[i])
				m.news[some[i]] = f
				return nil
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *matcher) functions(indexes []int32) []*lift.Function {
	functions := make([]*lift.Function, len(indexes))
	for i, index := range indexes {
		functions[i] = &m.Functions[index]
	}
	return functions
}

// pair matches the blocks of a pair of functions. A callee counts as the new function that it is matched with,
// or else as its name.
func (m *matcher) pair(old, now int32) *pairing {
	identity := func(f *profile.Function, call int, matched int32) uint32 {
		switch name := f.Signature.Callees[call]; {
		case matched != unmatched:
			return uint32(hashOf(uint32(matched)))
		case m.sketchy:
			return 0 // the YAML names only callees that it describes
		case m.bothNamed:
			return name | 1
		}
		return 1
	}
	a, b := m.olds[old], m.news[now]
	return pairBlocks(
		newView(a, func(call int) uint32 {
			if callee, ok := m.oldAt[a.Calls[call].Target]; ok {
				return identity(a, call, m.newOf[callee])
			}
			return identity(a, call, unmatched)
		}, m.sketchy),
		newView(b, func(call int) uint32 {
			if callee, ok := m.newAt[b.Calls[call].Target]; ok && m.oldOf[callee] != unmatched {
				return identity(b, call, callee)
			}
			return identity(b, call, unmatched)
		}, m.sketchy), m.sketchy)
}

func (m *matcher) carry(ctx context.Context, h habits) ([]profile.Function, Shares, error) {
	var total Shares
	var matched []int32
	for old, now := range m.newOf {
		if now == unmatched {
			total.Unmatched += m.olds[old].Executed()
		} else {
			matched = append(matched, now)
		}
	}
	slices.Sort(matched)
	hints, shares := make([]*estimate.Hint, len(m.news)), make([]Shares, len(matched))
	err := m.Workers.Each(ctx, len(matched), func() func(int) error {
		return func(i int) error {
			p := m.pair(m.oldOf[matched[i]], matched[i])
			if shares[i] = p.shares(); !p.isUnchanged() {
				hint := p.hint(h)
				hints[matched[i]] = &hint
			}
			return nil
		}
	})
	if err != nil {
		return nil, total, err
	}
	var records []profile.Function
	var changed, unchanged []int32
	for i, now := range matched {
		if total.add(shares[i]); hints[now] != nil {
			changed = append(changed, now)
		} else {
			unchanged, records = append(unchanged, now), append(records, withCounts(m.news[now], m.olds[m.oldOf[now]]))
		}
	}
	completed, err := estimate.Complete(ctx, m.GraphCache, m.functions(changed), m.functions(unchanged), func() func(*lift.Graph) estimate.Hint {
		signer := NewSigner(m.Program)
		return func(g *lift.Graph) estimate.Hint {
			if hint := hints[m.newAt[g.Function.Addr]]; hint != nil {
				return *hint
			}
			var f profile.Function
			attach.Describe(&f, m.Program, g, nil)
			signer.Sign(&f, g)
			return h.hint(&f)
		}
	})
	return append(records, completed...), total, err
}

// withCounts returns a new function's record with the counts of an old one that has the same graph.
func withCounts(f, old *profile.Function) profile.Function {
	for i := range f.Blocks {
		f.Blocks[i].Count = old.Blocks[i].Count
	}
	for i := range f.Edges {
		f.Edges[i].Count = old.Edges[i].Count
	}
	f.Basis = old.Basis
	return *f
}
