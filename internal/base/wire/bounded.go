package wire

import (
	"errors"
	"io"
)

// ErrTooLarge says that a stream is longer than its limit.
var ErrTooLarge = errors.New("it expands to more than its limit")

// trusted is how many bytes ReadAll keeps before it knows that every stream is within its limit.
const trusted = 32 << 20

// Stream is data that may be far longer than what it is made from, and can be read again from its start.
type Stream struct {
	Open  func() (io.ReadCloser, error)
	Limit int64
}

// ReadAll returns the content of each stream. A long one is measured first, so refusing it takes little memory.
func ReadAll(streams ...Stream) ([][]byte, error) {
	contents, sizes := make([][]byte, len(streams)), make([]int64, len(streams))
	room := int64(trusted)
	for i, s := range streams {
		var err error
		contents[i], sizes[i], err = s.measure(room)
		if err != nil {
			return nil, err
		}
		room -= int64(len(contents[i]))
	}
	for i, s := range streams {
		if int64(len(contents[i])) < sizes[i] {
			contents[i] = make([]byte, sizes[i])
			if err := s.fill(contents[i]); err != nil {
				return nil, err
			}
		}
	}
	return contents, nil
}

// measure returns the size of a stream, and also its content if that fits in room.
func (s Stream) measure(room int64) (content []byte, size int64, err error) {
	r, err := s.Open()
	if err != nil {
		return nil, 0, err
	}
	defer r.Close() //nolint:errcheck // only read
	limited := io.LimitReader(r, s.Limit+1)
	content, err = io.ReadAll(io.LimitReader(limited, room+1))
	size = int64(len(content))
	if err == nil && size > room {
		var rest int64
		rest, err = io.Copy(io.Discard, limited)
		content = nil
		size += rest
	}
	if err == nil && size > s.Limit {
		err = ErrTooLarge
	}
	return content, size, err
}

func (s Stream) fill(content []byte) error {
	r, err := s.Open()
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // only read
	_, err = io.ReadFull(r, content)
	return err
}
