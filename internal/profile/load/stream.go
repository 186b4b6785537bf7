package load

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/dustin/go-humanize"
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
	s.offset += int64(n)
	if s.isPastLimit() {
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
