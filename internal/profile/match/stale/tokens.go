package stale

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
)

// tokens returns the sorted set of a function's traits: its blocks at two strengths, and what they name.
func (m *matcher) tokens(f *profile.Function) []uint32 {
	tokens := make([]uint32, 0, 2*len(f.Blocks)+len(f.Signature.Marks))
	add := func(values ...uint32) { tokens = append(tokens, uint32(hashOf(values...)>>32)) }
	if m.sketchy {
		for _, b := range f.Blocks {
			add(b.Instrs)
		}
	} else {
		for _, h := range f.Signature.Blocks {
			add(uint32(h.Exact), uint32(h.Opcodes))
			add(uint32(h.Opcodes), h.Sketch, 0)
		}
		for _, mark := range f.Signature.Marks {
			tokens = append(tokens, mark.Hash)
		}
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}

// resemblance is the share of two sets that is in both.
func resemblance(a, b []uint32) float64 {
	shared, all := 0, len(a)+len(b)
	for len(a) > 0 && len(b) > 0 {
		x, y := a[0], b[0]
		if x <= y {
			a = a[1:]
		}
		if y <= x {
			b = b[1:]
		}
		if x == y {
			shared += 2
		}
	}
	return float64(shared) / float64(max(all, 1))
}

// A holding is a token above the index of a function that has it, so that holdings sort by token.
type holding uint64

func (h holding) function() int32 { return int32(h) }

// tokenIndex finds the functions that have a token. Tokens are hashes, so their top bits spread them over small buckets.
type tokenIndex struct {
	holdings  []holding
	starts    []int32 // of the buckets
	shift     int
	functions int
}

func newTokenIndex(tokens [][]uint32) *tokenIndex {
	total := 0
	for _, set := range tokens {
		total += len(set)
	}
	width := bits.Len(uint(total / 16))
	x := &tokenIndex{make([]holding, total), make([]int32, 1<<width+1), 32 - width, len(tokens)}
	for _, set := range tokens {
		for _, token := range set {
			x.starts[token>>x.shift]++
		}
	}
	for i := range x.starts[1:] {
		x.starts[i+1] += x.starts[i]
	}
	for function, set := range slices.Backward(tokens) {
		for _, token := range set {
			x.starts[token>>x.shift]--
			x.holdings[x.starts[token>>x.shift]] = holding(token)<<32 | holding(function)
		}
	}
	for i := range x.starts[1:] {
		slices.Sort(x.holdings[x.starts[i]:x.starts[i+1]])
	}
	return x
}

func (x *tokenIndex) holders(token uint32) []holding {
	bucket := x.holdings[x.starts[token>>x.shift]:x.starts[token>>x.shift+1]]
	first, _ := slices.BinarySearch(bucket, holding(token)<<32)
	count, _ := slices.BinarySearch(bucket[first:], holding(token)<<32|1<<31)
	return bucket[first : first+count]
}

// newSearcher returns a function, for one goroutine, that finds the few functions with the most of some tokens.
// Rare tokens count for more. The best is first, and the result holds until the next call.
func (x *tokenIndex) newSearcher() func(tokens []uint32) []int32 {
	const common, kept = 30, 8 // a token that more functions have leads to none of them
	votes := make([]float64, x.functions)
	var voted, best []int32
	return func(tokens []uint32) []int32 {
		voted, best = voted[:0], best[:0]
		for _, token := range tokens {
			holders := x.holders(token)
			if len(holders) > common {
				continue
			}
			for _, h := range holders {
				if votes[h.function()] == 0 {
					voted = append(voted, h.function())
				}
				votes[h.function()] += 1 / float64(len(holders))
			}
		}
		for _, f := range voted {
			at, _ := slices.BinarySearchFunc(best, f, func(a, b int32) int { return cmp.Or(cmp.Compare(votes[b], votes[a]), cmp.Compare(a, b)) })
			best = slices.Insert(best, at, f)
			best = best[:min(len(best), kept)]
		}
		for _, f := range voted {
			votes[f] = 0
		}
		return best
	}
}
