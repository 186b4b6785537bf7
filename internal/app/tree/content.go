package tree

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/temper-opt/temper/internal/run/launch"
)

// A copyMethod puts the content of one file into a new one.
type copyMethod func(ctx context.Context, to, from *os.File) error

// createFile makes a private file with the content of another.
func createFile(ctx context.Context, path string, from *os.File, method copyMethod) error {
	// A child that another goroutine forks holds our descriptors until its exec,
	// and a file that anyone has open for writing cannot be run (ETXTBSY).
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()

	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := method(ctx, to, from); err != nil {
		_ = to.Close()
		return err
	}
	return to.Close()
}

// copyInChunks writes a module that will be timed, in the same way as any other stand-in is written.
func copyInChunks(ctx context.Context, to, from *os.File) error {
	chunk := make([]byte, launch.ChunkSize)
	for ctx.Err() == nil {
		size, err := readChunk(from, chunk)
		if size == 0 || err != nil {
			return err
		}
		if _, err := to.Write(chunk[:size]); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

// readChunk fills chunk, unless the file ends first.
func readChunk(file *os.File, chunk []byte) (int, error) {
	size, err := io.ReadFull(file, chunk)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return size, nil
	}
	return size, err
}

// copyKeepingHoles leaves the work to the kernel, which shares the blocks where the file system can.
func copyKeepingHoles(ctx context.Context, to, from *os.File) error {
	const step = 64 << 20 // between two looks at ctx
	size, err := from.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	for at := int64(0); at < size; {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		start, end := nextData(from, at, size)
		end = min(end, start+step)
		if err := copyRange(to, from, start, end); err != nil {
			return err
		}
		at = end
	}
	return to.Truncate(size)
}

// nextData returns the first range from an offset on that is not a hole.
func nextData(file *os.File, offset, size int64) (start, end int64) {
	start, err := file.Seek(offset, unix.SEEK_DATA)
	if errors.Is(err, unix.ENXIO) {
		return size, size
	}
	if err != nil { // the file system does not tell
		return offset, size
	}
	end, err = file.Seek(start, unix.SEEK_HOLE)
	if err != nil || end <= start {
		return offset, size
	}
	return start, end
}

func copyRange(to, from *os.File, start, end int64) error {
	for _, file := range []*os.File{to, from} {
		if _, err := file.Seek(start, io.SeekStart); err != nil {
			return err
		}
	}
	_, err := io.CopyN(to, from, end-start)
	return err
}

// sameContent compares two regular files.
func sameContent(ctx context.Context, a, b string) (bool, error) {
	var files [2]*os.File
	var sizes [2]int64
	for i, path := range []string{a, b} {
		file, err := openToRead(path)
		if err != nil {
			return false, readFailure(path, err)
		}
		defer file.Close() //nolint:errcheck // only read
		info, err := file.Stat()
		if err != nil {
			return false, readFailure(path, err)
		}
		files[i], sizes[i] = file, info.Size()
	}
	if sizes[0] != sizes[1] {
		return false, nil
	}
	size := min(sizes[0]+1, launch.ChunkSize)
	chunks := [2][]byte{make([]byte, size), make([]byte, size)}
	for ctx.Err() == nil {
		var read [2][]byte
		for i, file := range files {
			size, err := readChunk(file, chunks[i])
			if err != nil {
				return false, readFailure(file.Name(), err)
			}
			read[i] = chunks[i][:size]
		}
		if same := bytes.Equal(read[0], read[1]); !same || len(read[0]) == 0 {
			return same, nil
		}
	}
	return false, context.Cause(ctx)
}
