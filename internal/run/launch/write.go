package launch

import (
	"bufio"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/temper-opt/temper/internal/run/output"
)

// ChunkSize is the size of every write. The page cache builds its folios from the writes it is given,
// so two files that were written differently may be mapped with different pages and run at different speeds.
const ChunkSize = 64 << 10

// WriteProgram writes content to a new file, which those may read and run who may do so with the original.
func WriteProgram(path string, content io.Reader, original string) error {
	// A child forked by another goroutine would hold the descriptor until its exec, and running the file
	// meanwhile would fail with ETXTBSY.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := copyInChunks(f, content); err != nil {
		_ = f.Close()
		return err
	}
	return errors.Join(output.MatchReaders(f, original), f.Close())
}

func copyInChunks(w io.Writer, r io.Reader) error {
	// The wrappers hide WriteTo and ReadFrom, which would choose sizes of their own.
	chunks := bufio.NewWriterSize(struct{ io.Writer }{w}, ChunkSize)
	if _, err := chunks.ReadFrom(struct{ io.Reader }{r}); err != nil {
		return err
	}
	return chunks.Flush()
}
