// Package parallel spreads independent, numbered pieces of work over the processors.
package parallel

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// batch is how many pieces a worker takes at once. Most are tiny, and neighbours share cache lines.
const batch = 16

// Each does pieces 0 to n-1, and stops early at an error or when ctx ends.
// Each goroutine calls newWorker once, so that a worker can keep scratch space between pieces.
func Each(ctx context.Context, n int, newWorker func() func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			work := newWorker()
			for {
				end := int(next.Add(batch))
				if end-batch >= n {
					return ctx.Err()
				}
				for i := end - batch; i < min(end, n); i++ {
					if err := ctx.Err(); err != nil {
						return err
					}
					if err := work(i); err != nil {
						return err
					}
				}
			}
		})
	}
	return group.Wait()
}
