package elfimage

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// source is the file that an image was read from.
type source struct{}

// Open maps the file at path and parses it. Nothing that the image returns may be used after Close.
func Open(path string) (*Image, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // a FIFO must not block
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // only read
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() == 0 {
		return nil, fmt.Errorf("%s is empty or no regular file; give the path of a linked program", path)
	}
	data, err := unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	img, err := Parse(data)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s %w", path, err), unix.Munmap(data))
	}
	img.source = &source{}
	return img, nil
}

// Close releases the mapping that Open made.
func (img *Image) Close() {
	if img.source != nil {
		_ = unix.Munmap(img.Data) // fails only for a range that is not a mapping
		img.Data, img.source = nil, nil
	}
}
