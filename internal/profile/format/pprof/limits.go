package pprof

// The library takes some truncated files for whole ones, names no offset, and makes over a hundred bytes of memory from
// two of a file. So the outer structure is walked first, as the file arrives.

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/temper-opt/temper/internal/base/wire"
)

const (
	// maxRecords bounds the samples, locations and strings, and maxParts the labels and lines within them.
	maxRecords, maxParts = 4_000_000, 16_000_000
	// maxRecordSize holds a stack of a hundred thousand frames.
	maxRecordSize = 1 << 20
)

func tooMany(limit int, what string) error {
	return fmt.Errorf("has more than %d %s, which is the limit for pprof; take a profile of a shorter time", limit,
		what)
}

func truncatedAt(offset int) error {
	return fmt.Errorf("is truncated or damaged in the record at offset %d; copy it again", offset)
}

// bufferingReader keeps what is read through it, in pieces, since a growing slice needs twice the memory.
type bufferingReader struct {
	source io.Reader
	pieces [][]byte
	err    error // other than the end
}

func (b *bufferingReader) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	b.pieces = append(b.pieces, bytes.Clone(p[:n]))
	if err != nil && !errors.Is(err, io.EOF) {
		b.err = err
	}
	return n, err
}

// readChecked returns a whole file, unless its outer structure is truncated or past the limits.
func readChecked(r io.Reader) ([]byte, error) {
	kept := &bufferingReader{source: r}
	in := bufio.NewReaderSize(kept, 64<<10)
	head, _ := in.Peek(64)
	var err error
	switch words, isLegacy := legacyWordsOf(head); {
	case textKind(head) != "":
		err = notCPU(textKind(head))
	case isLegacy:
		err = words.check(in)
	default:
		err = checkProtobuf(in)
	}
	if err == nil {
		_, _ = io.Copy(io.Discard, in) // a legacy file ends with its mappings; kept has any error
	}
	if kept.err != nil {
		return nil, fmt.Errorf("cannot be read: %w", kept.err)
	}
	if err != nil {
		return nil, err
	}
	return bytes.Join(kept.pieces, nil), nil
}

func checkProtobuf(in *bufio.Reader) error {
	const longestHeader = 20 // two numbers
	var content []byte
	for offset, records, parts := 0, 0, 0; ; records++ {
		head, _ := in.Peek(longestHeader)
		if len(head) == 0 {
			return nil
		}
		header := &wire.Reader{Data: head}
		field, size := nextHeader(header)
		if header.Failed() || size > math.MaxInt32 || size > maxRecordSize && field != fieldString {
			return truncatedAt(offset)
		}
		_, _ = in.Discard(header.At) // which was peeked at
		var err error
		if field == fieldSample || field == fieldLocation {
			content = slices.Grow(content[:0], int(size))[:size]
			_, err = io.ReadFull(in, content)
			parts += countParts(field, content)
		} else {
			_, err = in.Discard(int(size))
		}
		switch {
		case err != nil:
			return truncatedAt(offset)
		case records == maxRecords:
			return tooMany(maxRecords, "records")
		case parts > maxParts:
			return tooMany(maxParts, "labels and lines")
		}
		offset += header.At + int(size)
	}
}

// countParts returns how many labels a sample has, or how many lines a location.
func countParts(field uint64, content []byte) (parts int) {
	const fieldLabel, fieldLine = 3, 4
	wanted := uint64(fieldLabel)
	if field == fieldLocation {
		wanted = fieldLine
	}
	for r := (&wire.Reader{Data: content}); r.Left() > 0; {
		if inner, _ := nextField(r); inner == wanted {
			parts++
		}
	}
	return parts
}

// check follows the records, each a count, a depth and a stack, to the one that ends them.
func (w legacyWords) check(in *bufio.Reader) error {
	offset, err := in.Discard(legacyHeaderWords * w.size)
	if err != nil {
		return truncatedAt(0)
	}
	for range maxRecords {
		head, _ := in.Peek(3 * w.size)
		if len(head) < 2*w.size || w.at(head, 1) > maxRecordSize {
			return truncatedAt(offset)
		}
		depth := int(w.at(head, 1))
		if len(head) == 3*w.size && w.at(head, 0) == 0 && depth == 1 && w.at(head, 2) == 0 {
			return nil
		}
		size, err := in.Discard((2 + depth) * w.size)
		if err != nil {
			return truncatedAt(offset)
		}
		offset += size
	}
	return tooMany(maxRecords, "records")
}
