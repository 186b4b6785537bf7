package stale

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/temper-opt/temper/internal/profile"
)

// tokens returns the sorted set of a function's features: two hashes of each block, and its literals.
func (m *matcher) tokens(f *profile.Function) []uint32 {
	tokens := make([]uint32, 0, 2*len(f.Blocks)+len(f.Signature.Literals))
	add := func(values ...uint32) { tokens = append(tokens, uint32(hashOf(values...)>>32)) }
	if m.noHashes {
		for _, b := range f.Blocks {
			add(b.Instrs)
		}
	} else {
		for _, h := range f.Signature.Blocks {
			add(uint32(h.Exact), uint32(h.Opcodes))
			add(uint32(h.Opcodes), h.Sketch, 0)
		}
		for _, literal := range f.Signature.Literals {
			tokens = append(tokens, literal.Hash)
		}
	}
	slices.Sort(tokens)
	return slices.Compact(tokens)
}

// setSimilarity is the Dice coefficient of two sorted sets: the share of their elements that is in both.
func setSimilarity(a, b []uint32) float64 {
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

// A posting says that a function has a token. The token is in the upper half, so that postings sort by token.
type posting uint64

func (p posting) function() int32 { return int32(p) }

// tokenIndex is an inverted index, which finds the functions that have a token.
// Tokens are hashes, so their top bits spread them over small buckets.
type tokenIndex struct {
	postings  []posting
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
	x := &tokenIndex{
		postings:  make([]posting, total),
		starts:    make([]int32, 1<<width+1),
		shift:     32 - width,
		functions: len(tokens),
	}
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
			x.postings[x.starts[token>>x.shift]] = posting(token)<<32 | posting(function)
		}
	}
	for i := range x.starts[1:] {
		slices.Sort(x.postings[x.starts[i]:x.starts[i+1]])
	}
	return x
}

func (x *tokenIndex) postingsOf(token uint32) []posting {
	bucket := x.postings[x.starts[token>>x.shift]:x.starts[token>>x.shift+1]]
	first, _ := slices.BinarySearch(bucket, posting(token)<<32)
	count, _ := slices.BinarySearch(bucket[first:], posting(token)<<32|1<<31)
	return bucket[first : first+count]
}

// newSearcher returns a function, for one goroutine, that finds the few functions with the most of some tokens.
// Rare tokens count for more. The best is first, and the result holds until the next call.
func (x *tokenIndex) newSearcher() func(tokens []uint32) []int32 {
	const (
		maxPostings = 30 // a token that more functions have is ignored
		maxResults  = 8
	)
	votes := make([]float64, x.functions)
	mostVotesFirst := func(a, b int32) int { return cmp.Or(cmp.Compare(votes[b], votes[a]), cmp.Compare(a, b)) }
	var voted, best []int32
	return func(tokens []uint32) []int32 {
		voted, best = voted[:0], best[:0]
		for _, token := range tokens {
			postings := x.postingsOf(token)
			if len(postings) > maxPostings {
				continue
			}
			for _, p := range postings {
				if votes[p.function()] == 0 {
					voted = append(voted, p.function())
				}
				votes[p.function()] += 1 / float64(len(postings))
			}
		}
		for _, f := range voted {
			at, _ := slices.BinarySearchFunc(best, f, mostVotesFirst)
			best = slices.Insert(best, at, f)
			best = best[:min(len(best), maxResults)]
		}
		for _, f := range voted {
			votes[f] = 0
		}
		return best
	}
}
