package output

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A placement is a file or folder on its way to its destination.
type placement struct {
	path    string // as the user gave it
	to      destination
	pending string // the temporary file or folder, once there is one
}

func (p *placement) pendingName() string {
	const keptOfName = 100 // the destination's own may be as long as names can be
	name := filepath.Base(p.to.path)
	name = strings.ToValidUTF8(name[:min(len(name), keptOfName)], "")
	return "." + name + "." + rand.Text()[:10]
}

// publish changes the destinations. Streams come last, since what they have taken cannot be taken back.
func publish(ctx context.Context, folders []*Folder, files []*File) (err error) {
	var placed []*placement
	defer func() {
		if err != nil {
			for _, f := range slices.Backward(placed) {
				err = errors.Join(err, Failure(f.path, f.rollBack()))
			}
		}
	}()
	for _, f := range folders {
		if err := f.place(true); err != nil { // a plain rename cannot replace a folder that holds anything
			return Failure(f.path, err)
		}
		placed = append(placed, &f.placement)
	}
	for _, f := range files {
		if f.to.stream {
			continue
		}
		if err := f.place(len(folders)+len(files) > 1); err != nil {
			return Failure(f.path, err)
		}
		placed = append(placed, &f.placement)
	}
	for _, f := range files {
		if !f.to.stream {
			continue
		}
		if err := f.writeToStream(ctx); err != nil {
			return Failure(f.path, err)
		}
	}
	return nil
}

// place gives the content its name. With keepOld, the file that had the name becomes the pending one.
func (p *placement) place(keepOld bool) error {
	if !keepOld || p.to.existing == nil {
		return os.Rename(p.pending, p.to.path)
	}
	return p.exchange()
}

// exchange swaps what is pending with what is at the destination.
func (p *placement) exchange() error {
	err := unix.Renameat2(unix.AT_FDCWD, p.pending, unix.AT_FDCWD, p.to.path, unix.RENAME_EXCHANGE)
	if !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENOSYS) {
		return err
	}
	// NFS and some other file systems cannot exchange two names.
	old := p.pending + ".old"
	if err := os.Rename(p.to.path, old); err != nil {
		return err
	}
	if err := os.Rename(p.pending, p.to.path); err != nil {
		return errors.Join(err, os.Rename(old, p.to.path))
	}
	p.pending = old
	return nil
}

// rollBack undoes a place that kept the old file or folder.
func (p *placement) rollBack() error {
	if p.to.existing == nil {
		return os.Rename(p.to.path, p.pending)
	}
	err := p.exchange()
	if err != nil {
		p.pending = "" // this is the only copy of the old one, and must stay
	}
	return err
}

// open opens a stream, which for a FIFO waits for a reader.
func (d destination) open(ctx context.Context) (*os.File, error) {
	if d.descriptor != noDescriptor {
		// Opening the path anew would start at offset 0, and fails for a socket.
		duplicate, err := unix.FcntlInt(uintptr(d.descriptor), unix.F_DUPFD_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		return os.NewFile(uintptr(duplicate), d.path), nil
	}
	opened := make(chan *os.File, 1)
	err := untilDone(ctx, func() error {
		file, err := os.OpenFile(d.path, os.O_WRONLY|os.O_APPEND|unix.O_NOCTTY, 0)
		opened <- file
		return err
	})
	if err != nil {
		return nil, err
	}
	return <-opened, nil
}

// untilDone stops waiting for work when ctx ends, since nothing can interrupt a system call that waits for a reader.
func untilDone(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
