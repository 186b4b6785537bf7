// Package crashlog finds the stack frames in a log, and writes the log again with notes between its lines.
// It knows the forms in which runtimes and debuggers print frames, and nothing about any program.
package crashlog

import (
	"bytes"
	"fmt"
	"iter"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// MaxSize bounds a log, which is held in memory because a late line may explain an early one.
const MaxSize = 1 << 30

// Log is a text with the frames that were found in it.
type Log struct {
	Frames []Frame // in the order of the text
	// FirstPages are the lines of memory maps that show where a file starts.
	FirstPages []FirstPage
	// HasShortRustTrace says that Rust has printed a backtrace in the form that has no addresses.
	HasShortRustTrace bool

	text     []byte
	encoding encoding.Encoding
}

// FirstPage is where the start of a file was mapped.
type FirstPage struct {
	Path string
	Addr uint64
}

// Read finds the frames in a log. Whatever else the log holds is no error.
func Read(data []byte) (*Log, error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("the log has more than %d MiB; give only the part with the crash", MaxSize>>20)
	}
	log := &Log{encoding: encodingOf(data)}
	text, err := log.encoding.NewDecoder().Bytes(data)
	if err != nil {
		return nil, fmt.Errorf("the log cannot be decoded: %w", err)
	}
	log.text = text
	r := newReader(log)
	for number, line := range log.lines() {
		r.read(number, line.text)
	}
	return log, nil
}

// encodingOf knows UTF-16, in which PowerShell saves a command's output. Any other text is taken as bytes.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

type line struct{ text, ending []byte }

// lines numbers the lines from 1. A terminal may have put several carriage returns before a line feed.
func (l *Log) lines() iter.Seq2[int, line] {
	separator := []byte("\n")
	if !bytes.Contains(l.text, separator) {
		separator = []byte("\r")
	}
	return func(yield func(int, line) bool) {
		number := 0
		for whole := range bytes.SplitAfterSeq(l.text, separator) {
			number++
			text := bytes.TrimRight(whole, "\r\n")
			if !yield(number, line{text, whole[len(text):]}) {
				return
			}
		}
	}
}

// WithNotes returns the log with more lines, which follow the line whose number they have. They end as the log's own
// lines do, and every byte of those stays.
func (l *Log) WithNotes(notes map[int][]string) ([]byte, error) {
	var out bytes.Buffer
	newline := "\n"
	for number, line := range l.lines() {
		if len(line.ending) > 0 {
			newline = string(line.ending)
		}
		out.Write(line.text)
		if added := notes[number]; len(added) > 0 {
			out.WriteString(newline + strings.Join(added, newline))
		}
		out.Write(line.ending)
	}
	return l.encoding.NewEncoder().Bytes(out.Bytes())
}
