package e2e

import (
	"bytes"
	"path/filepath"
	"testing"
)

// Temper is a Go program too, and one that holds the names of all the runtimes that it refuses.
func TestTemperOptimizedByItselfWritesTheSameBytes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first, second := filepath.Join(dir, "first"), filepath.Join(dir, "second")
	shuffle := func(output string) []string {
		return []string{"optimize", temperPath, "-o", output, "--all", "--blocks=shuffle"}
	}
	temper(t, nil, shuffle(first)...)
	if got := run(t, nil, first, shuffle(second)...); got.status != 0 {
		t.Fatalf("status %d\n%s", got.status, got.stderr)
	}
	if !bytes.Equal(readFile(t, first), readFile(t, second)) {
		t.Error("the two outputs differ")
	}
}
