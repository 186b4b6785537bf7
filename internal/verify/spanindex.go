package verify

import "github.com/temper-opt/temper/internal/object/origin"

// bucketSize is how many bytes of new code share an entry of a spanIndex.
const bucketSize = 256

// spanIndex finds the span of a new address. A binary search of a large map would miss the cache at most steps.
type spanIndex struct {
	spans []origin.Span
	first []int32 // for each bucket, the span that holds its first byte
}

func newSpanIndex(spans []origin.Span) spanIndex {
	start, end := uint64(spans[0].New), uint64(spans[len(spans)-1].New)
	first := make([]int32, 0, (end-start)/bucketSize+1)
	i := int32(0)
	for addr := start; addr < end; addr += bucketSize {
		for uint64(spans[i+1].New) <= addr {
			i++
		}
		first = append(first, i)
	}
	return spanIndex{spans, first}
}

// find returns the index of the span that holds addr, which must lie before the last. near is a guess.
func (x *spanIndex) find(addr uint64, near int32) int32 {
	i := x.first[(addr-uint64(x.spans[0].New))/bucketSize]
	if near > i && uint64(x.spans[near].New) <= addr {
		i = near
	}
	for uint64(x.spans[i+1].New) <= addr {
		i++
	}
	return i
}
