package perfdata

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
)

const (
	bufferSize = 256 << 10 // more than the largest record
	// maxSection bounds what is held whole. The ids of a hundred events on a thousand processors take under 1 MiB.
	maxSection = 32 << 20
)

// input is a stream that knows its offset.
type input struct {
	buffer *bufio.Reader
	offset uint64
}

func newInput(ctx context.Context, r io.Reader) *input {
	return &input{buffer: bufio.NewReaderSize(interruptible{ctx, r}, bufferSize)}
}

type interruptible struct {
	ctx context.Context
	r   io.Reader
}

func (i interruptible) Read(p []byte) (int, error) {
	if i.ctx.Err() != nil {
		return 0, context.Cause(i.ctx)
	}
	return i.r.Read(p)
}

// truncation is the offset at which a stream ended too soon.
type truncation uint64

func (t truncation) Error() string {
	return fmt.Sprintf("is truncated at offset %d; copy or record it again", uint64(t))
}

func damaged(offset uint64, what string) error {
	return fmt.Errorf("is damaged at offset %d: %s", offset, what)
}

// failure explains why only got more bytes could be read.
func (in *input) failure(got int, err error) error {
	offset := in.offset + uint64(got)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return truncation(offset)
	}
	return fmt.Errorf("cannot be read at offset %d: %w", offset, err)
}

// record returns io.EOF if the stream ends between two records.
func (in *input) record() (record, error) {
	b, err := in.buffer.Peek(recordHeaderSize)
	if err != nil {
		if len(b) == 0 && errors.Is(err, io.EOF) {
			return record{}, io.EOF
		}
		return record{}, in.failure(len(b), err)
	}
	size := int(binary.LittleEndian.Uint16(b[6:]))
	if size < recordHeaderSize {
		return record{}, damaged(in.offset, "a record is smaller than its header")
	}
	b, err = in.buffer.Peek(size)
	if err != nil {
		return record{}, in.failure(len(b), err)
	}
	_, _ = in.buffer.Discard(size) // cannot fail after Peek
	in.offset += uint64(size)
	return record{binary.LittleEndian.Uint32(b), binary.LittleEndian.Uint16(b[4:]), b[recordHeaderSize:]}, nil
}

// take allocates as the bytes arrive, since n may be a lie.
func (in *input) take(n uint64) ([]byte, error) {
	if n > maxSection {
		return nil, damaged(in.offset, fmt.Sprintf("a table claims %d bytes", n))
	}
	var taken bytes.Buffer
	if _, err := io.CopyN(&taken, in.buffer, int64(n)); err != nil {
		return nil, in.failure(taken.Len(), err)
	}
	in.offset += n
	return taken.Bytes(), nil
}

func (in *input) skip(n uint64) error {
	got, err := in.buffer.Discard(int(min(n, math.MaxInt)))
	if err != nil {
		return in.failure(got, err)
	}
	in.offset += n
	return nil
}
