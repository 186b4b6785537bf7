package lift

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestStartIndexAgreesWithPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		// The addresses range from all alike to all over the address space.
		shift := random.IntN(65)
		starts := make([]uint64, random.IntN(20))
		probes := []uint64{0, math.MaxUint64}
		for i := range starts {
			starts[i] = random.Uint64()>>shift + 100
			probes = append(probes, starts[i]-1, starts[i], starts[i]+1, random.Uint64()>>shift)
		}
		slices.Sort(starts)
		index := newStartIndex(starts)
		for _, addr := range probes {
			want, _ := slices.BinarySearch(starts, addr)
			if got := index.countBelow(addr); got != want {
				t.Fatalf("%d of %#x are below %#x, not %d", want, starts, addr, got)
			}
		}
	}
}
