// Package load reads a profile of any format, plain or compressed, from a file, a pipe or a URL.
package load

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/temper-opt/temper/internal/profile"
)

// headSize is how much of a stream tells its format. It holds the first line of a text, however long the names are.
const headSize = 64 << 10

// File reads a profile, whose format it tells by the content. An error names the file.
func File(ctx context.Context, pathOrURL string) (*profile.File, error) {
	type outcome struct {
		file *profile.File
		err  error
	}
	// Nothing can interrupt the opening of a FIFO that has no writer, so the caller does not wait for it.
	done := make(chan outcome, 1)
	go func() {
		file, err := openAndRead(ctx, pathOrURL)
		done <- outcome{file, err}
	}()
	select {
	case o := <-done:
		if ctx.Err() == nil {
			return o.file, o.err
		}
	case <-ctx.Done():
	}
	return nil, fmt.Errorf("%s was not read: %w", Name(pathOrURL), context.Cause(ctx))
}

func openAndRead(ctx context.Context, pathOrURL string) (*profile.File, error) {
	source, size, err := open(ctx, pathOrURL)
	if err != nil {
		return nil, err
	}
	defer source.Close() //nolint:errcheck // only read
	defer context.AfterFunc(ctx, func() { _ = source.Close() })()
	file, err := read(ctx, source, size)
	if err != nil {
		return nil, fmt.Errorf("%s %w", Name(pathOrURL), err)
	}
	return file, nil
}

// read takes a stream whose size is zero if it is unknown.
func read(ctx context.Context, source io.Reader, size int64) (*profile.File, error) {
	// A pprof file is compressed by itself, and may be again for an archive.
	const maxLayers = 2
	for layers := 0; ; layers++ {
		in := &stream{ctx: ctx, source: source}
		buffered := bufio.NewReaderSize(in, headSize)
		head, _ := buffered.Peek(headSize) // the stream keeps the error
		if in.err != nil {
			return nil, in.explain(nil)
		}
		expand := expanderFor(head)
		if expand == nil {
			return readPlain(in, buffered, head, size, layers > 0)
		}
		if layers == maxLayers {
			return nil, errors.New("is compressed more than twice over; expand it first")
		}
		expanded, err := expand(buffered)
		if err != nil {
			return nil, in.explain(fmt.Errorf("is truncated or damaged at the start of its compressed data: %w", err))
		}
		defer expanded.Close() //nolint:errcheck // only read
		source, size = expanded, 0
	}
}

func readPlain(in *stream, buffered io.Reader, head []byte, size int64, compressed bool) (*profile.File, error) {
	f, err := detect(head)
	if err != nil {
		return nil, err
	}
	if in.limit = f.limit; f.limit > 0 && size > f.limit {
		return nil, tooLarge(f.limit)
	}
	file, err := f.read(in.ctx, buffered, size)
	if err == nil && compressed {
		// A reader may stop before the checksum. What it leaves is a few tables at most.
		_, _ = io.CopyN(io.Discard, buffered, 64<<20)
	}
	if err = in.explain(err); err != nil {
		return nil, err
	}
	return file, nil
}
