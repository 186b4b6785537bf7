package elfimage

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// source is the file that an image was read from.
type source struct {
	path        string
	checkHeader func(*Image) error
	parse       func([]byte) (*Image, error)
}

// Open reads the file at path and parses it. Nothing that the image returns may be used after Close.
//
// The image is a copy. A mapping of the file would change under our hands when a build writes the file in place,
// and raise SIGBUS when it is truncated. The copy lies outside Go's heap, so the collector does not budget for it.
func Open(path string) (*Image, error) { return (&source{path, (*Image).readHeader, Parse}).open() }

func (s *source) open() (*Image, error) {
	path := s.path
	file, err := openWithoutWaiting(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return nil, &FormatError{path, errors.New("is empty or no regular file; give the path of a linked program")}
	}
	const anonymous = unix.MAP_PRIVATE | unix.MAP_ANON | unix.MAP_NORESERVE
	data, err := unix.Mmap(-1, 0, int(info.Size()), unix.PROT_READ|unix.PROT_WRITE, anonymous)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	img, err := s.read(file, info, data)
	if err != nil {
		return nil, errors.Join(err, unix.Munmap(data))
	}
	img.source = s
	return img, nil
}

// FormatError says that a file could be read, but is no program of a kind that Temper takes.
type FormatError struct {
	Path string
	// Err reads as the rest of a sentence that starts with the path.
	Err error
}

func (e *FormatError) Error() string { return e.Path + " " + e.Err.Error() }
func (e *FormatError) Unwrap() error { return e.Err }

// openWithoutWaiting does not block on a FIFO.
func openWithoutWaiting(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
}

func (s *source) read(file *os.File, before fs.FileInfo, data []byte) (*Image, error) {
	// The header comes first, so that a huge file of another kind is refused at once.
	header := data[:min(len(data), headerSize)]
	_, err := io.ReadFull(file, header)
	if err == nil {
		if err := s.checkHeader(&Image{Data: header}); err != nil {
			return nil, &FormatError{s.path, err}
		}
		_ = unix.Madvise(data, unix.MADV_HUGEPAGE) // only saves page faults
		_, err = io.ReadFull(file, data[len(header):])
	}
	after, statErr := file.Stat()
	if statErr == nil && (after.Size() != before.Size() || !after.ModTime().Equal(before.ModTime())) {
		return nil, s.changed()
	}
	if err := errors.Join(err, statErr, unix.Mprotect(data, unix.PROT_READ)); err != nil {
		return nil, fmt.Errorf("reading %s: %w", s.path, err)
	}
	img, err := s.parse(data)
	if err != nil {
		return nil, &FormatError{s.path, err}
	}
	return img, nil
}

func (s *source) changed() error {
	return fmt.Errorf("%s changed while Temper was at work on it; "+
		"let its build finish first, and keep commands from rewriting it", s.path)
}

// CheckUnchanged reports that the path which Open was given no longer leads to the image's bytes.
// It goes by the content, so a build that wrote the same bytes again is no change.
func (img *Image) CheckUnchanged() error {
	file, err := openWithoutWaiting(img.source.path)
	if err != nil {
		return img.source.changed()
	}
	defer file.Close() //nolint:errcheck // only read
	rest, chunk := img.Data, make([]byte, 256<<10)
	for {
		n, err := file.Read(chunk)
		if errors.Is(err, io.EOF) && len(rest) == 0 {
			return nil
		}
		if err != nil || !bytes.HasPrefix(rest, chunk[:n]) {
			return img.source.changed()
		}
		rest = rest[n:]
	}
}

// Close releases the copy that Open made.
func (img *Image) Close() {
	if img.source != nil {
		_ = unix.Munmap(img.Data) // fails only for a range that is not a mapping
		img.Data, img.source = nil, nil
	}
}
