package perfdata

import (
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

// maxWindow is what the highest level of perf record -z uses.
const maxWindow = 128 << 20

// compressedData joins the data of the compressed records, which is one zstd stream. The decompressor asks
// for more only when all whole records so far have been handled, so the plain records in between keep their place.
type compressedData struct {
	d    *decoder
	rest []byte
	err  error
	end  uint64 // of the latest compressed record in the file
}

func (c *compressedData) Read(p []byte) (int, error) {
	for len(c.rest) == 0 {
		if c.err != nil {
			return 0, c.err
		}
		c.rest, c.err = c.d.nextCompressed()
		if c.err == nil {
			c.end = c.d.in.offset
		}
	}
	n := copy(p, c.rest)
	c.rest = c.rest[n:]
	return n, nil
}

// readCompressed handles all the remaining records, starting with the data of the first compressed one.
func (d *decoder) readCompressed(ctx context.Context, first []byte) error {
	data := &compressedData{d: d, rest: first, end: d.in.offset}
	decompressor, err := zstd.NewReader(data, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer decompressor.Close()
	in := newInput(ctx, decompressor)
	for {
		r, err := in.record()
		if err != nil {
			return data.explain(err, in.buffer.Buffered() > 0)
		}
		if err := d.handle(r, in); err != nil {
			return err
		}
	}
}

// explain says what it means that the decompressed records ended with err.
func (c *compressedData) explain(err error, withinRecord bool) error {
	_, ranOut := errors.AsType[truncation](err)
	switch {
	case c.err != nil && !errors.Is(c.err, io.EOF):
		return c.err
	case c.err == nil || !ranOut && !errors.Is(err, io.EOF):
		return damaged(c.d.recordAt, "compressed records cannot be unpacked")
	case withinRecord && c.d.end == untilEOF && c.end == c.d.in.offset:
		return truncation(c.end)
	}
	return nil // perf never ends its stream, and may not even flush the last of it
}
