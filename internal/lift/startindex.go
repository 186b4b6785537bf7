package lift

import (
	"math/bits"
	"slices"
)

// startIndex searches ascending addresses. Every call and branch between functions is looked up in one, so it divides
// their range into buckets of equal width, which leaves only a few addresses to search.
type startIndex struct {
	starts []uint64
	shift  int     // a bucket spans 1<<shift bytes, and the first begins at the lowest address
	before []int32 // for each bucket, and for the end of the last, how many addresses come before it
}

func newStartIndex(starts []uint64) startIndex {
	const perBucket = 2 // addresses, roughly
	x := startIndex{starts: starts}
	if len(starts) == 0 {
		return x
	}
	span := starts[len(starts)-1] - starts[0]
	x.shift = bits.Len64(span / uint64(len(starts)/perBucket+1))
	x.before = make([]int32, span>>x.shift+2)
	for _, addr := range starts {
		x.before[x.bucket(addr)+1]++
	}
	for i := 1; i < len(x.before); i++ {
		x.before[i] += x.before[i-1]
	}
	return x
}

func (x *startIndex) bucket(addr uint64) uint64 { return (addr - x.starts[0]) >> x.shift }

// countBelow returns how many of the addresses are lower than addr.
func (x *startIndex) countBelow(addr uint64) int {
	switch {
	case len(x.starts) == 0 || addr <= x.starts[0]:
		return 0
	case addr > x.starts[len(x.starts)-1]:
		return len(x.starts)
	}
	bucket := x.bucket(addr)
	first, end := x.before[bucket], x.before[bucket+1]
	n, _ := slices.BinarySearch(x.starts[first:end], addr)
	return int(first) + n
}
