package verify

import (
	"math/rand/v2"
	"testing"

	"github.com/temper-opt/temper/internal/object/origin"
)

func TestSpanIndexFindsEveryAddressWhateverTheGuess(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	spans := []origin.Span{{New: 0x1003}}
	for i := range 200 {
		length := 1 + random.Uint32N(1<<random.UintN(11))
		spans = append(spans, origin.Span{New: spans[i].New + length})
	}
	index := newSpanIndex(spans)
	for want := range int32(len(spans) - 1) {
		for addr := spans[want].New; addr < spans[want+1].New; addr++ {
			near := random.Int32N(int32(len(spans)))
			if got := index.find(uint64(addr), near); got != want {
				t.Fatalf("%#x from span %d is found in span %d, want %d", addr, near, got, want)
			}
		}
	}
}
