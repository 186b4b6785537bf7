// Package graphfile reads files of graphs in JSON Lines, and writes their lines again with results added.
package graphfile

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/temper-opt/temper/cfg"
	"github.com/temper-opt/temper/internal/base/rawjson"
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
func split(text []byte) (records []Record) {
	newline := []byte("\n")
	line := 1
	for {
		unread := bytes.TrimLeft(text, " \t\r\n")
		if len(unread) == 0 {
			return records
		}
		line += bytes.Count(text[:len(text)-len(unread)], newline)
		_, rest := rawjson.Cut(unread)
		record := unread[:len(unread)-len(rest)]
		if !json.Valid(record) {
			firstLine, _, _ := bytes.Cut(unread, newline)
			return append(records, Record{line, bytes.TrimSpace(firstLine)})
		}
		records = append(records, Record{line, record})
		line += bytes.Count(record, newline)
		text = rest
	}
}
