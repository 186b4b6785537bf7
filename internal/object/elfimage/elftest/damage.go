package elftest

import (
	"encoding/binary"
	"runtime"
	"slices"
	"testing"
)

// Range is the offsets in a file from its first up to its second.
type Range = [2]uint64

// Damage returns a copy of file with some edits, so that a fuzzer's inputs are short and all of them hit what is read.
// An edit has five bytes: the number of a range, three for an offset in it, and the new value.
func Damage(file []byte, ranges []Range, edits []byte) []byte {
	file = slices.Clone(file)
	for ; len(edits) >= 5; edits = edits[5:] {
		if r := ranges[int(edits[0])%len(ranges)]; r[1] > r[0] {
			file[r[0]+uint64(binary.LittleEndian.Uint32(edits)>>8)%(r[1]-r[0])] = edits[4]
		}
	}
	return file
}

// AddEdits seeds a fuzzer with no edit, and with one in each range.
func AddEdits(f *testing.F, ranges []Range) {
	f.Add([]byte{})
	for i := range ranges {
		f.Add([]byte{byte(i), 9, 0, 0, 0xff})
	}
}

// Within fails the test if work allocates more than limit bytes in all. The test must not be a parallel one.
func Within(t testing.TB, limit int, work func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; used > uint64(limit) {
		t.Fatalf("%d bytes were allocated, and the limit is %d", used, limit)
	}
}
