package parallel

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
)

func each(ctx context.Context, b *Budget, n int, do func(i int) error) error {
	return b.Each(ctx, n, func() func(int) error { return do })
}

func TestEveryPieceIsDoneOnce(t *testing.T) {
	for _, workers := range []int{1, 3} {
		for _, n := range []int{0, 1, 17, 1000} {
			done := make([]int, n)
			err := each(t.Context(), NewBudget(workers), n, func(i int) error {
				done[i]++
				return nil
			})
			if err != nil || !slices.Equal(done, slices.Repeat([]int{1}, n)) {
				t.Errorf("%d workers: %v, %v", workers, done, err)
			}
		}
	}
}

// Each piece waits for the others, so this ends only if all run at once.
func TestFewPiecesRunSideBySide(t *testing.T) {
	const pieces = 4
	var arrived sync.WaitGroup
	arrived.Add(pieces)
	err := each(t.Context(), NewBudget(pieces), pieces, func(int) error {
		arrived.Done()
		arrived.Wait()
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// The outer pieces meet before and after their inner calls, so all the helpers are taken meanwhile.
func TestNestedCallsShareTheBudget(t *testing.T) {
	const size = 3
	budget := NewBudget(size)
	var before, after sync.WaitGroup
	before.Add(size)
	after.Add(size)
	var innerWorkers atomic.Int32
	err := each(t.Context(), budget, size, func(int) error {
		before.Done()
		before.Wait()
		defer after.Wait()
		defer after.Done()
		return budget.Each(t.Context(), 100, func() func(int) error {
			innerWorkers.Add(1)
			return func(int) error { return nil }
		})
	})
	if err != nil || innerWorkers.Load() != size {
		t.Errorf("%d inner workers, %v", innerWorkers.Load(), err)
	}
}

func TestTheCauseOfAStopIsReturned(t *testing.T) {
	broken := errors.New("broken")
	if err := each(t.Context(), NewBudget(2), 100, func(int) error { return broken }); !errors.Is(err, broken) {
		t.Errorf("a failed piece gives %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := each(ctx, NewBudget(2), 100, func(int) error { return broken }); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancellation gives %v", err)
	}
}
