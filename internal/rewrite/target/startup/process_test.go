package startup

import "testing"

func TestFileLimit(t *testing.T) {
	for size, want := range map[uint64]int32{8 << 10: 1024, 1 << 20: 1024, 3 << 20: 256, 60 << 20: 16, 2 << 30: 4} {
		if got := fileLimit(size); got != want {
			t.Errorf("files of %d bytes: got %d, want %d", size, got, want)
		}
	}
}
