package bundle

import (
	"bufio"
	"io"

	"github.com/temper-opt/temper/internal/base/wire"
)

// stream is a [wire.Reader] for a body that need not be in memory. After a bad read it returns zeros.
type stream struct {
	in     *bufio.Reader
	failed bool
}

// peek returns a reader of enough bytes for any number.
func (s *stream) peek() wire.Reader {
	const longestNumber = 16
	if s.failed {
		return wire.Reader{}
	}
	ahead, _ := s.in.Peek(longestNumber)
	return wire.Reader{Data: ahead}
}

// consume skips what was read from the result of peek.
func (s *stream) consume(peeked *wire.Reader) {
	_, _ = s.in.Discard(peeked.At) // cannot fail, since the bytes are buffered
	s.failed = s.failed || peeked.Failed()
}

func (s *stream) unsigned() uint64 {
	peeked := s.peek()
	defer s.consume(&peeked)
	return peeked.Unsigned()
}

func (s *stream) signed() int64 {
	peeked := s.peek()
	defer s.consume(&peeked)
	return peeked.Signed()
}

func (s *stream) word() uint64 {
	peeked := s.peek()
	defer s.consume(&peeked)
	return peeked.Fixed(8)
}

// count takes the length of a list, whose items need a byte or more each.
func (s *stream) count() int {
	n := s.unsigned()
	if n > maxBody {
		s.failed = true
		return 0
	}
	return int(n)
}

// copyTo takes n bytes.
func (s *stream) copyTo(w io.Writer, n int) {
	if n == 0 {
		return
	}
	_, err := io.CopyN(w, s.in, int64(n))
	s.failed = s.failed || err != nil
}

func (s *stream) isAtEnd() bool {
	_, err := s.in.Peek(1)
	return err != nil
}
