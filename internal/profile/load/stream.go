package load

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// stream ends at a limit or with its context. It keeps its first error, which a format's reader could mistake for a
// fault in the content.
type stream struct {
	ctx    context.Context
	source io.Reader
	limit  int64 // zero for none
	offset int64
	err    error
}

func (s *stream) Read(p []byte) (int, error) {
	if s.err == nil {
		s.err = context.Cause(s.ctx)
	}
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.source.Read(p)
	if s.offset += int64(n); s.isPastLimit() {
		err = tooLarge(s.limit)
	}
	if !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
}

func (s *stream) isPastLimit() bool { return s.limit > 0 && s.offset > s.limit }

// explain returns the stream's own error if it has one, and otherwise that of its reader.
func (s *stream) explain(err error) error {
	switch {
	case s.err == nil:
		return err
	case s.isPastLimit():
		return s.err
	case errors.Is(s.err, io.ErrUnexpectedEOF):
		return fmt.Errorf("is truncated at offset %d of its content; copy it again", s.offset)
	}
	return fmt.Errorf("cannot be read at offset %d of its content: %w", s.offset, s.err)
}

func tooLarge(limit int64) error {
	return fmt.Errorf("holds more than %s, which is the limit for its format", humanize.IBytes(uint64(limit)))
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
