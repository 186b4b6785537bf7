// Package parallel spreads independent, numbered pieces of work over a budget of workers.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// Budget limits how many goroutines work at once. A caller always works itself, and takes helpers for as long as the
// budget has any. So calls may nest, or run side by side, and never wait for each other.
type Budget struct {
	size    int
	helpers *semaphore.Weighted
}

// NewBudget returns a budget of n workers, the caller among them. With zero, it has one for each processor.
func NewBudget(n int) *Budget {
	if n <= 0 {
		n = runtime.GOMAXPROCS(0)
	}
	return &Budget{size: n, helpers: semaphore.NewWeighted(int64(n - 1))}
}

// Size returns how many workers the budget has.
func (b *Budget) Size() int { return b.size }

// Each does pieces 0 to n-1, and stops early at an error or when ctx ends.
// Each worker calls newWorker once, so that it can keep scratch space between pieces.
func (b *Budget) Each(ctx context.Context, n int, newWorker func() func(i int) error) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	pieces := queue{total: n, batch: b.batchSize(n)}
	work := func() {
		if err := pieces.drain(ctx, newWorker()); err != nil {
			stop(err)
		}
	}
	var helpers sync.WaitGroup
	for started := 1; started < n && b.helpers.TryAcquire(1); started++ {
		helpers.Go(func() {
			defer b.helpers.Release(1)
			work()
		})
	}
	work()
	helpers.Wait()
	return context.Cause(ctx)
}

// batchSize returns how many pieces a worker takes at once. Where there are many, most are tiny and neighbours share
// cache lines. Where there are few, each may be large, so they are handed out singly.
func (b *Budget) batchSize(pieces int) int {
	const largest, batchesPerWorker = 16, 8
	return min(max(pieces/(b.size*batchesPerWorker), 1), largest)
}

// queue hands out the numbers of pieces.
type queue struct {
	next         atomic.Int64
	total, batch int
}

// drain does pieces until none is left.
func (q *queue) drain(ctx context.Context, do func(i int) error) error {
	for {
		end := int(q.next.Add(int64(q.batch)))
		first := end - q.batch
		if first >= q.total {
			return nil
		}
		for i := first; i < min(end, q.total); i++ {
			if ctx.Err() != nil {
				return nil
			}
			if err := do(i); err != nil {
				return err
			}
		}
	}
}
