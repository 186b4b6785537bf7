package pipeline

import (
	"errors"
	"testing"

	"github.com/temper-opt/temper/internal/rewrite"
)

func TestFileIsMadeAgainUntilItFits(t *testing.T) {
	const size, fixed, smallestCopy = 100000, 3000, 100
	attempts := 0
	twiceTheEstimate := func(budget uint64) (*rewrite.Output, error) {
		attempts++
		spent := max(budget, smallestCopy)
		return &rewrite.Output{File: make([]byte, size+fixed-linkRoom+2*spent), SpentBytes: spent}, nil
	}
	built, err := withinGrowth(size, 0.2, twiceTheEstimate)
	if err != nil {
		t.Fatal(err)
	}
	if growth := len(built.File) - size; growth > 20000 || growth < 18000 || attempts > 5 {
		t.Errorf("the file grew by %d after %d attempts, want nearly 20000 after a few", growth, attempts)
	}

	attempts = 0
	_, err = withinGrowth(size, 0.01, twiceTheEstimate)
	if e, ok := errors.AsType[*GrowthError](err); !ok || e.Least != 0.032 || attempts > 8 {
		t.Errorf("a limit that is too low gives %v after %d attempts", err, attempts)
	}
}
