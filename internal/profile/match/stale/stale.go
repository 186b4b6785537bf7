// Package stale carries a profile over to another build of its program.
//
// Functions are matched by name, then by content, and then by their places in the call graph and in the file.
// Within a pair of functions, blocks are matched by hashes of their instructions, and inference fills the gaps.
//
// Throughout, "old" is the build that was profiled, and "new" is the program at hand.
package stale

import (
	"cmp"
	"context"
	"slices"

	"github.com/temper-opt/temper/internal/lift"
	"github.com/temper-opt/temper/internal/profile"
)

// unmatched stands for the index of a function or block that has no match. It differs from profile.Outside.
const unmatched = -2

// A matching pairs old functions or blocks with new ones, by index, each at most once.
type matching struct{ newOf, oldOf []int32 }

func newMatching(oldCount, newCount int) matching {
	return matching{
		newOf: slices.Repeat([]int32{unmatched}, oldCount),
		oldOf: slices.Repeat([]int32{unmatched}, newCount),
	}
}

func (m *matching) add(oldID, newID int32) {
	m.newOf[oldID] = newID
	m.oldOf[newID] = oldID
}

func (m *matching) canAdd(c candidate) bool {
	return m.newOf[c.oldID] == unmatched && m.oldOf[c.newID] == unmatched
}

// A candidate is a pair of functions or blocks that may be matched.
type candidate struct {
	score        float64
	oldID, newID int32
}

// Before puts the higher score first. Indexes break ties, so that results repeat.
func (a candidate) Before(b candidate) bool {
	switch {
	case a.score != b.score:
		return a.score > b.score
	case a.oldID != b.oldID:
		return a.oldID < b.oldID
	}
	return a.newID < b.newID
}

// matcher matches the functions of an old profile with those of a program.
type matcher struct {
	*lift.GraphCache
	matching
	names *normalizer
	// oldFuncs are in the order of their addresses.
	oldFuncs []*profile.Function
	// newFuncs has the signed records of the program's functions, by index. Each is nil until it is needed.
	newFuncs []*profile.Function
	// oldAt and newAt give the index of the function that starts at an address.
	oldAt, newAt map[uint64]int32
	// doubtful marks the old functions whose match may be a look-alike. Counts suit that too, but targets do not.
	doubtful map[int32]bool
	// noHashes says that the old blocks have only their lengths, calls and edges, as in BOLT's YAML.
	noHashes bool
	// bothNamed says that both builds have symbols, so that the names of callees can be compared.
	bothNamed bool
}

// Match returns the records of an old profile on the graphs of the cache's program.
func Match(ctx context.Context, cache *lift.GraphCache, old *profile.Profile) ([]profile.Function, Shares, error) {
	m := newMatcher(cache, old.Functions)
	var biases branchBiases
	// The biases depend on the old profile alone, so a spare worker can learn them meanwhile.
	tasks := []func() error{
		func() error { return m.matchFunctions(ctx) },
		func() error {
			biases = learnBiases(m.oldFuncs)
			return nil
		},
	}
	err := m.Workers.Each(ctx, len(tasks), func() func(int) error {
		return func(i int) error { return tasks[i]() }
	})
	if err != nil {
		return nil, Shares{}, err
	}
	return m.transferCounts(ctx, biases)
}

func (m *matcher) matchFunctions(ctx context.Context) error {
	if err := m.matchByName(ctx); err != nil {
		return err
	}
	return m.matchByContent(ctx)
}

