// Package graphfile reads files of graphs in JSON Lines, and writes their lines again with results added.
package graphfile

import (
	"bufio"
	"bytes"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/temper-opt/temper/cfg"
)

// maxSize bounds a file's text. The graphs of all that runs in a large compiler take 20 MB.
const maxSize = 1 << 30

// Record is the text of one graph.
type Record struct {
	Line int // where it starts, from 1
	text []byte
}

// Graph parses the record.
func (r Record) Graph() (*cfg.Graph, error) {
	g := new(cfg.Graph)
	return g, g.UnmarshalJSON(r.text)
}

// Read divides a file, plain or gzipped, into its records. If it finds one that is no JSON, that is the last.
func Read(file io.Reader) ([]Record, error) {
	buffered := bufio.NewReader(file)
	file = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		var err error
		if file, err = gzip.NewReader(buffered); err != nil {
			return nil, fmt.Errorf("its gzip header is damaged: %w", err)
		}
	}
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSize+1))
	if err != nil {
		return nil, fmt.Errorf("it cannot be read beyond line %d: %w", bytes.Count(data, []byte("\n"))+1, err)
	}
	if len(data) > maxSize {
		return nil, fmt.Errorf("it has more than %d MiB of text; divide it", maxSize>>20)
	}
	return split(data), nil
}

// split goes by the JSON and not by the lines, so a graph may also be indented over several.
func split(data []byte) (records []Record) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data))
	for line, counted := 1, 0; ; {
		rest := bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n")
		if len(rest) == 0 {
			return records
		}
		start := len(data) - len(rest)
		line, counted = line+bytes.Count(data[counted:start], []byte("\n")), start
		if _, err := decoder.ReadValue(); err != nil {
			text, _, _ := bytes.Cut(rest, []byte("\n"))
			return append(records, Record{line, bytes.TrimSpace(text)})
		}
		records = append(records, Record{line, data[start:decoder.InputOffset()]})
	}
}
