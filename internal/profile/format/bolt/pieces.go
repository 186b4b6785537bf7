package bolt

import (
	"bytes"
	"errors"
	"io"
)

// The YAML library builds a tree of the whole document, some thirty times its size. So a profile is cut into pieces,
// between the items of its top-level lists.
const (
	pieceSize = 64 << 10
	maxPiece  = 16 << 20
	// maxValues is more than BOLT writes in a piece of that size. The library takes some 400 bytes for each.
	maxValues = 2_000_000
)

// piece is a YAML document. Unless it is the first, it starts by repeating the key of the list that it continues.
type piece struct {
	text        []byte
	linesBefore int // added to the number of one of its lines, gives that in the file
}

// extent says how many lines a document has, and which of the markers "---" and "...".
type extent struct {
	lines          int
	opened, closed bool
}

func eachPiece(r io.Reader, take func(piece) error) (extent, error) {
	var (
		e          extent
		p          piece
		key        []byte // the last line with a top-level key
		itemIndent = -1   // of the items in that key's list, or -1 if there is none
		afterKey   bool
		values     int // in the piece, roughly
	)
	scanner := scanLines(r)
	for scanner.Scan() {
		e.lines++
		line := scanner.Bytes()
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		content := bytes.TrimSpace(line)
		isItem := bytes.HasPrefix(content, []byte("- ")) || string(content) == "-"
		switch {
		case len(content) == 0 || content[0] == '#':
			line = nil
		case e.closed || key != nil && bytes.HasPrefix(line, []byte("---")):
			return e, badLine(e.lines, errors.New("the profile has ended; keep each in a file of its own"))
		case bytes.HasPrefix(line, []byte("---")):
			e.opened = true
		case indent == 0 && string(content) == "...":
			e.closed = true
		case indent == 0 && !isItem:
			key = bytes.Clone(line)
			itemIndent = -1
			afterKey = true
		case afterKey:
			afterKey = false
			if isItem {
				itemIndent = indent
			}
		case isItem && indent == itemIndent && len(p.text) >= pieceSize:
			if err := take(p); err != nil {
				return e, err
			}
			p = piece{text: append(append(p.text[:0], key...), '\n'), linesBefore: e.lines - 2}
			values = 0
		}
		p.text = append(append(p.text, line...), '\n')
		if len(p.text) > maxPiece {
			return e, badLine(e.lines, errors.New("one function takes more than 16 MiB"))
		}
		values += 1 + bytes.Count(line, []byte(","))
		if values > maxValues {
			return e, badLine(e.lines, errors.New("one function has more than 2 million values"))
		}
	}
	if err := scanError(scanner, e.lines); err != nil {
		return e, err
	}
	return e, take(p)
}
