package launch

import (
	"bytes"
	"sync"
)

// A Tail keeps the end of what is written to it, so that a failure can be shown with a command's last words.
// It may be read while the command still writes.
type Tail struct {
	mutex sync.Mutex
	size  int
	kept  []byte
}

// NewTail returns a tail that keeps size bytes.
func NewTail(size int) *Tail { return &Tail{size: size} }

func (t *Tail) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.kept = append(t.kept, lastBytes(p, t.size)...)
	t.kept = lastBytes(t.kept, t.size)
	return len(p), nil
}

func lastBytes(b []byte, n int) []byte { return b[max(len(b)-n, 0):] }

// LastLine returns the last line that is not blank, or as much of it as was kept.
func (t *Tail) LastLine() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	text := bytes.TrimSpace(t.kept)
	return string(text[bytes.LastIndexByte(text, '\n')+1:])
}
