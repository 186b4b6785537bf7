package graphfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/temper-opt/temper/internal/wire"
)

// readText returns the text of a file, plain or gzipped, in UTF-8.
func readText(file io.Reader, limit int64) ([]byte, error) {
	input := &replay{source: file}
	defer input.close()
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

func openText(input *replay) (io.Reader, error) {
	file, err := input.open()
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

// replay lets a file be read twice. What comes from a pipe is kept: its start in memory, and the rest in a temporary
// file with no name, or in memory too if none can be made.
type replay struct {
	source io.Reader
	opened bool
	seeker io.Seeker // nil for a pipe
	start  int64

	kept      bytes.Buffer
	spill     *os.File
	triedDisk bool
}

func (r *replay) open() (io.Reader, error) {
	if !r.opened {
		r.opened = true
		if seeker, ok := r.source.(io.Seeker); ok {
			if start, err := seeker.Seek(0, io.SeekCurrent); err == nil {
				r.seeker, r.start = seeker, start
				return r.source, nil
			}
		}
		return io.TeeReader(r.source, r), nil
	}
	switch {
	case r.seeker != nil:
		_, err := r.seeker.Seek(r.start, io.SeekStart)
		return r.source, err
	case r.spill != nil:
		_, err := r.spill.Seek(0, io.SeekStart)
		return io.MultiReader(&r.kept, r.spill), err
	}
	return &r.kept, nil
}

// Write keeps what the first reading takes.
func (r *replay) Write(p []byte) (int, error) {
	const inMemory = 16 << 20
	if r.kept.Len() >= inMemory && !r.triedDisk {
		r.triedDisk = true
		if file, err := os.CreateTemp("", "temper-graphs-"); err == nil {
			r.spill = file
			_ = os.Remove(file.Name()) // it stays readable while it is open
		}
	}
	if r.spill != nil {
		return r.spill.Write(p)
	}
	return r.kept.Write(p)
}

func (r *replay) close() {
	if r.spill != nil {
		_ = r.spill.Close() // its content is of no more use
	}
}
