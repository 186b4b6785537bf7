// Package load reads a profile of any format, plain or compressed, from a file, a pipe or a URL.
package load

import (
	"context"
	"fmt"
	"io"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/profile"
)

// File reads a profile, whose format it tells by the content. An error names the source.
func File(ctx context.Context, source Source) (*profile.File, error) {
	type outcome struct {
		file *profile.File
		err  error
	}
	// Nothing can interrupt the opening of a FIFO that has no writer, so the caller does not wait for it.
	done := make(chan outcome, 1)
	go func() {
		file, err := openAndRead(ctx, source)
		done <- outcome{file, err}
	}()
	select {
	case o := <-done:
		if ctx.Err() == nil {
			return o.file, o.err
		}
	case <-ctx.Done():
	}
	return nil, fmt.Errorf("%s was not read: %w", source, context.Cause(ctx))
}

func openAndRead(ctx context.Context, source Source) (*profile.File, error) {
	stored, size, err := source.open(ctx)
	if err != nil {
		return nil, err
	}
	defer stored.Close() //nolint:errcheck // only read
	defer context.AfterFunc(ctx, func() { _ = stored.Close() })()
	file, err := read(ctx, stored, size)
	if err != nil {
		return nil, fmt.Errorf("%s %w", source, source.conceal(err))
	}
	return file, nil
}

// read takes a stream whose size is zero if it is unknown.
func read(ctx context.Context, stored io.Reader, size int64) (*profile.File, error) {
	replay := wire.NewReplay(stored)
	defer replay.Close()
	c, err := expand(ctx, replay)
	if err != nil {
		return nil, err
	}
	defer c.close()
	f, err := detect(c.head)
	if err != nil {
		return nil, err
	}
	if !c.isCompressed() || f.limit == 0 {
		replay.Forget()
		return c.readAs(f, size)
	}
	// A reader keeps what it reads, so the size is measured first: the refusal of a bomb must not fill the memory.
	if size, err = c.measure(f.limit); err != nil {
		return nil, err
	}
	c.close()
	again, err := expand(ctx, replay)
	if err != nil {
		return nil, err
	}
	defer again.close()
	return again.readAs(f, size)
}
