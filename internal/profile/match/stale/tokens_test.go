package stale

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTokenIndexHasEveryHolder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tokens := []uint32{0, math.MaxUint32}
	for range 200 {
		tokens = append(tokens, random.Uint32())
	}
	for _, functions := range []int{0, 1, 3, 300} {
		sets, want := make([][]uint32, functions), map[uint32][]int32{}
		for f := range sets {
			for _, i := range random.Perm(len(tokens))[:random.IntN(20)] {
				sets[f], want[tokens[i]] = append(sets[f], tokens[i]), append(want[tokens[i]], int32(f))
			}
		}
		index := newTokenIndex(sets)
		for _, token := range tokens {
			if got := index.holders(token); !slices.EqualFunc(got, want[token], func(h holding, f int32) bool { return h.function() == f }) {
				t.Errorf("%#x is held by %#x, want %v", token, got, want[token])
			}
		}
	}
}

func TestSearchPrefersRareTokens(t *testing.T) {
	const everywhere, frequent, rare = 1, 2, 3
	sets := slices.Repeat([][]uint32{{everywhere}}, 40)
	for f := 10; f < 20; f++ {
		sets[f] = []uint32{everywhere, frequent}
	}
	sets[30] = []uint32{everywhere, rare}
	search := newTokenIndex(sets).newSearcher()
	for range 2 { // the first search must leave no votes behind
		if got, want := search([]uint32{everywhere, frequent, rare}), []int32{30, 10, 11, 12, 13, 14, 15, 16}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if got := search([]uint32{everywhere}); len(got) > 0 {
		t.Errorf("a token that all have leads to %v", got)
	}
}
