package main

import (
	"context"

	"github.com/temper-opt/temper/internal/present/backtrace"
	"github.com/temper-opt/temper/internal/present/graphfile"
)

// interruptibly stops waiting for read when ctx ends, since a read from a terminal or a pipe may never do so.
func interruptibly[Item graphfile.Record | backtrace.Frame | byte](
	ctx context.Context, read func() ([]Item, error),
) ([]Item, error) {
	type outcome struct {
		items []Item
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		items, err := read()
		done <- outcome{items, err}
	}()
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case result := <-done:
		return result.items, result.err
	}
}
