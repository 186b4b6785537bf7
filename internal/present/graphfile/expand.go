package graphfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/temper-opt/temper/internal/base/wire"
)

// readText returns the text of a file, plain or gzipped, in UTF-8.
func readText(file io.Reader, limit int64) ([]byte, error) {
	input := wire.NewReplay(file)
	defer input.Close()
	var lines *lineCounter
	texts, err := wire.ReadAll(wire.Stream{Limit: limit, Open: func() (io.ReadCloser, error) {
		text, err := openText(input)
		lines = &lineCounter{Reader: text}
		return io.NopCloser(lines), err
	}})
	switch {
	case err == nil:
		return texts[0], nil
	case errors.Is(err, wire.ErrTooLarge):
		return nil, fmt.Errorf("it has more than %d MiB of text; divide it", limit>>20)
	case lines.Reader == nil:
		return nil, err
	}
	return nil, fmt.Errorf("it cannot be read beyond line %d: %w", lines.ended+1, err)
}

func openText(input *wire.Replay) (io.Reader, error) {
	file, err := input.Open()
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewReaderSize(file, 64<<10)
	file = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if file, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("its gzip header is damaged: %w", err)
		}
	}
	return transform.NewReader(file, unicode.BOMOverride(transform.Nop)), nil
}

type lineCounter struct {
	io.Reader
	ended int
}

func (c *lineCounter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.ended += bytes.Count(p[:n], []byte("\n"))
	return n, err
}