func newMatcher(cache *lift.GraphCache, old []profile.Function) *matcher {
	m := &matcher{
		GraphCache: cache,
		names:      newNormalizer(),
		newFuncs:   make([]*profile.Function, len(cache.Functions)),
		doubtful:   map[int32]bool{},
		oldAt:      map[uint64]int32{},
		newAt:      map[uint64]int32{},
	}
	for i := range old {
		f := &old[i]
		// A sampled function that cannot be copied has only a placeholder for a graph.
		isPlaceholder := f.Signature == nil && f.Basis == profile.Guessed
		if len(f.Blocks) > 0 && !isPlaceholder {
			m.oldFuncs = append(m.oldFuncs, f)
		}
	}
	slices.SortStableFunc(m.oldFuncs, func(a, b *profile.Function) int { return cmp.Compare(a.Addr, b.Addr) })
	m.matching = newMatching(len(m.oldFuncs), len(m.newFuncs))

	oldNamed, newNamed := 0, 0
	for i, f := range m.oldFuncs {
		m.oldAt[f.Addr] = int32(i)
		if f.Name != "" {
			oldNamed++
		}
	}
	for i := range cache.Functions {
		f := &cache.Functions[i]
		if f.Skip != lift.Eligible {
			continue
		}
		m.newAt[f.Addr] = int32(i)
		if cache.Symbol(f.Addr) != "" {
			newNamed++
		}
	}
	m.bothNamed = 10*oldNamed > 9*len(m.oldFuncs) && 10*newNamed > 9*len(m.newAt)
	return m
}

// needsMatch reports whether an old function has no match yet, and has the signature to find one by.
func (m *matcher) needsMatch(oldID int32) bool {
	return m.newOf[oldID] == unmatched && m.oldFuncs[oldID].Signature != nil
}

// isAvailable reports whether a new function can be copied and has no match yet.
func (m *matcher) isAvailable(newID int32) bool {
	return m.Functions[newID].Skip == lift.Eligible && m.oldOf[newID] == unmatched
}

// A graphSource lifts functions.
type graphSource func(context.Context, []*lift.Function) ([]*lift.Graph, error)

// uncachedGraphs is the source for functions that are unlikely to be copied, whose graphs are not worth keeping.
func (m *matcher) uncachedGraphs(ctx context.Context, functions []*lift.Function) ([]*lift.Graph, error) {
	return m.Graphs(ctx, functions, lift.ForLayout)
}

// signNew fills in newFuncs for some of the program's functions.
func (m *matcher) signNew(ctx context.Context, newIDs []int32, source graphSource) error {
	const batchSize = 2048 // bounds the memory for graphs that are not cached
	unsigned := slices.DeleteFunc(slices.Clone(newIDs), func(id int32) bool { return m.newFuncs[id] != nil })
	for batch := range slices.Chunk(unsigned, batchSize) {
		graphs, err := source(ctx, m.functions(batch))
		if err != nil {
			return err
		}
		err = m.Workers.Each(ctx, len(batch), func() func(int) error {
			signer := NewSigner(m.Program)
			return func(i int) error {
				m.newFuncs[batch[i]] = signer.signedRecord(graphs[i], nil)
				return nil
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *matcher) functions(newIDs []int32) []*lift.Function {
	functions := make([]*lift.Function, len(newIDs))
	for i, id := range newIDs {
		functions[i] = &m.Functions[id]
	}
	return functions
}

// blocksOf matches the blocks of a pair of functions.
func (m *matcher) blocksOf(oldID, newID int32) *blockMatcher {
	oldFunc, newFunc := m.oldFuncs[oldID], m.newFuncs[newID]
	oldCallee := func(call int) uint32 {
		match := int32(unmatched)
		if callee, ok := m.oldAt[oldFunc.Calls[call].Target]; ok {
			match = m.newOf[callee]
		}
		return m.calleeHash(oldFunc, call, match)
	}
	newCallee := func(call int) uint32 {
		match := int32(unmatched)
		if callee, ok := m.newAt[newFunc.Calls[call].Target]; ok && m.oldOf[callee] != unmatched {
			match = callee
		}
		return m.calleeHash(newFunc, call, match)
	}
	oldGraph := newFeatureGraph(oldFunc, oldCallee, m.noHashes)
	newGraph := newFeatureGraph(newFunc, newCallee, m.noHashes)
	return matchBlocks(oldGraph, newGraph, m.noHashes)
}

// calleeHash identifies the target of a call in a way that both builds share. That is by match, the index of the new
// function in the callee's pair, or else by name.
func (m *matcher) calleeHash(caller *profile.Function, call int, match int32) uint32 {
	switch {
	case match != unmatched:
		return uint32(hashOf(uint32(match)))
	case m.noHashes:
		return 0 // the YAML names only callees that it describes
	case m.bothNamed:
		return caller.Signature.Callees[call] | 1
	}
	return 1
}
