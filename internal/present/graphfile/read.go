// Package graphfile reads files of graphs in JSON Lines, and writes their lines again with results added.
package graphfile

import (
	"bytes"
	"io"

	"github.com/go-json-experiment/json/jsontext"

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
	text, err := readText(file, maxSize)
	if err != nil {
		return nil, err
	}
	return split(text), nil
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
