package load

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/temper-opt/temper/internal/base/wire"
	"github.com/temper-opt/temper/internal/profile"
)

// headSize is how much of a stream tells its format. It holds the first line of a text, however long the names are.
const headSize = 64 << 10

// content is what a file holds under its layers of compression.
type content struct {
	in       *stream
	buffered *bufio.Reader
	head     []byte
	layers   []io.Closer
}

func expand(ctx context.Context, stored *wire.Replay) (*content, error) {
	source, err := stored.Open()
	if err != nil {
		return nil, fmt.Errorf("cannot be read again: %w", err)
	}
	// A pprof file is compressed by itself, and may be again for an archive.
	const maxLayers = 2
	c := &content{}
	for {
		c.in = &stream{ctx: ctx, source: source}
		c.buffered = bufio.NewReaderSize(c.in, headSize)
		c.head, _ = c.buffered.Peek(headSize) // the stream keeps the error
		if c.in.err != nil {
			return nil, c.in.explain(nil)
		}
		expander := expanderFor(c.head)
		if expander == nil {
			return c, nil
		}
		if len(c.layers) == maxLayers {
			return nil, errors.New("is compressed more than twice over; expand it first")
		}
		expanded, err := expander(c.buffered)
		if err != nil {
			return nil, c.in.explain(fmt.Errorf("is truncated or damaged at the start of its compressed data: %w", err))
		}
		source = expanded
		c.layers = append(c.layers, expanded)
	}
}

func (c *content) isCompressed() bool { return len(c.layers) > 0 }

func (c *content) close() {
	for _, layer := range c.layers {
		_ = layer.Close() // only read
	}
	*c = content{}
}

// measure reads to the end, and keeps nothing.
func (c *content) measure(limit int64) (int64, error) {
	c.in.limit = limit
	size, err := io.Copy(io.Discard, c.buffered)
	return size, c.in.explain(err)
}

// readAs takes the size of the content, or zero.
func (c *content) readAs(f format, size int64) (*profile.File, error) {
	c.in.limit = f.limit
	if f.limit > 0 && size > f.limit {
		return nil, tooLarge(f.limit)
	}
	file, err := f.read(c.in.ctx, c.buffered, size)
	if err == nil && c.isCompressed() {
		// A reader may stop before the checksum. What it leaves is a few tables at most.
		_, _ = io.CopyN(io.Discard, c.buffered, 64<<20)
	}
	err = c.in.explain(err)
	if err != nil {
		return nil, err
	}
	return file, nil
}

// expanderFor returns nil for a stream that is not compressed.
func expanderFor(head []byte) func(io.Reader) (io.ReadCloser, error) {
	skippableFrame := len(head) >= 4 && head[0]>>4 == 5 && string(head[1:4]) == "\x2a\x4d\x18" // pzstd starts with one
	switch {
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		return func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case bytes.HasPrefix(head, []byte("\x28\xb5\x2f\xfd")) || skippableFrame:
		return expandZstd
	}
	return nil
}

func expandZstd(r io.Reader) (io.ReadCloser, error) {
	const maxWindow = 128 << 20 // as for the zstd command
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}
