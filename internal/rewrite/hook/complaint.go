package hook

import (
	"bytes"
	"slices"
)

// A copy that cannot count prints these, with the file's name and the cause between them.
const (
	ComplaintStart = "temper: the counts file "
	ComplaintEnd   = "; running without counting\n"
)

// Complaints takes the standard error of processes, and keeps the first complaint of a copy that could not count.
type Complaints struct {
	First string // without the "temper: " and the end; empty if there was none
	tail  []byte
}

func (c *Complaints) Write(p []byte) (int, error) {
	if c.First != "" {
		return len(p), nil
	}
	text := slices.Concat(c.tail, p)
	before, _, ended := bytes.Cut(text, []byte(ComplaintEnd))
	if start := bytes.LastIndex(before, []byte(ComplaintStart)); ended && start >= 0 {
		c.First = string(before[start+len("temper: "):])
	}
	const longestMessage = 8 << 10 // one may come in two pieces
	c.tail = text[max(len(text)-longestMessage, 0):]
	return len(p), nil
}
