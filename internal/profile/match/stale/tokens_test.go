package stale

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTokenIndexHasEveryPosting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tokens := []uint32{0, math.MaxUint32}
	for range 200 {
		tokens = append(tokens, random.Uint32())
	}
	for _, functions := range []int{0, 1, 3, 300} {
		sets, want := make([][]uint32, functions), map[uint32][]int32{}
		for f := range sets {
			for _, i := range random.Perm(len(tokens))[:random.IntN(20)] {
				sets[f] = append(sets[f], tokens[i])
				want[tokens[i]] = append(want[tokens[i]], int32(f))
			}
		}
		index := newTokenIndex(sets)
		for _, token := range tokens {
			var got []int32
			for _, p := range index.postingsOf(token) {
				got = append(got, p.function())
			}
			if !slices.Equal(got, want[token]) {
				t.Errorf("%#x is in functions %v, want %v", token, got, want[token])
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
	want := []int32{30, 10, 11, 12, 13, 14, 15, 16}
	for range 2 { // the first search must leave no votes behind
		if got := search([]uint32{everywhere, frequent, rare}); !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
	if got := search([]uint32{everywhere}); len(got) > 0 {
		t.Errorf("a token that all have leads to %v", got)
	}
}
